"""The expected results of the overrideable attention operator, which the CPU does not have."""

from typing import Any

from ..ops.attention_steps import OVERRIDEABLE, Steps
from ..ops.signature import Arguments
from .call import Call
from .reference import Values


def is_attention(call: Call) -> bool:
    return call.signature.name.startswith(OVERRIDEABLE)


def expected_attention(call: Call, arguments: Arguments, actual: Values) -> list[Any]:
    """The expected results, with the same weights dropped as the device's dropout chose."""
    steps, results = Steps(arguments), list(actual.values())
    if "grad_out" in arguments:
        steps.drop(arguments["philox_seed"], arguments["philox_offset"], call.live["query"])
        wanted = (True, True, True, arguments["grad_input_mask"][3])
        return [each if keep else None for each, keep in zip(steps.backward(), wanted, strict=True)]
    steps.drop(results[6], results[7], call.live["query"])
    result, logsumexp = steps.forward()
    return [result, logsumexp, *results[2:]]

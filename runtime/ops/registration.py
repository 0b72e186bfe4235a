"""Handing the contracts and the operators to the bridge."""

import warnings
from collections.abc import Sequence
from typing import Any

import torch

from ..bridge import native
from ..config import config
from ..toolchain.driver import Driver
from . import numpy_support, sparse
from .contract import Contract
from .linking import link
from .operator import Operator
from .results import plan_results
from .ways import Fused

OPERATORS: dict[str, Operator] = {}
"""The operators that the bridge serves, by name."""
CONTRACTS: dict[str, Contract] = {}
"""The contracts, by the name of each overload."""

FUSED: dict[str, Fused] = {}
"""The `fused` routes, by the name of their composite."""
_by_overload: dict[str, Operator] = {}
_UNSTATED = Contract()


def register_contracts(usual: Contract, contracts: Sequence[Contract]) -> None:
    CONTRACTS.update((name, each) for each in contracts for name in each.overloads)
    native.register_contracts(usual, contracts)
    native.initialize_contract_results(_plan_results)
    native.initialize_numpy_kernels(numpy_support)


def register_operators(operators: Sequence[Operator], driver: Driver | None = None) -> None:
    outdated = []
    for operator in operators:
        if native.register_operator(operator, [link(w, operator, driver) for w in operator.ways]):
            OPERATORS[operator.name] = operator
            _by_overload.update(dict.fromkeys(operator.forms, operator))
        else:
            outdated.append(operator.name)
    if outdated:
        warnings.warn(
            f"PyTorch {torch.__version__} has removed or changed these operators since the backend "
            f"'{config.name}' was generated, so their kernels are not used: {', '.join(outdated)}. "
            "Run `backendgen generate` under this release.",
            stacklevel=2,
        )


def register_sparse() -> None:
    native.register_sparse(sparse.ON_ONE_DEVICE, sparse.ACROSS_DEVICES, sparse.FROM_DENSE)


def operator_of(overload: str) -> Operator | None:
    """The operator whose ways serve an overload."""
    return _by_overload.get(overload)


def _plan_results(overload: str, inputs: list[Any], outs: list[torch.dtype]) -> tuple[Any, ...]:
    contract = CONTRACTS.get(overload, _UNSTATED)
    return plan_results(_by_overload[overload], contract, overload, inputs, outs)

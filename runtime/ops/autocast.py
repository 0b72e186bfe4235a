"""torch.autocast on the device."""

from collections.abc import Mapping, Sequence

from ..bridge import native
from .registration import CONTRACTS


def register_policies(policies: Mapping[str, str], served_otherwise: Sequence[str] = ()) -> None:
    """In order of precedence: the schema's policies, the contracts' bans, CUDA's policies."""
    advice = {
        each.overloads[0]: each.unsafe_in_autocast
        for each in CONTRACTS.values()
        if each.unsafe_in_autocast and each.overloads[0] not in served_otherwise
    }
    chosen = dict.fromkeys(advice, "banned") | dict(policies)
    native.register_default_autocast([*chosen, *served_otherwise])
    for name, policy in chosen.items():
        native.set_autocast_policy(name, policy, advice.get(name, ""))

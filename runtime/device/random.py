"""The devices' default random number generators."""

from collections.abc import Iterable

import torch

from ..bridge import native
from .devices import DeviceLike, current_device, device_count, device_index

default_generators = tuple(native.default_generator(index) for index in range(device_count()))


def manual_seed(seed: int) -> None:
    # As with torch.cuda, a script may seed a device that is not there.
    if default_generators:
        default_generators[current_device()].manual_seed(int(seed))


def manual_seed_all(seed: int) -> None:
    for generator in default_generators:
        generator.manual_seed(int(seed))


def seed() -> None:
    if default_generators:
        default_generators[current_device()].seed()


def seed_all() -> None:
    if default_generators:
        seed()
        manual_seed_all(initial_seed())


def initial_seed() -> int:
    return default_generators[device_index(None)].initial_seed()


def get_rng_state(device: DeviceLike = None) -> torch.Tensor:
    return default_generators[device_index(device)].get_state()


def set_rng_state(new_state: torch.Tensor, device: DeviceLike = None) -> None:
    default_generators[device_index(device)].set_state(new_state)


def get_rng_state_all() -> list[torch.Tensor]:
    return [generator.get_state() for generator in default_generators]


def set_rng_state_all(new_states: Iterable[torch.Tensor]) -> None:
    for index, state in enumerate(new_states):
        set_rng_state(state, index)

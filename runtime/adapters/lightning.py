"""The device as an accelerator of Lightning's Trainer and Fabric."""

import functools
import importlib
import sys
from collections.abc import Iterator
from itertools import chain
from typing import Any

import torch

from ..config import config
from ..device import devices, memory, random
from .wrapping import Call, Wrap, apply, is_installed

# Lightning is published under two sets of package names, each with its own copy of every class.
_FABRICS = ("lightning.fabric", "lightning_fabric")
_TRAINERS = ("lightning.pytorch", "pytorch_lightning")


@functools.cache
def switch_on() -> None:
    fabrics, trainers = (
        [package for package in packages if is_installed(package.partition(".")[0])]
        for packages in (_FABRICS, _TRAINERS)
    )
    if not fabrics:
        raise ImportError(
            f"{config.package}.adapters.lightning needs Lightning: pip install lightning"
        )
    apply(chain(*map(_fabric_wraps, fabrics), *map(_trainer_wraps, trainers)))
    for package in (*fabrics, *trainers):
        accelerators = importlib.import_module(f"{package}.accelerators")
        registry = (
            accelerators.ACCELERATOR_REGISTRY
            if package in fabrics
            else accelerators.AcceleratorRegistry
        )
        registry.register(config.name, _accelerator_class(package), f"The {config.name} device")


class _Accelerator:
    """Lightning's Accelerator interface. `_accelerator_class` adds one package's base class."""

    package: str

    def setup_device(self, device: torch.device) -> None:
        devices.set_device(device)

    def teardown(self) -> None:
        memory.empty_cache()

    def get_device_stats(self, device: devices.DeviceLike) -> dict[str, Any]:
        return memory.memory_stats(device)

    @staticmethod
    def parse_devices(chosen: Any) -> list[int]:
        indices, count = _read_devices(chosen), devices.device_count()
        if not indices or not all(0 <= index < count for index in indices):
            raise ValueError(
                f"devices={chosen!r} does not fit torch.{config.name}.device_count(), which is "
                f"{count}. Give a number of devices, -1 for all, or a list of indices such as [0]."
            )
        return indices

    @staticmethod
    def get_parallel_devices(indices: list[int]) -> list[torch.device]:
        return [torch.device(config.name, index) for index in indices]

    @staticmethod
    def auto_device_count() -> int:
        # As for CUDA: a notebook has no script that the other ranks could run.
        return 1 if hasattr(sys, "ps1") or sys.flags.interactive else devices.device_count()

    @staticmethod
    def is_available() -> bool:
        return devices.is_available()

    @staticmethod
    def name() -> str:
        return config.name

    def __reduce__(self) -> tuple[Any, ...]:
        # ddp_spawn pickles the accelerator, and pickle cannot find its class by name.
        return _accelerator_in_new_process, (self.package,)


@functools.cache
def _accelerator_class(package: str) -> type:
    base = importlib.import_module(f"{package}.accelerators").Accelerator
    name = f"{config.name.capitalize()}Accelerator"
    return type(base)(name, (_Accelerator, base), {"package": package, "__module__": __name__})


def _accelerator_in_new_process(package: str) -> _Accelerator:
    switch_on()
    return _accelerator_class(package)()


def _read_devices(chosen: Any) -> list[int]:
    """The indices that Lightning's `devices` argument means. Empty if it is not understood."""
    if isinstance(chosen, str):
        try:
            numbers = [int(part) for part in chosen.split(",") if part.strip()]
        except ValueError:
            return []
        chosen = numbers if "," in chosen or not numbers else numbers[0]
    if type(chosen) is int:
        return list(range(devices.device_count() if chosen == -1 else chosen))
    is_list = isinstance(chosen, list | tuple) and all(type(index) is int for index in chosen)
    return list(chosen) if is_list else []


def _fabric_wraps(package: str) -> Iterator[Wrap]:
    connector = f"{package}.connector", "_Connector"
    yield from _connector_wraps(package, *connector, "_precision_input", "_precision_instance")
    yield Wrap(f"{package}.strategies.ddp", "DDPStrategy._determine_ddp_device_ids", _ddp_ids)
    # The Trainer uses Fabric's seed utilities, so these wrappers serve both.
    seed = f"{package}.utilities.seed"
    yield Wrap(seed, "_collect_rng_states", _collect_random_state, ("include_cuda",))
    yield Wrap(seed, "_set_rng_states", _set_random_state, ("rng_state_dict",))


def _trainer_wraps(package: str) -> Iterator[Wrap]:
    connector = f"{package}.trainer.connectors.accelerator_connector", "_AcceleratorConnector"
    yield from _connector_wraps(package, *connector, "_precision_flag", "_precision_plugin_flag")
    yield Wrap(f"{package}.strategies.ddp", "DDPStrategy.determine_ddp_device_ids", _ddp_ids)


def _connector_wraps(
    package: str, module: str, connector: str, precision_field: str, plugin_field: str
) -> Iterator[Wrap]:
    def choose_strategy(call: Call) -> Any:
        # With a single device of an unknown accelerator, Lightning would choose the CPU.
        strategy, self = call.run(), call.argument("self")
        single = importlib.import_module(f"{package}.strategies").SingleDeviceStrategy
        if isinstance(self.accelerator, _Accelerator) and isinstance(strategy, single):
            return single(self._parallel_devices[0])
        return strategy

    def choose_precision(call: Call) -> Any:
        # Lightning would enable autocast for CUDA only, and train in float32 with just a warning.
        self = call.argument("self")
        precision = getattr(self, precision_field)
        is_mixed = precision in ("16-mixed", "bf16-mixed") and getattr(self, plugin_field) is None
        if isinstance(self.accelerator, _Accelerator) and is_mixed:
            _require_dtype(precision)
            mixed = importlib.import_module(f"{package}.plugins").MixedPrecision
            setattr(self, plugin_field, mixed(precision, config.name))
        return call.run()

    yield Wrap(
        module, f"{connector}._choose_strategy", choose_strategy, uses=("_parallel_devices",)
    )
    yield Wrap(
        module,
        f"{connector}._check_and_init_precision",
        choose_precision,
        uses=(precision_field, plugin_field),
    )


def _require_dtype(precision: str) -> None:
    dtype = "float16" if precision == "16-mixed" else "bfloat16"
    if not config.has_dtype(dtype):
        raise ValueError(
            f"precision='{precision}' needs {dtype}, which the {config.name} device lacks. "
            "Choose another precision."
        )


def _ddp_ids(call: Call) -> list[int] | None:
    # Given ids, Lightning builds DDP on a CUDA stream. Given none, DDP takes the model's device.
    return None if call.argument("self").root_device.type == config.name else call.run()


def _collect_random_state(call: Call) -> dict[str, Any]:
    states = call.run()
    if call.argument("include_cuda", True):
        states[f"torch.{config.name}"] = random.get_rng_state_all()
    return states


def _set_random_state(call: Call) -> None:
    call.run()
    random.set_rng_state_all(call.argument("rng_state_dict").get(f"torch.{config.name}", ()))

"""Support for transformers, accelerate and peft, and their dependencies safetensors and kernels."""

import functools
import os
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
import torch.distributed as dist

from ..config import config
from ..device import devices, memory, random
from .wrapping import Call, Wrap, apply, is_installed


@functools.cache
def switch_on() -> None:
    if not any(map(is_installed, ("transformers", "accelerate", "peft"))):
        raise ImportError(
            f"{config.package}.adapters.huggingface needs transformers, accelerate or peft: "
            "pip install transformers accelerate peft"
        )
    wraps = list(_wraps())
    # With no device, the libraries' own choice of the CPU is right.
    if devices.is_available():
        apply(wraps)


def _wraps() -> Iterator[Wrap]:
    # peft needs only this wrapper.
    if is_installed("safetensors"):
        yield Wrap("safetensors", "safe_open", _open_safetensors, ("device",))
    if is_installed("accelerate"):
        # Refuse releases of accelerate without get_torch_accelerator_backend. They hard-code their
        # list of devices in many more places than are wrapped here.
        uses = "get_torch_accelerator_backend", "MULTI_GPU"
        yield Wrap("accelerate.state", "PartialState._prepare_backend", _join_ranks, ("cpu",), uses)
        yield Wrap("accelerate.state", "PartialState.wait_for_everyone", _wait_for_ranks)
        yield Wrap("accelerate.utils.modeling", "get_max_memory", _find_room, ("max_memory",))
    if is_installed("transformers"):
        yield from _transformers_wraps()


def _transformers_wraps() -> Iterator[Wrap]:
    from transformers.utils import is_kernels_available

    if is_kernels_available():
        yield Wrap("kernels", "kernelize", _kernelize, ("device",))
    yield Wrap("transformers.utils.import_utils", "is_torch_bf16_gpu_available", _has_bfloat16)
    yield Wrap(
        "transformers.pipelines.base", "Pipeline.__init__", _place_pipeline, ("model", "device")
    )
    yield Wrap(
        "transformers.training_args",
        "TrainingArguments._setup_devices",
        _choose_training_device,
        uses=("distributed_state", "_n_gpu"),
    )
    trainer = "transformers.trainer"
    yield Wrap(trainer, "Trainer._save_rng_state", _save_random_state, ("output_dir",))
    yield Wrap(trainer, "Trainer._load_rng_state", _load_random_state, ("checkpoint",))


def _is_ours(device: Any) -> bool:
    return isinstance(device, str | torch.device) and str(device).partition(":")[0] == config.name


def _open_safetensors(call: Call) -> Any:
    # safetensors refuses the device's name, but takes an index to mean the accelerator.
    device = call.argument("device")
    return call.run(device=devices.device_index(device)) if _is_ours(device) else call.run()


def _join_ranks(call: Call) -> tuple[str | None, Any]:
    """Set this rank's device, and return the process group's backend and the DistributedType."""
    from accelerate import DistributedType

    state, local_rank = call.argument("self"), int(os.environ.get("LOCAL_RANK", -1))
    if local_rank == -1 or call.argument("cpu"):
        return call.run()
    # At this point, state.device is set only if the user has set ACCELERATE_TORCH_DEVICE.
    if state.device is not None and not _is_ours(state.device):
        return call.run(cpu=state.device.type == "cpu")
    if state.device is None or state.device.index is None:
        state.device = torch.device(config.name, local_rank % devices.device_count())
    devices.set_device(state.device)
    if state.device.index != local_rank:
        # Ranks share a device, so stop accelerate from giving DDP the rank as a device index.
        os.environ["ACCELERATE_BYPASS_DEVICE_MAP"] = "true"
    # DistributedType cannot be extended. MULTI_GPU means one device per rank, and calls no CUDA.
    return dist.get_default_backend_for_device(config.name), DistributedType.MULTI_GPU


def _wait_for_ranks(call: Call) -> None:
    state = call.argument("self")
    if state.use_distributed and _is_ours(state.device):
        # accelerate would name the device by the rank, and there may be fewer devices than ranks.
        dist.barrier(device_ids=[state.device.index])
    else:
        call.run()


def _find_room(call: Call) -> dict[int | str, int]:
    # accelerate silently leaves out a device that cannot report its memory.
    if call.argument("max_memory") is None:
        try:
            memory.mem_get_info()
        except NotImplementedError as error:
            warnings.warn(
                f"An automatic device_map puts nothing on {config.name}. {error} Or pass "
                "max_memory.",
                stacklevel=2,
            )
    return call.run()


def _kernelize(call: Call) -> Any:
    # `kernelize` checks a device against its fixed list only if the device is a string. The Hub has
    # no kernels for this device, so each layer keeps its PyTorch code.
    device = call.argument("device")
    return call.run(device=torch.device(device)) if _is_ours(device) else call.run()


def _has_bfloat16(call: Call) -> bool:
    return config.has_dtype("bfloat16")


def _place_pipeline(call: Call) -> None:
    # A pipeline that knows no accelerator reads a device index, such as its default 0, as the CPU.
    pipeline, model, device = map(call.argument, ("self", "model", "device"))
    device_map = getattr(model, "hf_device_map", None)
    if device is None and device_map is not None:
        call.run()
        if isinstance(first := next(iter(device_map.values())), int):
            pipeline.device = torch.device(config.name, first)
    elif device is None and _is_ours(model.device):
        call.run(device=model.device)
    elif device is None or (isinstance(device, int) and device >= 0):
        call.run(device=torch.device(config.name, device or 0))
    else:
        call.run()


def _choose_training_device(call: Call) -> torch.device:
    # accelerate moves the model to the device. Left alone, Trainer sends the batches to the CPU.
    device, arguments = call.run(), call.argument("self")
    state = arguments.distributed_state
    if state is None or not _is_ours(state.device):
        return device
    arguments._n_gpu = 1
    return torch.device(config.name, devices.device_index(state.device))


def _random_state_file(trainer: Any, checkpoint: str) -> Path:
    return Path(checkpoint, f"{config.name}_rng_state_{trainer.args.process_index}.pth")


def _save_random_state(call: Call) -> None:
    call.run()
    trainer = call.argument("self")
    if _is_ours(trainer.args.device):
        file = _random_state_file(trainer, call.argument("output_dir"))
        torch.save(random.get_rng_state_all(), file)


def _load_random_state(call: Call) -> None:
    call.run()
    trainer, checkpoint = call.argument("self"), call.argument("checkpoint")
    if checkpoint is None or not _is_ours(trainer.args.device):
        return
    file = _random_state_file(trainer, checkpoint)
    if file.is_file():
        random.set_rng_state_all(torch.load(file, weights_only=True)[: devices.device_count()])
    else:
        warnings.warn(
            f"There is no {file}, so the {config.name} device's random numbers, such as "
            "dropout's, will differ from those of a run that was not interrupted.",
            stacklevel=2,
        )

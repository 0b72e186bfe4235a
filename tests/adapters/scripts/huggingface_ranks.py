"""transformers' Trainer on each of torchrun's two ranks. The adapter is imported first."""

import importlib
import os
import sys
from pathlib import Path

import torch
from accelerate_ranks import NAME, check_accelerate

importlib.import_module(f"torch_{NAME}.adapters.huggingface")


def check_trainer(folder, rank):
    from huggingface_models import new_model, train

    run = train(new_model(), folder / "plain")
    assert run.outputs == {(f"{NAME}:{rank}", torch.float32)}
    assert run.trainer.is_world_process_zero() == (rank == 0)
    assert torch.equal(*run.trainer.accelerator.gather(run.trainer.model.lm_head.weight.data[None]))
    on_cpu = train(new_model(), folder / "cpu", use_cpu=True)
    assert on_cpu.outputs == {("cpu", torch.float32)} and on_cpu.trainer.args.world_size == 2
    torch.testing.assert_close(run.losses, on_cpu.losses, rtol=1e-5, atol=0)

    run = train(new_model(0.5), folder / "whole", bf16=True)
    assert run.outputs == {(f"{NAME}:{rank}", torch.bfloat16)}
    run.trainer.accelerator.wait_for_everyone()
    resumed = train(new_model(0.5), folder / "rest", folder / "whole/checkpoint-3", bf16=True)
    assert resumed.losses == run.losses and len(set(run.losses)) == 6
    print(f"Trainer on rank {rank}\n", end="", flush=True)


check_accelerate()
check_trainer(Path(sys.argv[1]), int(os.environ["RANK"]))
torch.distributed.destroy_process_group()

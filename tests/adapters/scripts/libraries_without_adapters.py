"""The libraries on the CPU of each of torchrun's two ranks, with a backend and no adapter."""

import sys

import lightning
import torch
import torch_npy  # noqa: F401
from huggingface_models import new_model, train
from lightning_models import QUIET, Regression, loader
from transformers import AutoModelForCausalLM


class Model(Regression, lightning.LightningModule):
    pass


folder = sys.argv[1]
run = train(new_model(), folder, use_cpu=True)
assert run.outputs == {("cpu", torch.float32)} and run.trainer.args.world_size == 2
run.trainer.accelerator.wait_for_everyone()
assert AutoModelForCausalLM.from_pretrained(f"{folder}/checkpoint-6").device.type == "cpu"

model = Model()
lightning.Trainer(devices=2, max_epochs=1, **QUIET).fit(model, loader())
assert model.outputs == {("cpu", torch.float32)} and len(model.rows) == 8
torch.distributed.destroy_process_group()

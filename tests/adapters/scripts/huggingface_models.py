"""A tiny language model, and a run of transformers' Trainer that records how its steps ran."""

from dataclasses import dataclass, field

import torch
import transformers

TOKENS = torch.randint(40, (16, 8), generator=torch.Generator().manual_seed(0))


def new_model(dropout=0.0):
    torch.manual_seed(0)
    sizes = {"vocab_size": 40, "hidden_size": 16, "intermediate_size": 32, "num_hidden_layers": 2}
    config = transformers.LlamaConfig(num_attention_heads=2, attention_dropout=dropout, **sizes)
    return transformers.LlamaForCausalLM(config)


@dataclass
class Run:
    trainer: transformers.Trainer
    losses: list = field(default_factory=list)
    outputs: set = field(default_factory=set)
    """The devices and dtypes of one layer's outputs."""


def train(model, folder, resume=None, batch_size=4, **options):
    arguments = transformers.TrainingArguments(
        str(folder),
        max_steps=6,
        save_steps=3,
        logging_steps=1,
        learning_rate=1e-2,
        per_device_train_batch_size=batch_size,
        disable_tqdm=True,
        report_to="none",
        **options,
    )
    data = [{"input_ids": row, "labels": row} for row in TOKENS.tolist()]
    run = Run(transformers.Trainer(model, arguments, train_dataset=data, eval_dataset=data))
    model.get_output_embeddings().register_forward_hook(
        lambda _, __, output: run.outputs.add((str(output.device), output.dtype))
    )
    run.trainer.train(resume_from_checkpoint=resume and str(resume))
    run.losses = [entry["loss"] for entry in run.trainer.state.log_history if "loss" in entry]
    return run

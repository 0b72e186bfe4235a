"""Fine-tune a language model with transformers' Trainer under autocast, then resume half-way.

The resumed run must reach the loss of the uninterrupted one. Needs the `pretrained` extra.
"""

import argparse
import tempfile
from pathlib import Path

import torch
import torch_npy.adapters.huggingface  # noqa: F401
from transformers import AutoModelForCausalLM, AutoTokenizer, Trainer, TrainingArguments

SENTENCES = [
    f"The {operator} kernel runs on device {index} and returns a new tensor."
    for operator in ("add", "sum", "sort", "norm")
    for index in range(4)
]


def train(name: str, steps: int, folder: Path, checkpoint: Path | None = None) -> list[float]:
    """Return the loss of each step."""
    tokens = AutoTokenizer.from_pretrained(name)(SENTENCES)["input_ids"]
    length = min(map(len, tokens))
    arguments = TrainingArguments(
        output_dir=str(folder),
        max_steps=steps,
        save_steps=steps // 2,
        per_device_train_batch_size=2,
        learning_rate=1e-4,
        bf16=True,
        logging_steps=1,
        disable_tqdm=True,
        report_to="none",
    )
    model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    data = [{"input_ids": row[:length], "labels": row[:length]} for row in tokens]
    trainer = Trainer(model, arguments, train_dataset=data)
    trainer.train(resume_from_checkpoint=str(checkpoint) if checkpoint else None)
    print(f"Trained on {model.device} in {trainer.accelerator.mixed_precision}")
    return [entry["loss"] for entry in trainer.state.log_history if "loss" in entry]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="distilbert/distilgpt2", help="a name or a folder")
    parser.add_argument("--steps", type=int, default=10)
    options = parser.parse_args()
    if options.steps < 2:
        parser.error("--steps must be at least 2, so that there is a half-way checkpoint")

    with tempfile.TemporaryDirectory() as folder, torch.npy.fallback("error"):
        first, second = Path(folder, "uninterrupted"), Path(folder, "resumed")
        uninterrupted = train(options.model, options.steps, first)
        checkpoint = first / f"checkpoint-{options.steps // 2}"
        resumed = train(options.model, options.steps, second, checkpoint)
    print(f"uninterrupted: {uninterrupted}\nresumed: {resumed}")
    if resumed != uninterrupted:
        raise SystemExit("The resumed run has other losses.")


if __name__ == "__main__":
    main()

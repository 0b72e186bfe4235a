"""Train a small transformer to reverse sequences, on a generated device and on the CPU."""

import copy

import torch
import torch_acme  # noqa: F401
from rich.console import Console
from rich.progress import Progress
from torch import Tensor, nn

VOCABULARY, LENGTH, WIDTH, BATCH, STEPS = 16, 8, 64, 32, 150


class Reverser(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.tokens = nn.Embedding(VOCABULARY, WIDTH)
        self.positions = nn.Parameter(torch.randn(LENGTH, WIDTH))
        # No dropout, since the two devices draw different random numbers.
        self.encoder = nn.TransformerEncoderLayer(WIDTH, 4, 128, dropout=0.0, batch_first=True)
        self.head = nn.Linear(WIDTH, VOCABULARY)

    def forward(self, tokens: Tensor) -> Tensor:
        return self.head(self.encoder(self.tokens(tokens) + self.positions))


class Trainer:
    def __init__(self, model: nn.Module, device: str) -> None:
        self.device = device
        self.model = copy.deepcopy(model).to(device)
        self.optimizer = torch.optim.AdamW(self.model.parameters(), lr=2e-3)

    def step(self, tokens: Tensor) -> float:
        tokens = tokens.to(self.device)
        loss = nn.functional.cross_entropy(self.model(tokens).transpose(1, 2), tokens.flip(1))
        self.optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(self.model.parameters(), 1.0)
        self.optimizer.step()
        return loss.item()


def main() -> None:
    torch.manual_seed(0)
    torch.acme.fallback("error")
    model = Reverser()
    acme, cpu = Trainer(model, "acme"), Trainer(model, "cpu")
    console = Console()
    console.print("step   loss on acme   loss on cpu", style="bold")
    with Progress(console=console) as progress:
        for step in progress.track(range(1, STEPS + 1), description="Training"):
            tokens = torch.randint(VOCABULARY, (BATCH, LENGTH))
            losses = acme.step(tokens), cpu.step(tokens)
            if step == 1 or step % 15 == 0:
                console.print(f"{step:4}   {losses[0]:12.5f}   {losses[1]:11.5f}")
    example = torch.arange(LENGTH, device="acme")[None]
    console.print(f"{example[0].tolist()} -> {acme.model(example).argmax(-1)[0].tolist()}")
    console.print(f"Operators that fell back to the CPU: {len(torch.acme.fallback_counts())}")


if __name__ == "__main__":
    main()

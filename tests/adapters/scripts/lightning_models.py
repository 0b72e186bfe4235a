"""A model that records where and how each of its steps ran, for either of Lightning's names."""

import torch
from torch.utils.data import DataLoader, TensorDataset


def network(dropout=0.0):
    torch.manual_seed(0)
    layers = torch.nn.Linear(4, 8), torch.nn.Dropout(dropout), torch.nn.Tanh()
    return torch.nn.Sequential(*layers, torch.nn.Linear(8, 1))


def loader(batch_size=4):
    x = torch.randn(16, 4, generator=torch.Generator().manual_seed(1))
    return DataLoader(TensorDataset(x, x.sum(1, keepdim=True), torch.arange(16)), batch_size)


QUIET = {
    "logger": False,
    "enable_checkpointing": False,
    "enable_progress_bar": False,
    "enable_model_summary": False,
}


class Regression:
    """A mixin. List it before a LightningModule in the bases of a class."""

    def __init__(self, dropout=0.0):
        super().__init__()
        self.network = network(dropout)
        self.losses, self.outputs, self.rows = [], set(), []

    def training_step(self, batch):
        x, y, rows = batch
        output = self.network(x)
        loss = torch.nn.functional.mse_loss(output, y)
        self.losses.append(loss.item())
        self.outputs.add((str(output.device), output.dtype))
        self.rows += rows.tolist()
        self.log("loss", loss, on_step=True, on_epoch=True, sync_dist=True)
        return loss

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.05, momentum=0.9)


def train_with_fabric(fabric, batch_size=4):
    """Give the trained network, the losses, and the device and dtype of a layer's outputs."""
    model, losses, outputs = network(), [], set()
    model[0].register_forward_hook(lambda _, __, out: outputs.add((str(out.device), out.dtype)))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9)
    wrapped, optimizer = fabric.setup(model, optimizer)
    for x, y, _ in fabric.setup_dataloaders(loader(batch_size)):
        optimizer.zero_grad()
        loss = torch.nn.functional.mse_loss(wrapped(x), y)
        fabric.backward(loss)
        optimizer.step()
        losses.append(loss.item())
    return model, losses, outputs

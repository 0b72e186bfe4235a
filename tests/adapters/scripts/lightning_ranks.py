"""Train on two ranks, which Lightning starts. The adapter is imported before Lightning."""

import importlib
import os
import sys

import torch
from lightning_models import QUIET, Regression, loader, train_with_fabric

NAME = os.environ["BACKEND"]
PACKAGE, STRATEGY, FOLDER = sys.argv[1:]
importlib.import_module(f"torch_{NAME}.adapters.lightning")
pl = importlib.import_module(PACKAGE)


class Reference(Regression, pl.LightningModule):
    pass


class Model(Reference):
    def on_train_end(self):
        rank = self.global_rank
        assert self.trainer.world_size == 2 and self.trainer.is_global_zero == (rank == 0)
        assert torch.accelerator.current_device_index() == rank
        dtype = torch.float32 if self.trainer.precision == "32-true" else torch.bfloat16
        assert self.outputs == {(f"{NAME}:{rank}", dtype)}
        rows = self.all_gather(torch.tensor(self.rows[-8:]))
        assert sorted(rows.flatten().tolist()) == list(range(16))
        assert torch.equal(*self.all_gather(self.network[0].weight))
        losses = self.all_gather(torch.tensor(self.losses[-1]))
        assert losses[0] != losses[1]
        for name in ("loss_step", "loss_epoch"):
            logged = self.trainer.callback_metrics[name]
            torch.testing.assert_close(logged, losses.mean(), check_device=False)
        assert self.trainer.strategy.broadcast(rank + 5) == 5
        self.trainer.save_checkpoint(f"{FOLDER}/last.ckpt")
        assert os.path.exists(f"{FOLDER}/last.ckpt")
        # A spawned rank is given its parent's random state.
        assert getattr(torch, NAME).initial_seed() == 0
        print(f"Trainer in {self.trainer.precision} on rank {rank}\n", end="", flush=True)


def fit(model, batch_size, **options):
    pl.Trainer(max_epochs=3, **QUIET, **options).fit(model, loader(batch_size))
    return model


def check_fabric(fabric, expected):
    rank = fabric.global_rank
    model, _, outputs = train_with_fabric(fabric)
    assert outputs == {(f"{NAME}:{rank}", torch.float32)} and fabric.is_global_zero == (rank == 0)
    torch.testing.assert_close(model.state_dict(), expected, check_device=False)
    assert fabric.all_gather(torch.tensor(rank)).tolist() == [0, 1]
    assert fabric.all_reduce(torch.tensor(rank + 1.0)).item() == 1.5
    assert fabric.broadcast(rank + 5, src=1) == 6
    fabric.barrier()
    print(f"Fabric on rank {rank}\n", end="", flush=True)


def main():
    import lightning

    # The ranks' batches together hold the rows of the CPU's, so the steps are the same.
    expected = fit(Reference(), 16, accelerator="cpu").state_dict()
    expected_of_fabric = train_with_fabric(lightning.Fabric(accelerator="cpu"), 8)[0].state_dict()

    model = fit(Model(), 8, accelerator=NAME, devices=2, strategy=STRATEGY)
    torch.testing.assert_close(model.state_dict(), expected)
    saved = Reference.load_from_checkpoint(f"{FOLDER}/last.ckpt", map_location="cpu")
    torch.testing.assert_close(saved.state_dict(), expected)
    if STRATEGY == "ddp":
        torch.distributed.barrier()
        strategy = pl.strategies.DDPStrategy(find_unused_parameters=True)
        fit(Model(), 8, accelerator=NAME, devices=2, strategy=strategy, precision="bf16-mixed")
        lightning.Fabric(accelerator=NAME, devices=2).launch(check_fabric, expected_of_fabric)
        torch.distributed.destroy_process_group()


if __name__ == "__main__":
    main()

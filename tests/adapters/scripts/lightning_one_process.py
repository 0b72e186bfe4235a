"""Run by pytest, in a process of its own. Lightning is imported before the adapter."""

import importlib
import os

import lightning
import lightning_fabric
import pytest
import pytorch_lightning
import torch
from lightning_models import QUIET, Regression, loader, train_with_fabric

NAME = os.environ["BACKEND"]
importlib.import_module(f"torch_{NAME}.adapters.lightning")
MIXED = [("bf16-mixed", torch.bfloat16), ("16-mixed", torch.float16)]


@pytest.fixture(params=[lightning.pytorch, pytorch_lightning], ids=lambda package: package.__name__)
def pl(request):
    return request.param


@pytest.fixture(params=[lightning.fabric, lightning_fabric], ids=lambda package: package.__name__)
def fabrics(request):
    return request.param


@pytest.fixture
def model_class(pl):
    return type("Model", (Regression, pl.LightningModule), {})


@pytest.fixture
def fit(pl, model_class):
    def run(model=None, ckpt_path=None, validation=None, **options):
        model = model or model_class()
        trainer = pl.Trainer(**{**QUIET, "max_epochs": 2, "devices": 1, **options})
        trainer.fit(model, loader(), validation, ckpt_path=ckpt_path)
        return model, trainer

    return run


@pytest.mark.parametrize(("devices", "index"), [(1, 0), ([1], 1)])
def test_the_trainer_has_the_cpus_losses(fit, devices, index):
    model, _ = fit(accelerator=NAME, devices=devices, gradient_clip_val=1.0)
    expected, _ = fit(accelerator="cpu", gradient_clip_val=1.0)
    assert model.outputs == {(f"{NAME}:{index}", torch.float32)}
    assert model.losses == pytest.approx(expected.losses, rel=1e-5) and len(model.losses) == 8


@pytest.mark.parametrize(("precision", "dtype"), MIXED)
def test_the_trainer_with_mixed_precision(fit, precision, dtype):
    model, trainer = fit(accelerator=NAME, precision=precision, max_epochs=6)
    assert model.outputs == {(f"{NAME}:0", dtype)}
    assert model.network[0].weight.dtype == torch.float32
    assert sum(model.losses[-4:]) < sum(model.losses[:4]) / 2
    if dtype == torch.float16:
        # The first scale overflows on this model, so a scaler that is at work has lowered it.
        assert 1 < trainer.precision_plugin.scaler.get_scale() < 2**16


def test_a_precision_plugin_of_the_users_is_kept(pl):
    plugin = pl.plugins.MixedPrecision("16-mixed", NAME, torch.amp.GradScaler(NAME, 8.0))
    assert pl.Trainer(accelerator=NAME, devices=1, plugins=plugin).precision_plugin is plugin


@pytest.mark.parametrize("accelerator", ["cpu", "auto"])
def test_the_trainer_on_the_cpu(fit, accelerator):
    model, _ = fit(accelerator=accelerator, precision="bf16-mixed")
    assert model.outputs == {("cpu", torch.bfloat16)}


@pytest.mark.parametrize("precision", ["32-true", "16-mixed"])
def test_a_checkpoint_resumes_and_loads(fit, model_class, tmp_path, precision):
    options = {"accelerator": NAME, "devices": [1], "precision": precision}
    uninterrupted, _ = fit(max_epochs=4, **options)
    first, trainer = fit(**options)
    trainer.save_checkpoint(tmp_path / "half.ckpt")
    resumed, _ = fit(max_epochs=4, ckpt_path=tmp_path / "half.ckpt", **options)
    assert first.losses + resumed.losses == uninterrupted.losses
    loaded = model_class.load_from_checkpoint(tmp_path / "half.ckpt", map_location=NAME)
    assert loaded.device.type == NAME
    torch.testing.assert_close(loaded.cpu().state_dict(), first.state_dict(), rtol=0, atol=0)


def test_the_sanity_check_leaves_dropout_as_it_was(fit, model_class):
    class Sampling(model_class):
        def validation_step(self, batch):
            return torch.rand_like(batch[0])

    options = {"accelerator": NAME, "max_epochs": 1, "validation": loader()}
    checked, unchecked = (fit(Sampling(0.5), num_sanity_val_steps=n, **options)[0] for n in (2, 0))
    assert checked.losses == unchecked.losses


def test_device_statistics(fit):
    _, trainer = fit(accelerator=NAME)
    assert trainer.accelerator.get_device_stats(f"{NAME}:0")["allocated_bytes.all.peak"] > 0


@pytest.mark.parametrize(
    ("devices", "indices"),
    [(2, [0, 1]), ("2", [0, 1]), (-1, [0, 1]), ("auto", [0, 1]), ("1,", [1]), ("1, 0", [1, 0])],
)
def test_ways_to_choose_devices(pl, devices, indices):
    strategy = pl.Trainer(accelerator=NAME, devices=devices).strategy
    chosen = strategy.parallel_devices if len(indices) > 1 else [strategy.root_device]
    assert chosen == [torch.device(NAME, index) for index in indices]


@pytest.mark.parametrize("devices", [3, [2], [-1], -2, "one", "", 1.0, [0.0], None])
def test_devices_that_are_not_there(pl, devices):
    with pytest.raises(ValueError, match=rf"devices=.* does not fit torch.{NAME}.device_count"):
        pl.Trainer(accelerator=NAME, devices=devices)


def test_fabric_has_the_cpus_losses(fabrics):
    _, losses, outputs = train_with_fabric(fabrics.Fabric(accelerator=NAME, devices=[1]))
    assert outputs == {(f"{NAME}:1", torch.float32)}
    _, expected, outputs = train_with_fabric(fabrics.Fabric())
    assert outputs == {("cpu", torch.float32)} and losses == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(("precision", "dtype"), MIXED)
def test_fabric_with_mixed_precision(fabrics, precision, dtype):
    fabric = fabrics.Fabric(accelerator=NAME, devices=1, precision=precision)
    assert train_with_fabric(fabric)[2] == {(f"{NAME}:0", dtype)}
    if dtype == torch.float16:
        assert 1 < fabric.strategy.precision.scaler.get_scale() < 2**16

import copy
import pickle
from multiprocessing.reduction import ForkingPickler

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn.attention.flex_attention import create_mask, flex_attention
from torch.nn.attention.varlen import varlen_attn
from torch.nn.functional import scaled_dot_product_attention
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint
from torch.utils.data import DataLoader, TensorDataset


@pytest.mark.parametrize("workers", [0, 2])
def test_data_loader_pins_batches_in_order(workers):
    data = torch.arange(24.0).view(12, 2)
    loader = DataLoader(TensorDataset(data), batch_size=4, num_workers=workers, pin_memory=True)
    batches = [batch for (batch,) in loader]
    assert [batch.is_pinned() for batch in batches] == [True] * 3
    moved = [batch.to("npy", non_blocking=True) for batch in batches]
    assert_close(torch.cat(moved).cpu(), data)


UNKNOWN_TO_DLPACK = pytest.mark.xfail(
    raises=ValueError, reason="Tensor.__dlpack_device__ does not know a renamed PrivateUse1 device"
)


@pytest.mark.parametrize("through_capsule", [True, pytest.param(False, marks=UNKNOWN_TO_DLPACK)])
def test_dlpack_shares_memory(through_capsule):
    base = torch.arange(12.0, device="npy:1").view(3, 4)
    x = base[1:, ::2]
    y = torch.from_dlpack(torch.to_dlpack(x) if through_capsule else x)
    assert (y.device, y.stride()) == (x.device, x.stride())
    y.neg_()
    assert base.tolist() == [[0, 1, 2, 3], [-4, 5, -6, 7], [-8, 9, -10, 11]]
    del base, x
    assert (y + 1).tolist() == [[-3, -5], [-7, -9]]


def test_numpy_needs_a_copy_to_the_cpu():
    x = torch.arange(3.0, device="npy")
    with pytest.raises(TypeError, match="cpu"):
        x.numpy()
    assert x.numpy(force=True).tolist() == [0, 1, 2]
    assert torch.as_tensor(np.arange(3), device="npy").tolist() == [0, 1, 2]


OPTIMIZERS = [
    *((name, "foreach") for name in ("SGD", "Adam", "AdamW", "Adagrad", "RMSprop", "NAdam")),
    *((name, "fused") for name in ("SGD", "Adam", "AdamW", "Adagrad")),
]


@pytest.mark.parametrize(("name", "kind"), OPTIMIZERS)
def test_optimizers_follow_the_cpu(name, kind):
    reference = nn.Sequential(nn.Linear(3, 4), nn.Tanh(), nn.Linear(4, 1))
    model, x = copy.deepcopy(reference).to("npy"), torch.randn(5, 3)
    for module, data, options in ((reference, x, {}), (model, x.to("npy"), {kind: True})):
        optimizer = getattr(torch.optim, name)(module.parameters(), 0.01, **options)
        for _ in range(3):
            optimizer.zero_grad()
            module(data).square().mean().backward()
            nn.utils.clip_grad_norm_(module.parameters(), 0.1)
            optimizer.step()
    assert_close(model.state_dict(), reference.state_dict(), check_device=False)


def test_legacy_type_names():
    x = torch.tensor([1.5, 2.5], device="npy")
    assert x.type() == "torch.npy.FloatTensor"
    assert x.long().type() == "torch.npy.LongTensor"
    assert_close(torch.tensor([1, 2]).type(x.type()), x.floor())
    assert_close(x.type("torch.npy.DoubleTensor"), x.double())
    assert_close(x.type("torch.FloatTensor"), x.cpu())
    assert_close(torch.tensor([1, 2]).type_as(x), x.floor())
    assert x.new(3).device == x.new_zeros(3).device == x.new([1.0]).device == x.device


def test_default_device():
    torch.set_default_device("npy:1")
    try:
        layer = nn.Linear(2, 2)
        made = [torch.ones(2), torch.tensor([1]), torch.randperm(3), layer(torch.randn(2))]
        made[-1].sum().backward()
    finally:
        torch.set_default_device(None)
    assert {str(each.device) for each in made} == {"npy:1"}
    assert layer.bias.grad.tolist() == [1, 1]
    assert torch.ones(1).device.type == "cpu"


def test_inference_mode():
    layer, x = nn.Linear(3, 2, device="npy"), torch.randn(4, 3, device="npy")
    with torch.inference_mode():
        y = layer(x).relu_()
    assert y.is_inference() and not y.requires_grad
    assert_close(y, layer(x).relu())
    with pytest.raises(RuntimeError, match="inference tensor"):
        y.add_(1)


def test_gradcheck_accepts_right_gradients_only():
    inputs = [torch.randn(2, 2, dtype=torch.double, device="npy", requires_grad=True) for _ in "ab"]

    def function(a, b):
        return (a @ b).softmax(1) * a

    assert torch.autograd.gradcheck(function, inputs, check_forward_ad=True)
    assert torch.autograd.gradgradcheck(function, inputs)
    with pytest.raises(RuntimeError, match="Jacobian mismatch"):
        torch.autograd.gradcheck(lambda a: a * a.detach(), inputs[:1])


@pytest.mark.parametrize(
    "values",
    [
        torch.tensor([1.5, float("nan"), -float("inf")]),
        torch.tensor([[1, 2], [3, 4]]).t(),
        torch.tensor(True),
        torch.tensor([1 + 2j]).conj(),
        torch.tensor([1e-9, 3e9], dtype=torch.bfloat16),
        torch.arange(2000.0),
    ],
    ids=lambda values: f"{values.dtype}{list(values.shape)}",
)
def test_printing_adds_only_the_device(values):
    printed = " ".join(repr(values.to("npy:1")).split())
    assert printed.replace(", device='npy:1'", "", 1) == " ".join(repr(values).split()) != printed


def test_formatting_and_pickling():
    x = torch.tensor(1.25, device="npy:1")
    assert f"{x:.1e}" == "1.2e+00"
    assert_close(pickle.loads(pickle.dumps(x)), x)


def test_checkpointing_replays_dropout():
    x = torch.ones(200, device="npy", requires_grad=True)
    y = checkpoint(nn.Dropout(), x, use_reentrant=False)
    y.sum().backward()
    assert_close(x.grad, y.detach())


def test_data_parallel_does_not_quietly_take_one_device():
    parallel = nn.DataParallel(nn.Linear(2, 2, device="npy"))
    assert parallel.device_ids == [0, 1]
    with pytest.raises((AttributeError, RuntimeError), match=r"_scatter|NVIDIA|CUDA"):
        parallel(torch.ones(4, 2, device="npy"))


@pytest.mark.filterwarnings("ignore:flex_attention called without")
def test_a_mask_stands_in_for_flex_attention():
    q = torch.randn(1, 1, 4, 16, device="npy")
    if torch.__version__ < "2.14":
        with pytest.raises(ValueError, match="only supported on"):
            flex_attention(q, q, q)
    mask = create_mask(lambda batch, head, row, column: row >= column, 1, 1, 4, 4, device="npy")
    expected = scaled_dot_product_attention(*[q.cpu()] * 3, is_causal=True)
    assert_close(scaled_dot_product_attention(q, q, q, mask).cpu(), expected)


def test_padding_stands_in_for_attention_on_jagged_tensors():
    sequences = [torch.randn(length, 1, 8, device="npy") for length in (2, 3)]
    jagged = torch.nested.nested_tensor(sequences, layout=torch.jagged)
    with pytest.raises(NotImplementedError, match="pad the batch"):
        scaled_dot_product_attention(*[jagged.transpose(1, 2)] * 3)
    with pytest.raises(NotImplementedError, match="flash"):
        varlen_attn(*[jagged.values()] * 3, *[jagged.offsets().int()] * 2, 3, 3)
    padded = jagged.to_padded_tensor(0.0).transpose(1, 2)
    mask = torch.arange(3, device="npy") < jagged.offsets().diff().view(2, 1, 1, 1)
    short = sequences[0].cpu().transpose(0, 1)
    result = scaled_dot_product_attention(padded, padded, padded, mask)[0, :, :2]
    assert_close(result.cpu(), scaled_dot_product_attention(short, short, short))


def test_what_is_refused():
    x = torch.ones(128, 128, dtype=torch.float16, device="npy")
    with pytest.raises(RuntimeError, match="Graph is not supported"):
        torch.accelerator.Graph()
    with pytest.raises(RuntimeError, match="Only CUDA"):
        torch.sparse.to_sparse_semi_structured(x)
    with pytest.raises(RuntimeError, match="only available on CPU"):
        ForkingPickler.dumps(x)


@pytest.mark.slow
def test_an_exported_program_is_compiled_after_loading(tmp_path):
    layer, x = nn.Linear(2, 2, device="npy"), torch.ones(1, 2, device="npy")
    program = torch.export.export(layer, (x,))
    with pytest.raises(RuntimeError, match="npy"):
        torch._inductor.aoti_compile_and_package(program, package_path=str(tmp_path / "a.pt2"))
    torch.export.save(program, tmp_path / "program.pt2")
    loaded = torch.export.load(tmp_path / "program.pt2").module()
    assert_close(torch.compile(loaded, mode="reduce-overhead")(x), layer(x))

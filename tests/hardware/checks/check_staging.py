"""NumPy kernels, copies and the fallback, on memory that the host cannot read."""

import copy
import io
import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from chosen_backend import DEVICE, assert_same, counted, module

VIEWS = {
    "whole": lambda t: t,
    "offset": lambda t: t[3:],
    "transposed": lambda t: t.t(),
    "few runs": lambda t: t[2:9, 1:4],
    "many runs": lambda t: t[:, ::3],
    "one element": lambda t: t[4, 5],
    "empty": lambda t: t[5:5],
}
WRITES = {
    "numpy in place": lambda view: view.cos_(),
    "numpy out": lambda view: torch.sin(view.clone(), out=view),
    "numpy result": lambda view: view.frac_(),
    "fill": lambda view: view.fill_(3),
    "device kernel": lambda view: view.add_(view),
    "upload": lambda view: view.copy_(torch.arange(view.numel()).reshape(view.shape)),
    "cast": lambda view: view.copy_((view * 9).to(torch.int16)),
    "broadcast": lambda view: view.copy_(torch.tensor(2.0).to(view.device)),
}


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float64], ids=str)
@pytest.mark.parametrize("write", WRITES)
@pytest.mark.parametrize("view", VIEWS)
def test_a_write_to_a_view_changes_only_the_view(view, write, dtype):
    expected = torch.linspace(-3, 3, 1600).reshape(40, 40).to(dtype)
    actual = expected.to(DEVICE)
    for base in (expected, actual):
        WRITES[write](VIEWS[view](base))
    assert_same(actual, expected)


@pytest.mark.parametrize("rows", [4, 2000])
def test_streams_can_write_columns_of_one_tensor(rows):
    table = torch.zeros(rows, 2).to(DEVICE)
    ones = torch.ones(1).to(DEVICE)
    with module.stream(module.Stream()):
        table[1, :1].add_(ones)
    table[:, 1].cos_()
    module.synchronize()
    assert table.cpu().sum(0).tolist() == [1, rows]


@pytest.mark.parametrize("rows", [4, 2000])
def test_threads_can_write_columns_of_one_tensor(rows):
    table = torch.zeros(rows, 4).to(DEVICE)

    def count(column):
        for step in range(1, 31):
            table[:, column].copy_(torch.full((rows,), float(step)))
            assert_same(table[:, column], torch.full((rows,), float(step)))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(count, range(4)))


def test_a_copy_between_interleaved_views():
    expected = torch.arange(24.0).reshape(4, 6)
    actual = expected.to(DEVICE)
    for base in (expected, actual):
        base[:, ::2].copy_(base[:, 1::2])
    assert_same(actual, expected)


def test_lazy_bits_are_resolved():
    z = torch.randn(5, dtype=torch.complex64)
    moved = z.to(DEVICE)
    assert_same(moved.conj() * moved, z.conj() * z)
    assert_same(moved.conj().imag + moved.real, z.conj().imag + z.real)
    moved.conj().imag.add_(moved.real.clone())
    z.conj().imag.add_(z.real.clone())
    assert_same(moved, z)


def test_staging_is_counted_apart_from_the_fallback():
    # No generated kernel takes complex numbers.
    x = torch.rand(4, dtype=torch.complex64).to(DEVICE)
    with counted(module.staging_counts) as staged, counted(module.fallback_counts) as fallen:
        x.cos().cos_().cpu()
    assert (staged, fallen) == ({"aten::cos": 2}, {})


def test_the_fallback_reads_and_writes_through_copies():
    library = torch.library.Library("staging_check", "DEF")
    library.define("double_(Tensor(a!) x) -> Tensor")
    library.impl("double_", lambda x: x.mul_(2).sum(), "CPU")
    x = torch.ones(3, 4).to(DEVICE)
    with module.fallback("allow"), counted(module.staging_counts) as staged:
        total = torch.ops.staging_check.double_(x[:, 1])
    assert (total.item(), x.cpu().sum(0).tolist(), staged) == (6, [3, 6, 3, 3], {})


def test_several_results_and_mutated_arguments():
    torch.manual_seed(0)
    norm, x = torch.nn.BatchNorm1d(3), torch.randn(8, 3)
    moved = copy.deepcopy(norm).to(DEVICE)
    assert_same(moved(x.to(DEVICE)), norm(x))
    assert_same(moved.running_var, norm.running_var)
    both = torch.zeros(3, 2).to(DEVICE)
    torch.aminmax(x.to(DEVICE), dim=0, out=(both[:, 0], both[:, 1]))
    assert_same(both, torch.stack(x.aminmax(dim=0), 1))


def test_pytorch_never_reads_a_data_pointer():
    expected = torch.arange(12.0).reshape(3, 4)[1:, ::2]
    x = torch.arange(12.0).to(DEVICE).reshape(3, 4)[1:, ::2]
    assert x.tolist() == expected.tolist() and x[0, 1].item() == 6 and "10." in repr(x)
    assert torch.equal(x, x.clone()) and bool(x[0, 0])
    for zipped in (True, False):
        file = io.BytesIO()
        torch.save(x, file, _use_new_zipfile_serialization=zipped)
        file.seek(0)
        assert_same(torch.load(file, weights_only=zipped), expected)
    assert_same(pickle.loads(pickle.dumps(x)), expected)
    assert_same(copy.deepcopy(x), expected)
    assert_same(torch.tensor([[1, 2]], device=DEVICE), torch.tensor([[1, 2]]))
    assert x[x > 5].tolist() == [6, 8, 10]


def test_operators_that_read_data_pointers_are_refused():
    x, whole = torch.ones(2, 30).to(DEVICE), torch.ones(2, 30, dtype=torch.long).to(DEVICE)
    for call in (
        lambda: torch.choose_qparams_optimized(x[0], 30, 4, 0.5, 8),
        lambda: torch.fbgemm_linear_quantize_weight(x),
        lambda: torch._reshape_from_tensor(x[0, :1], whole[0]),
        lambda: torch._rowwise_prune(x, whole[:, 0].bool(), torch.int32),
        lambda: torch._saturate_weight_to_fp16(x.requires_grad_()),
        lambda: torch._sobol_engine_initialize_state_(whole, 2),
    ):
        with pytest.raises(NotImplementedError, match=r"Move them with \.cpu\(\)"):
            call()


def test_storages_are_reached_through_the_driver():
    storage = torch.arange(8, dtype=torch.uint8).to(DEVICE).untyped_storage()
    storage[2] = 9
    assert storage.clone().cpu().tolist() == [0, 1, 9, 3, 4, 5, 6, 7]
    assert storage[2] == 9 and storage.fill_(1).tolist() == [1] * 8


def test_a_lazy_clone_is_copied_before_it_is_written():
    x = torch.ones(4).to(DEVICE)
    for write in WRITES.values():
        write(torch._lazy_clone(x))
        assert_same(x, torch.ones(4))


def test_out_of_memory_is_an_error_that_is_survived():
    with pytest.raises(torch.OutOfMemoryError, match=f"{DEVICE} out of memory"):
        torch.empty(1 << 50, device=DEVICE)
    assert torch.ones(2, device=DEVICE).sum().item() == 2

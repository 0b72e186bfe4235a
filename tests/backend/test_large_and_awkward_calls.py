"""What the runtime does about size, rank and overlap, for every operator."""

import tracemalloc

import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close

LARGE = {
    "plain": lambda x: x,
    "permuted": lambda x: x.permute(2, 0, 1),
    "strided": lambda x: x[:, 1:, ::2],
    "expanded": lambda x: x[:1].expand_as(x),
    "flat": lambda x: x.flatten()[3:],
    "negated": torch._neg_view,
}


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.int16])
@pytest.mark.parametrize("layout", LARGE)
def test_a_pointwise_call_of_several_blocks(layout, dtype):
    def run(x):
        view = LARGE[layout](x)
        other = view.select(0, 1).clone()
        results = [view * other, view > 3, torch.where(view > other, view, 2)]
        results.append(torch.sub(view, other, out=x.new_empty(0, dtype=torch.float64)))
        if layout != "expanded":
            results += [view.mul_(view), torch.maximum(other, view, out=view), x]
        return results

    x = torch.randint(8, (3, 501, 403)).to(dtype)
    assert_close(run(x.npy()), run(x), check_device=False, rtol=0, atol=0)


def test_a_large_call_whose_operand_lies_in_its_output_reads_it_first():
    x = torch.arange(1000.0).repeat(1000, 1)
    ours = x.npy()
    ours.add_(ours[0].expand_as(ours))
    assert_close(ours.cpu(), 2 * x)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
@pytest.mark.parametrize("function", [F.mish, lambda x: x % 3, lambda x: x.lerp(x, x)])
def test_a_pointwise_kernels_temporaries_do_not_grow(function, dtype):
    x = torch.ones(8_000_000, dtype=dtype, device="npy")
    function(x[:2])
    tracemalloc.start()
    function(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes / 2


def test_past_numpys_dimensions_a_call_falls_back():
    x = torch.ones([1] * 64 + [2])
    with pytest.raises(NotImplementedError, match="more than 64 dimensions"):
        x.npy() + 1
    with torch.npy.fallback("allow"):
        assert (x.npy() + 1).flatten().tolist() == [2, 2]
        assert torch.stack([x[0].npy()]).shape == x.shape


@pytest.mark.parametrize("device", ["cpu", "npy"])
@pytest.mark.parametrize(
    "write",
    [
        lambda x, out: torch.pow(2, x, out=out),
        lambda x, out: torch.cumsum(x, 0, out=out),
        lambda x, out: torch.linalg.cross(x, x, out=out),
        lambda x, out: torch.sort(x, out=(out, out.new_empty(3, dtype=torch.long))),
        lambda x, out: torch.addmv(x, x.diag(), x.clone(), out=out),
        lambda x, out: torch.scatter(x, 0, x.long(), 1.0, out=out),
    ],
)
def test_an_output_that_overlaps_in_part_or_is_expanded_is_refused(write, device):
    x = torch.ones(4, device=device)
    for out in (x[1:], x.new_ones(1).expand(3)):
        with pytest.raises(RuntimeError, match="single memory location"):
            write(x[:3], out)


@pytest.mark.parametrize("device", ["cpu", "npy"])
def test_a_mask_may_index_itself_only_for_one_value(device):
    mask = torch.tensor([True, False, True], device=device)
    with pytest.raises(RuntimeError, match="single memory location"):
        mask[mask] = torch.tensor([False, True], device=device)
    mask[mask] = False
    assert not mask.any()


@pytest.mark.parametrize(
    "write", [torch.Tensor.triu_, torch.Tensor.tril_, lambda x: F.threshold_(x, 4, 0)]
)
def test_some_writes_to_an_expanded_tensor_are_valid(write):
    x = torch.arange(9.0).view(3, 3)
    assert_close(write(x.npy().expand(2, 3, 3)).cpu(), write(x.expand(2, 3, 3)))


@pytest.mark.measures_memory
@pytest.mark.parametrize("call", ["x.median()", "x.view(torch.half).cumsum_(0)"])
def test_cached_blocks_make_way_for_a_kernels_temporaries(python, call):
    python(f"""
        import resource, torch, torch_npy
        from backendgen._tools.bench.meters import process_bytes

        def work(x):
            {call}

        work(torch.ones(8, device="npy"))
        x = torch.ones(12_000_000, device="npy")
        torch.empty(1 << 30, dtype=torch.uint8, device="npy")
        limit = process_bytes("VmSize") + 20_000_000
        resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
        work(x)
        assert torch.npy.memory_reserved() < 1 << 30
    """)

import pytest
import torch
from parity import assert_both_refuse, assert_matches_cpu, on_device

pad = torch.ops.aten._jagged_to_padded_dense_forward
unpad = torch.ops.aten._padded_dense_to_jagged_forward
compress = torch._convert_indices_from_coo_to_csr
expand = torch._convert_indices_from_csr_to_coo
OFFSETS = torch.tensor([0, 2, 2, 6, 7])
VALUES = torch.arange(42.0).reshape(7, 6)


def strided(x):
    return torch.stack([x, x], -1)[..., 1]


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.int64, torch.bool])
@pytest.mark.parametrize("width", [0, 3, 4, 6])
def test_padding_fills_short_rows_and_cuts_long_ones(dtype, width):
    def both_ways(values, offsets):
        padded = pad(strided(values), [strided(offsets)], [width], -3.0)
        return padded, unpad(strided(padded), [offsets]) if width >= 4 else None

    assert_matches_cpu(both_ways, VALUES.to(dtype), OFFSETS.int())


@pytest.mark.parametrize(
    ("shape", "offsets"), [((0, 3), [0]), ((0, 3), [0, 0, 0]), ((3, 0), [0, 1, 3]), ((3,), [0, 3])]
)
def test_padding_empty_rows(shape, offsets):
    def both_ways(values, offsets):
        padded = pad(values, [offsets], [3], 1.0)
        return padded, unpad(padded, [offsets], len(values))

    assert_matches_cpu(both_ways, torch.rand(shape), torch.tensor(offsets))


def test_padding_beyond_the_dtype_is_infinite():
    assert_matches_cpu(pad, VALUES.half(), [OFFSETS], [4], -1e9)


@pytest.mark.parametrize("dtype", [torch.uint8, torch.int16, torch.int32, torch.int64])
def test_extremes_of_jagged_integers_are_not_the_padding(dtype):
    def extremes(values, offsets):
        nested = torch.nested.nested_tensor_from_jagged(values, offsets)
        return nested.amin(1), nested.argmin(1), nested.amax(1), nested.argmax(1)

    values = torch.tensor([[3, -3], [5, -5], [7, -7]])
    assert_matches_cpu(extremes, values.to(dtype), torch.tensor([0, 2, 3]))


def test_a_jagged_tensor_is_padded_with_a_gradient():
    def padded(values, offsets):
        nested = torch.nested.nested_tensor_from_jagged(values.requires_grad_(), offsets)
        result = nested.to_padded_tensor(-1.0)
        return result, torch.autograd.grad(result.square().sum(), values)

    assert_matches_cpu(padded, VALUES.clone(), OFFSETS)


def test_bad_padding_is_refused():
    dense = torch.zeros(4, 4, 2)
    assert_both_refuse("single jagged dim", pad, VALUES, [OFFSETS] * 2, [4, 4])
    assert_both_refuse("1D offsets", pad, VALUES, [OFFSETS[None]], [4])
    assert_both_refuse("should match total_L", unpad, dense, [OFFSETS], 8)
    assert_both_refuse("batch item of length 4", unpad, dense[:, :3], [OFFSETS])
    with pytest.raises(RuntimeError, match="index 6 is out of bounds"):
        on_device(pad, VALUES[:6], [OFFSETS], [4])
    with pytest.raises(RuntimeError, match="must not decrease"):
        on_device(pad, VALUES, [OFFSETS.flip(0)], [4])


@pytest.mark.parametrize("out_int32", [False, True])
@pytest.mark.parametrize("rows", [[], 2, [0, 0, 4], [1, 1, 1, 3]])
def test_compressing_row_indices(rows, out_int32):
    rows = torch.tensor(rows, dtype=torch.int32)
    # The CPU reads freed memory when it is given a strided tensor.
    actual = on_device(lambda rows: compress(strided(rows), 5, out_int32=out_int32), rows)
    torch.testing.assert_close(actual, compress(rows, 5, out_int32=out_int32))


@pytest.mark.parametrize("transpose", [False, True])
@pytest.mark.parametrize(
    ("offsets", "columns"),
    [
        ([0, 0], []),
        ([0, 2, 2, 3], [0, 4, 1]),
        ([[[0, 2, 2], [0, 1, 2]], [[0, 0, 2], [0, 1, 2]]], [[[0, 1], [3, 2]], [[1, 4], [5, 0]]]),
    ],
)
def test_expanding_row_indices(offsets, columns, transpose):
    indices = torch.tensor(offsets), torch.tensor(columns, dtype=torch.int64)
    options = {"out_int32": transpose, "transpose": transpose}
    actual = on_device(lambda *indices: expand(*map(strided, indices), **options), *indices)
    torch.testing.assert_close(actual, expand(*indices, **options))


def test_indices_for_which_the_cpu_gives_nonsense_are_refused():
    for message, function, *arguments in [
        ("must be sorted", compress, torch.tensor([2, 0]), 3),
        ("index 3 is out of bounds", compress, torch.tensor([0, 3]), 3),
        ("must run from 0 to 2", expand, torch.tensor([0, 3]), torch.tensor([0, 1])),
    ]:
        with pytest.raises(RuntimeError, match=message):
            on_device(function, *arguments)

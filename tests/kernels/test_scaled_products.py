import pytest
import torch
import torch.nn.functional as F
from parity import assert_matches_cpu, on_device

E4, E5 = torch.float8_e4m3fn, torch.float8_e5m2
# Small integers and powers of two, so that no order of summing rounds.
A = (torch.arange(48.0).reshape(3, 16) % 7 - 3).to(E4)
B = (torch.arange(80.0).reshape(5, 16) % 5 - 1).to(E4).T
BIAS = torch.arange(5.0)
TENSOR_WISE = torch.tensor(0.5), torch.tensor([4.0])
ROW_WISE = 2 ** torch.arange(3.0)[:, None], 0.5 ** torch.arange(5.0)[None]


@pytest.fixture(autouse=True)
def same_reference_on_any_processor():
    # With AMX the CPU hands these to oneDNN, which has other checks.
    with torch.backends.mkldnn.flags(enabled=False, allow_tf32=None, fp32_precision=None):
        yield


def scaled(*args, **kwargs):
    result = torch._scaled_mm(*args, **kwargs)
    return result.float(), result.itemsize


@pytest.mark.parametrize("scales", [TENSOR_WISE, ROW_WISE])
@pytest.mark.parametrize("out_dtype", [None, torch.float32, torch.bfloat16, torch.float16, E4, E5])
def test_scales_bias_and_result_dtypes(scales, out_dtype):
    assert_matches_cpu(scaled, A, B.to(E5), *scales, out_dtype=out_dtype)
    assert_matches_cpu(scaled, A, B, *scales, BIAS.bfloat16(), torch.tensor(4.0), out_dtype)


@pytest.mark.parametrize("out_dtype", [E4, E5])
def test_a_result_beyond_float8(out_dtype):
    assert_matches_cpu(scaled, A, B, torch.tensor(4096.0), torch.tensor(4.0), out_dtype=out_dtype)


@pytest.mark.parametrize("sizes", [(2, 8, 3), (0, 8, 3), (2, 0, 3), (2, 8, 0)])
def test_strided_and_empty_matrices(sizes):
    def part(a, b, bias, *scales):
        rows, terms, columns = sizes
        a, b = a[:rows, : 2 * terms : 2], b[:terms, :columns]
        return torch._scaled_mm(a, b, *scales, bias[:columns], out_dtype=torch.float32)

    assert_matches_cpu(part, A, B, BIAS, *TENSOR_WISE)


@pytest.mark.parametrize(("recipe", "scales"), [("TensorWise", TENSOR_WISE), ("RowWise", ROW_WISE)])
def test_the_public_function(recipe, scales):
    def product(a, b, scale_a, scale_b, bias):
        kind = getattr(F.ScalingType, recipe)
        return F.scaled_mm(a, b, scale_a, kind, scale_b, kind, bias=bias)

    assert_matches_cpu(product, A, B, *scales, BIAS)


def test_scales_by_block_are_refused():
    kind = F.ScalingType.BlockWise1x128
    with pytest.raises(ValueError, match="both TensorWise or both RowWise"):
        on_device(F.scaled_mm, A, B, ROW_WISE[0], kind, ROW_WISE[1], kind)


@pytest.mark.parametrize(
    ("message", "arguments"),
    [
        ("cannot be multiplied", (A, B[1:], *TENSOR_WISE)),
        ("Invalid scaling", (A.float(), B, *TENSOR_WISE)),
        ("Invalid scaling", (A, B, *reversed(ROW_WISE))),
        ("Invalid scaling", (A, B, TENSOR_WISE[0].double(), TENSOR_WISE[1])),
        ("Bias must be size 5", (A, B, *TENSOR_WISE, BIAS[:1])),
        ("scale_result must be", (A, B, *TENSOR_WISE, None, BIAS)),
    ],
)
def test_bad_operands_are_refused(message, arguments):
    with pytest.raises((RuntimeError, ValueError)):
        torch._scaled_mm(*arguments)
    with pytest.raises((RuntimeError, ValueError), match=message):
        on_device(torch._scaled_mm, *arguments)

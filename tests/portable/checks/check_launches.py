"""Copies, the host's side of a launch, and faults."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from parity import DEVICE, assert_matches_cpu, module, nothing_staged, on_device, package
from torch.testing import assert_close

launching = __import__(f"{package.__name__}.launching").launching


def assert_same_bits(function, tensor):
    assert_close(on_device(function, tensor), function(tensor), rtol=0, atol=0, equal_nan=True)


@pytest.mark.parametrize("half", [torch.float16, torch.bfloat16])
def test_half_types_round_as_on_the_cpu(half):
    every = torch.arange(-(2**15), 2**15).short().view(half)
    assert_same_bits(torch.Tensor.float, every)
    ordered = every.float().nan_to_num(0).sort().values
    ties = ordered[1:] / 2 + ordered[:-1] / 2
    beside = [torch.nextafter(ties, torch.tensor(way)) for way in (-torch.inf, torch.inf)]
    any_bits = torch.randint(-(2**31), 2**31, (10**5,)).int().view(torch.float32)
    assert_same_bits(lambda x: x.to(half), torch.cat([ties, *beside, any_bits, every.float()]))


@pytest.mark.parametrize(
    ("source", "target"),
    [
        (torch.float32, torch.uint8),
        (torch.float32, torch.bool),
        (torch.float64, torch.int64),
        (torch.int64, torch.int8),
        (torch.int64, torch.float32),
    ],
)
def test_a_cast_wraps_and_truncates(source, target):
    values = torch.tensor([0.25, -0.75, -3, 255, 256, 300.5, 2**24 + 1], dtype=torch.float64)
    assert_same_bits(lambda x: x.to(target), values.to(source))


def test_a_fill_casts_a_host_tensor_that_it_would_refuse_as_a_number():
    assert_same_bits(lambda x: x.fill_(torch.tensor(1e19)), torch.zeros(3, dtype=torch.uint8))


def test_any_byte_but_zero_is_true():
    assert_same_bits(lambda x: x.view(torch.bool).float(), torch.tensor([0, 1, 2, 128]).byte())


@pytest.mark.parametrize("dtype", [torch.float8_e4m3fn, torch.complex64, torch.complex128])
def test_elements_of_any_dtype_are_moved(dtype):
    tensor = torch.randn(3, 5, 7, dtype=torch.complex128 if dtype.is_complex else None).to(dtype)
    assert_same_bits(lambda x: x[1:].permute(2, 0, 1).contiguous().view(torch.uint8), tensor)


def test_a_copy_has_any_number_of_dimensions():
    tensor = torch.randn([2] * 10)
    assert_same_bits(lambda x: x.permute(*reversed(range(10))).contiguous(), tensor)


@pytest.mark.parametrize(
    "view",
    [
        lambda z: z.real[:, ::2],
        lambda z: z.conj().imag,
        lambda z: z.conj().imag.t()[1:],
        lambda z: z._neg_view()[:, 1],
        lambda z: z.conj()[:, 1:],
    ],
)
def test_an_upload_into_a_view_keeps_its_sign_and_its_gaps(view):
    values = torch.randn(view(torch.zeros(5, 4, dtype=torch.complex64)).shape)

    def written(z):
        view(z).copy_(values * (1 + 2j) if view(z).is_complex() else values)
        return z

    assert_same_bits(written, torch.randn(5, 4, dtype=torch.complex64))


def test_a_copy_resolves_the_negative_bit_and_broadcasts():
    assert_same_bits(lambda x: x.new_empty(4, 5000).copy_(x._neg_view()), torch.randn(5000))


def test_a_python_number_keeps_its_precision_beside_a_half_type():
    assert_matches_cpu(lambda x: x * 1e-8 * 65536, torch.full((3,), 1000.0).half())


@pytest.mark.parametrize("function", [torch.mul, torch.Tensor.div_])
def test_so_does_a_tensor_of_no_dimensions(function):
    halves, scale = torch.tensor([0.5, -0.25, 0]).half(), torch.tensor(65536.0)
    actual, expected = assert_matches_cpu(function, halves, scale)
    assert torch.equal(actual, expected)


def test_a_number_that_is_compared_is_rounded_to_the_half_type():
    assert_matches_cpu(torch.hardshrink, torch.tensor([0.1, 0.2]).bfloat16(), 0.1)


def test_only_a_lone_half_is_filled_with_a_number_that_overflows():
    assert_matches_cpu(lambda x: torch.where(x > 0, x, -1e9), torch.tensor([1.0, 0]).half())
    with pytest.raises(RuntimeError, match="overflow"):
        torch.empty(2, dtype=torch.half, device=DEVICE).fill_(-1e9)


def test_a_launcher_is_hidden_from_a_subclass():
    seen = []

    class Watched(torch.Tensor):
        @classmethod
        def __torch_function__(cls, function, types, args=(), kwargs=None):
            seen.append(function)
            return super().__torch_function__(function, types, args, kwargs)

    weight = torch.ones(3, device=DEVICE, requires_grad=True)
    normal = torch.layer_norm(torch.ones(2, 3, device=DEVICE).as_subclass(Watched), [3], weight)
    loss = normal.as_subclass(torch.Tensor).sum()
    seen.clear()
    loss.backward()
    assert not seen


def test_an_operand_may_be_the_result():
    assert_matches_cpu(lambda x: torch.add(x * 2, x, out=x), torch.randn(9000))


def test_threads_compile_and_launch_together():
    results = {}

    def work(index):
        results[index] = (torch.full((5,), index, device=DEVICE).to(torch.int16) * 3).tolist()

    threads = [threading.Thread(target=work, args=(index,)) for index in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert results == {index: [3 * index] * 5 for index in range(4)}


def wait_on_another_stream(result):
    other = module.Stream()
    other.wait_stream(module.current_stream())
    with module.stream(other):
        result.cpu()


WAITS = {
    "cpu": torch.Tensor.cpu,
    "item": lambda result: result[0].item(),
    "cast": lambda result: result.to("cpu", torch.float64),
    "device": lambda _: module.synchronize(),
    "stream": lambda _: module.current_stream().synchronize(),
    "event": lambda _: module.current_stream().record_event().synchronize(),
    "another stream": wait_on_another_stream,
}


@pytest.mark.parametrize("wait", WAITS)
def test_a_fault_is_raised_once_by_the_next_wait(wait):
    numbers = torch.tensor([4, 0]).to(DEVICE)
    with nothing_staged():
        with pytest.raises(RuntimeError, match="ZeroDivisionError"):
            WAITS[wait](numbers // numbers)
        assert (numbers // 2).tolist() == [2, 0]


@pytest.mark.skipif(DEVICE != "cdev", reason="With streams, any thread's wait raises a fault.")
def test_without_streams_a_fault_stays_in_its_thread():
    ones = torch.ones(200_000, dtype=torch.int64, device=DEVICE)

    def count_faults(divisor):
        faults = 0
        for _ in range(50):
            try:
                ones // divisor
            except RuntimeError:
                faults += 1
        return faults

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(count_faults, [1, 0])) == [0, 50]


def test_a_wrong_launch_names_the_kernel():
    with pytest.raises(TypeError, match=r"copy\.move takes \d+ arguments"):
        launching.Kernel("copy.move")(1, torch.ones(2).to(DEVICE))
    with pytest.raises(LookupError, match=r"no kernel 'copy\.mvoe'"):
        launching.Kernel("copy.mvoe")(1)

"""Code as it is written for CUDA, on the backend that BACKEND names."""

import copy
import importlib
import io
import os
import pickle
import pkgutil
import re
import sys
import warnings
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch
import torch.nn.functional as F
from torch import nn, zeros
from torch.cuda import is_available, max_memory_allocated
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint
from torch.utils.data import DataLoader, TensorDataset

NAME = os.environ["BACKEND"]
MADE_BEFORE = torch.device("cuda", 0)


def all_of_pytorch():
    """Every attribute of PyTorch's modules, and of the classes in them."""
    found = {}
    for module_name, module in list(sys.modules.items()):
        if module_name.partition(".")[0] == "torch" and type(module) is type(sys):
            for name, value in vars(module).items():
                found[module_name, name] = value
                if type in type(value).__mro__:
                    found |= {(id(value), key): each for key, each in vars(value).items()}
    return found


importlib.import_module(f"torch_{NAME}")
importlib.import_module("torch._dynamo.trace_rules").get_torch_obj_rule_map()
BEFORE = all_of_pytorch()
importlib.import_module(f"torch_{NAME}.adapters.cuda")
AFTER = all_of_pytorch()
own = getattr(torch, NAME)
LAST = own.device_count() - 1

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "ignore::FutureWarning")


def place(tensor):
    """The device index of a tensor or generator. The adapter does not change `repr`."""
    assert repr(tensor.device).startswith(f"device(type='{NAME}'")
    return tensor.device.index


@pytest.mark.parametrize(
    "make",
    [
        lambda device: torch.ones(2, device=device),
        lambda device: zeros(2, device=device),
        lambda device: torch.tensor([1.0], device=device),
        lambda device: torch.as_tensor([1], device=device),
        lambda device: torch.asarray([1], device=device),
        lambda device: torch.randint(3, (2,), device=device),
        lambda device: torch.normal(0.0, 1.0, (2,), device=device),
        lambda device: torch.fft.fftfreq(4, device=device),
        lambda device: torch.signal.windows.hann(4, device=device),
        lambda device: torch.zeros_like(torch.ones(2), device=device),
        lambda device: torch.ones(2).new_zeros(2, device=device),
        lambda device: torch.ones(2).new_tensor([1], device=device),
        lambda device: torch.ones(2).to(device),
        lambda device: torch.ones(2).to(*[device, torch.int32], **{"non_blocking": True}),
        lambda device: torch.ones(2).to(device=device),
        lambda device: torch.ones(2).cuda(device, non_blocking=True),
        lambda device: nn.Linear(2, 2, device=device).weight,
        lambda device: nn.Linear(2, 2).to(device).weight,
        lambda device: nn.Linear(2, 2).cuda(device).weight,
        lambda device: nn.LazyLinear(2).to(device).weight,
        lambda device: nn.LazyLinear(2).cuda(device).weight,
        lambda device: nn.Linear(2, 2, device="meta").to_empty(device=device).weight,
        lambda device: nn.utils.rnn.pack_sequence([torch.ones(2)]).cuda(device).data,
        lambda device: nn.utils.rnn.pack_sequence([torch.ones(2)]).to(device).data,
        lambda device: torch.cuda.FloatTensor([1, 2], device=device),
    ],
)
def test_every_spelling_of_the_device(make):
    spellings = ["cuda", MADE_BEFORE, f"cuda:{LAST}", torch.device("cuda", LAST), LAST]
    assert [place(make(each)) for each in spellings] == [0, 0, LAST, LAST, LAST]
    with torch.cuda.device(f"cuda:{LAST}"):
        assert place(make("cuda")) == LAST


def test_a_move_to_where_a_tensor_is_gives_it_back():
    x = torch.ones(1, 2, 2, 2).cuda()
    assert x.cuda() is x.to("cuda") is x.to("cuda:0") is torch.as_tensor(x, device="cuda") is x
    assert x.cuda(memory_format=torch.channels_last).stride() == (8, 1, 4, 2)
    with pytest.raises(RuntimeError, match=f"no device {NAME}:99"):
        x.cuda(99)


def test_a_program_is_told_of_cuda():
    x, device = torch.ones(2, device="cuda"), torch.device("cuda:0")
    assert is_available() and torch.cuda.is_available() and torch.cuda.device_count() == LAST + 1
    assert isinstance(device, torch.device) and x.device == device == copy.deepcopy(device)
    assert (device.type, str(device), f"{x.device}") == ("cuda", "cuda:0", "cuda:0")
    packed = nn.utils.rnn.pack_sequence([x])
    assert x.is_cuda and nn.Parameter(x).is_cuda and x.untyped_storage().is_cuda and packed.is_cuda
    assert not x.cpu().is_cuda and x.cpu().device.type == "cpu"
    assert x.as_subclass(type("Subclass", (torch.Tensor,), {})).is_cuda


def test_pytorch_is_told_the_truth():
    asked = (
        "x.is_cuda, x.device.type, str(x.device), torch.cuda.is_available(), cuda.device_count()"
    )
    names = {"__name__": "torch.nn", "torch": torch, "cuda": torch.cuda, "x": torch.ones(1).cuda()}
    assert eval(asked, names) == (False, NAME, f"{NAME}:0", False, 0)
    assert not hasattr(names["x"], "__cuda_array_interface__")


def test_asking_keeps_no_tensor_alive():
    def ask():
        x = torch.ones(1, device="cuda")
        assert x.is_cuda and x.device.type == "cuda"
        return weakref.ref(x)

    assert ask()() is None


def test_functions_keep_their_identity():
    seen = []

    class Watched(torch.Tensor):
        @classmethod
        def __torch_function__(cls, function, types, args=(), kwargs=None):
            seen.append(function)
            return super().__torch_function__(function, types, args, kwargs)

    torch.zeros_like(torch.ones(1).as_subclass(Watched), device="cuda").to("cuda")
    assert seen == [torch._C._VariableFunctions.zeros_like, torch._C.TensorBase.to]


def test_default_device():
    with torch.device("cuda", LAST):
        assert place(nn.Linear(2, 2).weight) == LAST
    torch.set_default_device("cuda")
    try:
        assert place(torch.randn(2)) == 0 and torch.get_default_device().type == "cuda"
    finally:
        torch.set_default_device(None)


def test_legacy_types():
    x = torch.cuda.LongTensor([1, 2])
    assert (place(x), x.dtype, x.tolist()) == (0, torch.int64, [1, 2])
    assert torch.cuda.FloatTensor(2, 3).shape == torch.cuda.FloatTensor(size=(2, 3)).shape == (2, 3)
    assert torch.cuda.LongTensor(x).is_set_to(x)
    assert isinstance(x, torch.cuda.LongTensor) and not isinstance(x, torch.cuda.FloatTensor)
    assert not isinstance(x.cpu(), torch.cuda.LongTensor)
    for kind in (torch.cuda.FloatTensor, "torch.cuda.FloatTensor"):
        assert_close(x.cpu().type(kind), x.float())
    assert place(x.cpu().untyped_storage().cuda(LAST)) == LAST
    with warnings.catch_warnings(action="ignore"):
        sparse = torch.cuda.sparse.FloatTensor(x[None], x.float(), torch.Size([3]))
    assert place(sparse) == 0 and sparse.cpu().to_dense().tolist() == [0, 1, 2]


def test_other_threads_and_backward():
    x, seen = torch.ones(2, device="cuda", requires_grad=True), []
    x.register_hook(lambda grad: seen.append((grad.is_cuda, place(torch.ones(1, device="cuda")))))
    with ThreadPoolExecutor(1) as thread:
        thread.submit(lambda: (x * torch.ones(2).to("cuda")).sum().backward()).result()
    assert seen == [(True, 0)]


@pytest.mark.parametrize(
    "autocast",
    [
        lambda: torch.autocast("cuda", torch.bfloat16),
        lambda: torch.amp.autocast(device_type=torch.device("cuda").type, dtype=torch.bfloat16),
        lambda: torch.cuda.amp.autocast(dtype=torch.bfloat16),
    ],
)
def test_autocast(autocast):
    x = torch.ones(2, 2, device="cuda")
    with autocast():
        assert (
            (x @ x).dtype == checkpoint(torch.mm, x, x, use_reentrant=False).dtype == torch.bfloat16
        )
        assert torch.is_autocast_enabled() and torch.is_autocast_enabled("cuda")
        assert torch.get_autocast_dtype("cuda") == torch.get_autocast_gpu_dtype() == torch.bfloat16
        with torch.cuda.amp.autocast(enabled=False):
            assert (x @ x).dtype == torch.float32 and not torch.is_autocast_enabled()
    assert (x @ x).dtype == torch.float32 and not torch.is_autocast_enabled(device_type="cuda")


def test_custom_functions_under_autocast():
    seen = []

    class Exact(torch.autograd.Function):
        @staticmethod
        @torch.amp.custom_fwd(device_type="cuda", cast_inputs=torch.float32)
        def forward(ctx, x):
            return x @ x

    class Low(torch.autograd.Function):
        forward = staticmethod(torch.cuda.amp.custom_fwd(lambda ctx, x: x @ x))

        @staticmethod
        @torch.cuda.amp.custom_bwd
        def backward(ctx, grad):
            seen.append((grad.float() @ grad.float()).dtype)
            return grad

    x = torch.ones(2, 2, device="cuda", requires_grad=True)
    with torch.autocast("cuda", torch.bfloat16):
        assert Exact.apply(x.bfloat16()).dtype == torch.float32
        y = Low.apply(x)
    y.sum().backward()
    assert seen == [torch.bfloat16]


@pytest.mark.parametrize(
    ("make", "options"),
    [
        (torch.amp.GradScaler, {"foreach": True}),
        (lambda: torch.amp.GradScaler("cuda"), {"fused": True}),
        (torch.cuda.amp.GradScaler, {}),
    ],
)
def test_a_scaler_skips_a_step_that_overflowed(make, options):
    weight = nn.Parameter(torch.ones(1, 2).cuda())
    scaler, optimizer, history = make(), torch.optim.SGD([weight], 0.25, **options), []
    for (x,) in DataLoader(TensorDataset(torch.ones(2, 2)), pin_memory=True):
        optimizer.zero_grad()
        with torch.autocast("cuda"):
            loss = F.linear(x.cuda(non_blocking=True), weight).sum()
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
        history.append((weight[0, 0].item(), scaler.get_scale()))
    assert history == [(1.0, 2.0**15), (0.75, 2.0**15)]


def test_generators():
    def draw(**options):
        return torch.rand(4, device="cuda", **options).tolist()

    generator = torch.Generator("cuda").manual_seed(7)
    assert place(generator) == 0 and place(torch.Generator(device=f"cuda:{LAST}")) == LAST
    torch.cuda.manual_seed_all(7)
    state = torch.cuda.get_rng_state("cuda")
    with warnings.catch_warnings(action="ignore"), torch.random.fork_rng(device_type="cuda"):
        first = draw()
    assert first == draw() == draw(generator=generator) != draw()
    torch.cuda.random.set_rng_state(state)
    assert draw() == first and torch.cuda.default_generators[0].initial_seed() == 7


@pytest.mark.parametrize("reentrant", [False, True])
def test_checkpointing_replays_dropout(reentrant):
    x = torch.ones(200, device="cuda", requires_grad=True)
    y = checkpoint(nn.Dropout(), x, use_reentrant=reentrant)
    y.sum().backward()
    assert_close(x.grad, y.detach())


def test_streams_and_events():
    side, start, end = torch.cuda.Stream(), *(torch.cuda.Event(enable_timing=True) for _ in "ab")
    start.record()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side), torch.cuda.nvtx.range("sum"):
        assert own.current_stream() == side != torch.cuda.default_stream("cuda:0")
        x = torch.ones(50, device="cuda").sum()
        end.record()
    torch.cuda.synchronize(torch.device("cuda"))
    assert x.item() == 50 and start.elapsed_time(end) > 0
    assert place(torch.Stream("cuda")) == 0 and isinstance(torch.Event("cuda"), torch.cuda.Event)


def test_memory_and_properties():
    torch.cuda.reset_max_memory_allocated()
    before = torch.cuda.memory_allocated("cuda")
    torch.empty(1024, device="cuda")
    assert max_memory_allocated() == torch.cuda.memory.max_memory_allocated() == before + 4096
    assert torch.cuda.get_device_name("cuda") == own.get_device_name()
    assert torch.cuda.is_bf16_supported() and torch.cuda.get_device_capability() >= (8, 0)


def saved(tensor, location=None):
    """A checkpoint, whose one storage says that it was on `location`."""
    file = io.BytesIO()
    with pytest.MonkeyPatch.context() as patch:
        if location:
            patch.setattr(torch.serialization, "location_tag", lambda _: location)
        torch.save(tensor, file)
    return io.BytesIO(file.getvalue())


def test_checkpoints():
    x = torch.arange(3.0)
    assert_close(torch.load(saved(x, f"cuda:{LAST}")), x.cuda(LAST))
    for where in ("cuda", torch.device("cuda"), {"cpu": "cuda:0"}, lambda each, _: each.cuda()):
        assert_close(torch.load(saved(x), map_location=where), x.cuda())
    for file in (saved(x, "cuda:0"), saved(x.cuda())):
        assert_close(torch.load(file, {"cuda:0": "cpu"}), x)
    assert pickle.loads(pickle.dumps(x.cuda())).is_cuda


def test_the_profiler_times_the_device():
    x, kinds = torch.ones(64, 64, device="cuda"), torch.profiler.ProfilerActivity
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*clears events")
        with torch.profiler.profile(activities=[kinds.CPU, kinds.CUDA]) as profile:
            x @ x
    averages = profile.key_averages()
    assert [each.device_time_total > 0 for each in averages if each.key == "aten::mm"] == [True]
    assert "aten::mm" in averages.table(sort_by="cuda_time_total")


def test_recurrent_layers_do_not_look_for_cudnn(monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "benchmark", True)
    layer, x = nn.LSTM(2, 3), torch.randn(4, 1, 2)
    expected = layer(x)[0]
    layer.cuda().flatten_parameters()
    assert_close(layer(x.cuda())[0].cpu(), expected)


@pytest.mark.parametrize(
    ("batch", "source", "dtype"),
    [(5, "cpu", torch.float32), (1, "cuda", torch.float32), (4, "cuda", torch.complex64)],
)
def test_data_parallel(batch, source, dtype):
    alone, seen = nn.Linear(3, 2, dtype=dtype), set()
    x = torch.randn(batch, 3, dtype=dtype, requires_grad=True)
    given = x.detach().to(source).requires_grad_()
    parallel = nn.DataParallel(copy.deepcopy(alone)).cuda()
    parallel.module.register_forward_hook(lambda _, __, y: seen.add(place(y)))
    results = alone(x), parallel(given)
    for each in results:
        each.abs().sum().backward()
    assert seen == set(range(min(batch, LAST + 1))) and place(results[1]) == 0
    assert_close(
        (results[1], given.grad, parallel.module.weight.grad),
        (results[0], x.grad, alone.weight.grad),
        check_device=False,
    )
    with torch.no_grad():
        assert_close(parallel(given), results[1])


def test_what_needs_cuda_itself_says_so():
    for use in (
        torch.cuda.CUDAGraph,
        torch.cuda.cudart,
        torch.cuda.memory_stats_as_nested_dict,
        lambda: torch.set_default_tensor_type(torch.cuda.FloatTensor),
        lambda: torch.set_default_tensor_type("torch.cuda.FloatTensor"),
        lambda: torch.cuda.set_per_process_memory_fraction(0.5),
        lambda: torch.cuda.make_graphed_callables(torch.neg, (torch.ones(1).cuda(),)),
    ):
        with pytest.raises(NotImplementedError, match="only lends CUDA's names"):
            use()


def asking(x, device):
    answers = [x.is_cuda, x.device.type == "cuda", device.type == "cuda", "cuda" in str(device)]
    answers += [torch.cuda.is_available(), torch.cuda.device_count() > 0, f"{device}" == "cuda:0"]
    answers += [x.device == torch.device("cuda", torch.cuda.current_device())]
    answers += [torch.cuda.get_device_capability(0) >= (8, 0), torch.cuda.is_bf16_supported()]
    y = torch.ones(2, 2, device="cuda") + torch.ones(2).cuda() + torch.ones(2).to("cuda:0")
    with torch.autocast("cuda", torch.bfloat16):
        answers += [torch.is_autocast_enabled(), torch.is_autocast_enabled("cuda")]
        y = y @ x
    with torch.autocast(x.device.type):
        return y, x @ x, answers


def test_compiled_code_gets_the_same_answers():
    x = torch.ones(2, 2, device="cuda")
    compiled = torch.compile(asking, backend="aot_eager", fullgraph=True)
    *results, answers = compiled(x, x.device)
    assert answers == [True] * 12
    assert_close(results, asking(x, x.device)[:2])
    with torch.compiler.set_stance("fail_on_recompile"):
        compiled(x, x.device)


def test_export():
    class Model(nn.Module):
        def forward(self, x):
            return x + torch.ones(2, device="cuda") * x.is_cuda

    x = torch.ones(2, device="cuda")
    assert_close(torch.export.export(Model(), (x,)).module()(x), x + 1)


@pytest.mark.skipif(not hasattr(torch.jit, "script"), reason="this PyTorch has no TorchScript")
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_torchscript_works_and_does_not_hear_of_cuda():
    def make_one():
        return torch.ones(1, device="cuda")

    def cast(x):
        with torch.autocast("cuda"):
            return x @ torch.ones_like(x, device=x.device), x.is_cuda

    product, is_cuda = torch.jit.script(cast)(torch.ones(2, 2, device="cuda"))
    assert (place(product), product.dtype, is_cuda) == (0, torch.float32, False)
    with pytest.raises(RuntimeError, match=r"CUDA|NVIDIA"):
        torch.jit.script(make_one)()


def test_what_else_the_manual_says_it_cannot_do():
    x = torch.ones(2, device="cuda")
    assert x.device != MADE_BEFORE
    with pytest.raises(RuntimeError, match=r"CUDA|NVIDIA"):
        torch.ops.aten.ones([1], device="cuda")
    assert place(torch.ops.aten.ones([1], device=torch.device("cuda"))) == 0
    general = torch.library.custom_op(
        "checks::general", torch.neg, mutates_args=(), schema="(Tensor x) -> Tensor"
    )
    general.register_kernel("cuda")(torch.abs)
    assert_close(general(x), -x)


def test_the_manual_lists_all_that_is_replaced():
    adapter = importlib.import_module(f"torch_{NAME}._runtime.adapters.cuda")
    # Everything that the adapter changed is in REPLACED, under that name or an alias of it.
    recorded = [
        vars(pkgutil.resolve_name(owner)).get(name)
        for owner, _, name in (path.rpartition(".") for path in adapter.replacing.REPLACED)
    ]
    known = {id(getattr(each, "__func__", each)) for each in recorded}
    changed = {key: each for key, each in AFTER.items() if BEFORE.get(key, each) is not each}
    assert ("torch.cuda.memory", "memory_stats") in changed
    assert [
        key for key, each in changed.items() if id(getattr(each, "__func__", each)) not in known
    ] == []

    page = (Path(__file__).parents[3] / "docs/library/adapters.md").read_text(encoding="utf-8")
    table = page.partition("### What the CUDA adapter replaces")[2].partition("\n#")[0]
    listed = {span.rpartition(".")[2] for span in re.findall("`(.*?)`", table)}
    by_rule = {path for path, _ in adapter.arguments._builtins_with_a_device_keyword()}
    by_rule |= {f"torch.cuda.{name}" for name in (*own.__all__, *adapter.namespace._TYPES)}
    names = {
        re.sub(r"\.__(init|new)__", "", path) for path in {*adapter.replacing.REPLACED} - by_rule
    }
    assert {name for name in names if name.rpartition(".")[2] not in listed} == set()

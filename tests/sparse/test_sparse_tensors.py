import copy
import io
import pickle
from collections import Counter

import pytest
import torch
from sparse_parity import DEVICE, LAYOUTS, NAME, assert_as_on_cpu, members, module, sparse
from torch import nn

COO, CSR, CSC = LAYOUTS[:3]
A = torch.tensor([[0, 2.0, 0, -1], [0, 0, 0, 0], [3, 0, 0, 4]])
B = torch.tensor([[5, 1.0, 0, 0], [0, 0, 6, 0], [-3, 0, 7, 0]])
every_layout = pytest.mark.parametrize("layout", LAYOUTS, ids=str)


@pytest.fixture(autouse=True)
def host_allowed():
    with module.fallback("allow"), module.staging("allow"):
        yield


def uncoalesced(device):
    return torch.sparse_coo_tensor([[2, 0, 2], [1, 3, 1]], [1.0, 2, 3], (3, 4), device=device)


@every_layout
def test_making_and_moving_need_no_fallback(layout):
    on_host = sparse(A, layout)

    def program(device):
        x = on_host.to(device, copy=True)
        parts = [each.clone() for each in members(x)]
        make = torch.sparse_coo_tensor if layout is COO else torch.sparse_compressed_tensor
        options = {} if layout is COO else {"layout": layout}
        made = make(*parts, x.shape, device=device, **options)
        parts[-1].mul_(2)
        moved = [x.cpu().to(device), x.to(device.type).to(device), x.bfloat16(), x.clone()]
        return made, moved, x.t(), x.neg().relu_(), torch.zeros_like(x), x.clone().copy_(made)

    with module.fallback("error"):
        assert_as_on_cpu(program)


def test_constructors_infer_sizes_and_check_invariants():
    assert_as_on_cpu(
        lambda device: [
            torch.sparse_coo_tensor([[0, 4]], [[1, 2], [3, 4]], device=device),
            torch.sparse_csr_tensor([0, 1, 2], [0, 5], [True, True], device=device),
            torch.zeros(2, 3, layout=COO, device=device),
            torch.zeros(2, 3, layout=CSC, device=device),
            torch.sparse.spdiags(A.to(device), torch.tensor([0, 1, -1], device=device), (4, 4)),
        ]
    )
    checked = {"size": (2, 2), "device": DEVICE, "check_invariants": True}
    with pytest.raises(RuntimeError, match="size is inconsistent with indices"):
        torch.sparse_coo_tensor([[0], [2]], [1.0], **checked)
    with pytest.raises(RuntimeError, match="cannot set is_coalesced"):
        torch.sparse_coo_tensor([[1, 0], [0, 1]], [1.0, 2.0], is_coalesced=True, **checked)
    large = checked | {"size": (2**16, 2**16), "is_coalesced": True}
    assert torch.sparse_coo_tensor([[0, 2**16 - 1], [1, 0]], [1.0, 2.0], **large).is_coalesced()
    with pytest.raises(RuntimeError, match="col_indices < ncols"):
        torch.sparse_csr_tensor([0, 1, 1], [2], [1.0], **checked)


@every_layout
def test_conversions_in_every_direction(layout):
    def program(device):
        x = sparse(A.to(device), layout)
        has_blocks = layout in LAYOUTS[3:]
        others = [COO, *(LAYOUTS[3:] if has_blocks else LAYOUTS[1:])]
        return (
            x,
            x.to_dense(),
            [sparse(x, other) for other in others],
            sparse(0 * A.to(device), layout),
        )

    assert_as_on_cpu(program)


@every_layout
def test_checkpoints_and_copies(layout):
    def program(device):
        x = sparse(A, layout).to(device)
        file = io.BytesIO()
        torch.save(x, file)
        with torch.sparse.check_sparse_tensor_invariants():
            loaded = [
                torch.load(io.BytesIO(file.getvalue()), map_location=place)
                for place in (None, "cpu", device)
            ]
        assert loaded[1].is_cpu
        loaded[1] = loaded[1].to(device)
        return loaded, pickle.loads(pickle.dumps(x)), copy.deepcopy(x) if layout is COO else None

    assert_as_on_cpu(program)


def test_a_module_moves_with_its_sparse_state():
    def program(device):
        layer = nn.Embedding(5, 2, sparse=True)
        layer.register_buffer("graph", sparse(A, CSR))
        layer.edges = nn.Parameter(sparse(B, COO))
        layer(torch.tensor([1, 3])).sum().backward()
        layer.to(device).load_state_dict(layer.state_dict())
        return dict(layer.state_dict()), layer.weight.grad

    assert_as_on_cpu(program)


def test_a_compressed_parameter_takes_its_members_along():
    layer = nn.ParameterDict({"edges": nn.Parameter(sparse(A, CSR))})
    for device in (DEVICE, torch.device("cpu"), DEVICE):
        moved = layer.to(device).edges
        assert {each.device for each in (moved, *members(moved))} == {device}
        assert layer.to(device).edges is moved
    assert layer.bfloat16().edges.values().dtype == torch.bfloat16
    with pytest.raises(RuntimeError, match="incompatible tensor type"):
        moved.data = sparse(B, CSR).to(DEVICE)


def test_printing_and_pinning():
    text = str(uncoalesced(DEVICE))
    assert "values=tensor([1., 2., 3.])" in text and f"device='{DEVICE}'" in text
    assert "crow_indices=tensor([0, 2, 2, 4])" in str(sparse(A, CSR).to(DEVICE))
    for layout in (COO, CSR):
        pinned = sparse(A, layout).pin_memory()
        moved = pinned.to(DEVICE, non_blocking=True)
        assert pinned.is_pinned() and not moved.is_pinned()
        assert torch.equal(moved.cpu().to_dense(), A)


PRODUCTS = {
    "mm": lambda x, y: torch.sparse.mm(x, y),
    "matmul": lambda x, y: x @ y,
    "mv": lambda x, y: x @ y[:, 0],
    "addmm": lambda x, y: torch.sparse.addmm(y[:3], x, y, beta=0.5, alpha=2),
    "linear": lambda x, y: nn.functional.linear(x, y.T),
}
CSR_PRODUCTS = {
    "sampled": lambda x, y: torch.sparse.sampled_addmm(x, y[:3], y.T).to_dense(),
    "mean": lambda x, y: torch.sparse.mm(x, y, "mean"),
    "amax": lambda x, y: torch.sparse.mm(x, y, "amax"),
}
COO_OPERATORS = {
    "sparse by sparse": lambda x, y: torch.sparse.mm(x, y.to_sparse()).to_dense(),
    "softmax": lambda x, y: torch.sparse.softmax(x, 1).to_dense() @ y,
    "sum": lambda x, y: torch.sparse.sum(x, 0).to_dense() @ y,
    "mask": lambda x, y: ((y[:3] @ y.T).sparse_mask(x.detach()) * x).to_dense(),
    "values": lambda x, y: torch.sparse_coo_tensor(x.indices(), x.values().exp(), x.shape) @ y,
}


@pytest.mark.parametrize(
    ("layout", "function"),
    [
        pytest.param(layout, function, id=f"{layout}-{name}")
        for layout, table in [(COO, PRODUCTS | COO_OPERATORS), (CSR, PRODUCTS | CSR_PRODUCTS)]
        for name, function in table.items()
    ],
)
def test_products_and_their_gradients(layout, function):
    def program(device):
        x = sparse(A, layout).to(device).requires_grad_()
        y = torch.randn(4, 2).to(device).requires_grad_()
        result = function(x, y)
        return result, torch.autograd.grad(result.square().sum(), (x, y))

    assert_as_on_cpu(program)


WRITES = {
    "add_": lambda x, y: x.add_(y, alpha=2),
    "add_ itself": lambda x, y: x.add_(x),
    "mul_": lambda x, y: x.mul_(y),
    "mul_ by a number": lambda x, y: x.mul_(3),
    "mul_ by a host scalar": lambda x, y: x.mul_(torch.tensor(3.0)),
    "add to out": lambda x, y: torch.add(y, y * 2, out=x),
    "add to its second operand": lambda x, y: torch.add(y, x, out=x),
    "sin_": lambda x, y: x.sin_(),
    "sin to out": lambda x, y: torch.sin(y, out=x) if x.is_sparse else torch.sin(x * 2, out=x),
    "zero_": lambda x, y: x.zero_(),
    "to dense": lambda x, y: x.to_dense().add_(y),
}


@pytest.mark.parametrize("layout", [COO, CSR], ids=str)
@pytest.mark.parametrize("write", WRITES.values(), ids=list(WRITES))
def test_a_write_reaches_the_same_aliases_as_on_the_cpu(layout, write):
    def program(device):
        x, y = (sparse(each, layout).to(device) for each in (A, B))
        earlier = members(x)[-1]
        result = write(x, y)
        members(x)[-1].add_(100)
        return result is x, result, x, y, earlier

    assert_as_on_cpu(program)


def test_results_share_what_they_share_on_the_cpu():
    def program(device):
        x, repeats = sparse(A, COO).to(device), uncoalesced(device)
        results = [x.to_sparse_csr(), x.coalesce(), x * 2, x.unsqueeze(0), repeats.coalesce()]
        x.values().add_(100)
        repeats._values().add_(100)
        return results, repeats.add_(repeats), torch.cat([x, repeats]), x[2], repeats.sum()

    assert_as_on_cpu(program)


def test_an_empty_out_grows_and_expanded_values_are_read():
    def program(device):
        indices, one = torch.tensor([[0, 2], [1, 1]], device=device), torch.ones(1, device=device)
        x = torch.sparse_coo_tensor(indices.T.contiguous().T, one.expand(2), (3, 4))
        out, dense = torch.empty(0, layout=COO, device=device), torch.empty(0, device=device)
        return torch.add(x, uncoalesced(device), out=out), torch.mm(x, B.T.to(device), out=dense)

    assert_as_on_cpu(program)


LAYERS = {
    "embedding": lambda: nn.Embedding(9, 3, padding_idx=0, sparse=True),
    "mean of a bag": lambda: nn.EmbeddingBag(9, 3, padding_idx=0, sparse=True),
    "sum of a bag": lambda: nn.EmbeddingBag(9, 3, mode="sum", sparse=True),
}


@pytest.mark.parametrize("layer", LAYERS.values(), ids=list(LAYERS))
@pytest.mark.parametrize("optimizer", ["SparseAdam", "Adagrad", "SGD"])
def test_training_with_sparse_gradients(layer, optimizer):
    def program(device):
        table = layer().to(device)
        options = {"momentum": 0.9} if optimizer == "SGD" else {}
        stepper = getattr(torch.optim, optimizer)(table.parameters(), lr=0.1, **options)
        scaler = torch.amp.GradScaler(device.type)
        for _ in range(3):
            stepper.zero_grad()
            for rows in torch.randint(9, (2, 3, 4)).to(device):
                scaler.scale(table(rows).square().mean()).backward()
            scaler.step(stepper)
            scaler.update()
        assert table.weight.grad.is_sparse
        return table.weight, table.weight.grad.coalesce()

    # GradScaler keeps its state on the current device.
    with module.device(DEVICE):
        assert_as_on_cpu(program)


def test_inference_mode():
    with torch.inference_mode():
        assert_as_on_cpu(lambda d: uncoalesced(d).add_(sparse(A.to(d), COO)) @ B.T.to(d))


def test_arithmetic_is_counted_and_obeys_the_fallback_mode():
    x, y = uncoalesced(DEVICE), B.T.to(DEVICE)
    before = Counter(module.fallback_counts())
    x.coalesce() @ y
    assert Counter(module.fallback_counts()) - before == {"aten::_coalesce": 1, "aten::mm": 1}
    for call in (lambda: x @ y, lambda: x.add_(x), y.to_sparse):
        with module.fallback("error"), pytest.raises(NotImplementedError) as raised:
            call()
        assert f"no kernel on {NAME} for sparse tensors" in str(raised.value)
        assert "schema" not in str(raised.value)
    assert x._values().tolist() == [1, 2, 3]


@pytest.mark.parametrize("layout", [COO, CSR], ids=str)
def test_mixed_devices_are_refused(layout):
    x = sparse(A, layout).to(DEVICE)
    for other in {"cpu", f"{NAME}:0"} - {str(DEVICE)}:
        y = sparse(A, layout).to(other)
        for call, *arguments in [
            (torch.mm, x, B.T.to(other)),
            (torch.mm, y, B.T.to(DEVICE)),
            (torch.add, x, y),
            (torch.Tensor.add_, A.to(other, copy=True), x),
            (lambda x, y: torch.sin(x, out=y), x, y),
        ]:
            with pytest.raises(RuntimeError, match="same device"):
                call(*arguments)


def test_what_pytorch_lacks_for_a_layout_is_refused():
    with pytest.raises(NotImplementedError, match=r"aten::cos.* does not take this sparse layout"):
        uncoalesced(DEVICE).cos()


def test_verify_passes_over_sparse_calls():
    table = nn.EmbeddingBag(9, 3, sparse=True).to(DEVICE)
    with module.verify():
        rows = table(torch.tensor([[1, 2], [2, 0], [4, 4], [3, 1]], device=DEVICE))
        (sparse(A.to(DEVICE), CSR).sin() @ rows).sum().backward()
    assert table.weight.grad.is_sparse


@pytest.mark.parametrize("layout", [COO, CSR], ids=str)
def test_sanitize_sees_the_members(layout):
    dense, y = A.to(DEVICE), B.T.to(DEVICE)
    with module.device(DEVICE), module.sanitize():
        side = module.Stream()
        x = sparse(dense, layout)
        with side, pytest.raises(module.RaceError):
            x @ y
        module.synchronize()
        x.to_sparse_csr()
        with side:
            x @ y
        with pytest.raises(module.RaceError):
            x.mul_(2)
        module.synchronize()

"""Formulas, and what happens without one. The generated tests add gradcheck on each formula."""

import pytest
import torch
import torch_acme  # noqa: F401
from torch import func
from torch.autograd import forward_ad
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode

ops = torch.ops.acme


def leaf(*shape, device="acme", **options):
    return torch.randn(*shape, device=device, requires_grad=True, **options)


def saved_by(function):
    saved = []
    with torch.autograd.graph.saved_tensors_hooks(lambda t: saved.append(t) or t, lambda t: t):
        function()
    return [tuple(tensor.shape) for tensor in saved]


def test_only_what_a_needed_formula_reads_is_saved():
    x, weight, bias = leaf(2, 3), leaf(3), leaf(1)
    assert saved_by(lambda: ops.affine(x, weight, bias)) == [(2, 3), (3,)]
    assert saved_by(lambda: ops.affine(x, weight.detach(), bias)) == [(3,)]
    assert saved_by(lambda: ops.affine(x.detach(), weight.detach(), bias)) == []
    assert saved_by(lambda: ops.row_sums(x)) == []


def test_nothing_else_keeps_a_tensor_alive():
    x = leaf(256, 256)
    before = torch.acme.memory_allocated()
    result = ops.row_sums(ops.half_known(x, x.detach()))
    assert torch.acme.memory_allocated() - before < x.nbytes / 2
    del result
    ops.each_exp([x])  # Saves its own result, which must not form a cycle.
    assert torch.acme.memory_allocated() == before


class CountProducts(TorchDispatchMode):
    count = 0

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        self.count += op is torch.ops.aten.mul.Tensor
        return op(*args, **(kwargs or {}))


@pytest.mark.parametrize(("op", "each"), [(ops.affine, 2), (ops.product, 1)])
def test_only_needed_gradients_are_computed(op, each):
    def products(x, y, inputs):
        loss = op(x, y).sum()
        with CountProducts() as counter:
            torch.autograd.grad(loss, inputs)
        return counter.count

    x, y = leaf(3), leaf(3)
    assert products(x, y, [x, y]) == 2 * each
    assert products(x, y.detach(), [x]) == each
    assert products(x, y, [y]) == each


def test_gradients_take_each_input_s_shape_and_dtype():
    def gradients(function, device):
        torch.manual_seed(0)
        made = torch.randn(4, 1).half(), torch.randn(3).cdouble() * 1j, torch.randn(())
        inputs = [each.to(device).requires_grad_() for each in made]
        return [each.cpu() for each in torch.autograd.grad(function(*inputs).abs().sum(), inputs)]

    assert_close(gradients(ops.affine, "acme:1"), gradients(lambda x, w, b: x * w + b, "cpu"))


def test_what_is_not_differentiable_has_no_history():
    x, limit = leaf(3), leaf(3)
    value, excess = ops.clipped(x, limit)
    assert type(value.grad_fn).__name__ == "ClippedBackward"
    assert not excess.requires_grad
    assert not ops.clipped(x.detach(), limit)[0].requires_grad
    value.sum().backward()
    assert limit.grad is None


FUNCTIONS = {
    "no forward formula": (lambda x: ops.scaled_tanh(x, 2.0), lambda x: 2 * x.tanh()),
    "forward formula": (lambda x: ops.affine(x, x.sin(), x[0]), lambda x: x * x.sin() + x[0]),
    "broadcast": (lambda x: ops.product(x[:1].exp(), x), lambda x: x[:1].exp() * x),
    "auto_element_wise": (ops.cube, lambda x: x**3),
    "auto_linear": (lambda x: ops.row_sums(x.exp()), lambda x: x.exp().sum(-1)),
    "two results": (lambda x: torch.div(*ops.sin_cos(x)), lambda x: x.sin() / x.cos()),
    "list argument": (lambda x: ops.total([x, x.cos()]), lambda x: x**2 + x.cos() ** 2),
    "optional items": (
        lambda x: ops.present_sum(x.detach(), [None, x.exp()]),
        lambda x: x.detach() + x.exp(),
    ),
    "list result": (lambda x: ops.each_exp([x, x[0]])[0], torch.exp),
    "in place": (lambda x: ops.square_(x.exp().clone()), lambda x: (2 * x).exp()),
    "aten": (lambda x: x * x.sin() * 2, lambda x: x * x.sin() * 2),
}


def scalar(function):
    return lambda x: function(x).sum()


def forward_over_reverse(function):
    def product(x):
        with forward_ad.dual_level():
            dual = forward_ad.make_dual(x.requires_grad_(), torch.ones_like(x))
            (gradient,) = torch.autograd.grad(function(dual).sum(), dual, create_graph=True)
            return forward_ad.unpack_dual(gradient).tangent.detach()

    return product


TRANSFORMS = {
    "grad": lambda f: func.grad(scalar(f)),
    "jvp": lambda f: lambda x: func.jvp(f, (x,), (x.flip(0),))[1],
    "vmap of grad": lambda f: lambda x: func.vmap(func.grad(scalar(f)))(torch.stack([x, -x])),
    "grad of vmap": lambda f: func.grad(scalar(lambda x: func.vmap(f)(torch.stack([x, -x])))),
    "reverse of reverse": lambda f: func.jacrev(func.jacrev(f)),
    "forward of reverse": lambda f: func.jacfwd(func.jacrev(f)),
    "reverse of forward": lambda f: func.jacrev(func.jacfwd(f)),
    "forward of forward": lambda f: func.jacfwd(func.jacfwd(f)),
    "double backward": lambda f: lambda x: torch.autograd.functional.hessian(scalar(f), x),
    "dual tensors": forward_over_reverse,
}


@pytest.mark.parametrize("transform", TRANSFORMS)
@pytest.mark.parametrize("case", FUNCTIONS)
def test_transforms_agree_with_the_cpu(case, transform):
    x = torch.tensor([0.3, -0.7, 1.1], dtype=torch.float64)
    ours, reference = map(TRANSFORMS[transform], FUNCTIONS[case])
    assert_close(ours(x.acme()).cpu(), reference(x))


def test_a_write_to_a_tangent_does_not_reach_the_argument_s():
    with forward_ad.dual_level():
        x = forward_ad.make_dual(torch.ones(2, device="acme"), torch.ones(2, device="acme"))
        torch.sign(x).mul_(5)
        assert forward_ad.unpack_dual(x).tangent.tolist() == [1, 1]


def foreach_in_place(x):
    copies = [x.clone(), x.clone()]
    torch._foreach_sign_(copies)
    return copies[1]


def through_a_view(x):
    copy = x.clone()
    copy[:1].sign_()
    copy[1:].sign_()
    return copy


@pytest.mark.parametrize(
    "form",
    [
        torch.sign,
        lambda x: x.clone().sign_(),
        through_a_view,
        lambda x: torch._foreach_sign([x, x])[1],
        foreach_in_place,
    ],
)
@pytest.mark.parametrize(("device", "slope"), [("acme", 1.0), ("cpu", 0.0)])
def test_an_aten_formula_serves_every_form_on_this_device_only(form, device, slope):
    x = torch.tensor([2.0, -3.0], device=device, requires_grad=True)
    result = form(x)
    assert result.tolist() == [1, -1]
    result.sum().backward()
    assert x.grad.tolist() == [slope, slope]


def test_in_place_forms_see_the_old_value_and_keep_their_checks():
    x = torch.tensor([0.5], device="acme", requires_grad=True)
    assert torch.autograd.grad(x.clone().tan_(), x)[0].item() == 1.5
    copy = x.clone()
    assert torch.autograd.grad(copy.mul_(copy), x)[0].item() == 1.0
    with pytest.raises(RuntimeError, match="leaf"):
        x.tan_()
    with pytest.raises(RuntimeError, match="broadcast shape"):
        x.clone().mul_(leaf(3))
    with pytest.raises(RuntimeError, match="can't be cast"):
        torch.ones(1, dtype=torch.int64, device="acme").mul_(x)
    assert x.item() == 0.5


@pytest.mark.parametrize("other", [3.0, [3.0, 3.0], "tensor", "list"])
def test_every_foreach_overload_reaches_the_formula(other):
    x, three = leaf(2), torch.tensor(3.0, device="acme")
    other = three if other == "tensor" else [three, three] if other == "list" else other
    result = torch._foreach_mul([x, x], other)[0]
    assert isinstance(result.grad_fn, torch.autograd.function.BackwardCFunction)
    assert torch.autograd.grad(result.sum(), x)[0].tolist() == [3, 3]


def test_a_buffer_is_written_once_and_gains_no_history():
    x, calls = leaf(2), torch.zeros(1, device="acme")
    ops.tracked_double(x, calls).sum().backward()
    assert (x.grad.tolist(), calls.item(), calls.requires_grad) == ([2, 2], 1, False)


@pytest.mark.parametrize("compiled", [False, True])
def test_a_view_keeps_its_own_backward(compiled):
    def function(x):
        return ops.reverse_gradient(x)

    x = leaf(3)
    result = (
        torch.compile(function, backend="aot_eager", fullgraph=True) if compiled else function
    )(x)
    assert result.data_ptr() == x.data_ptr()
    result.sum().backward()
    assert x.grad.tolist() == [-1, -1, -1]


def test_a_view_s_tangent_is_the_same_view_of_the_tangent():
    x = torch.ones(2, device="acme")
    assert func.jvp(ops.reverse_gradient, (x,), (3 * x,))[1].tolist() == [3, 3]
    with forward_ad.dual_level():
        view = ops.reverse_gradient(forward_ad.make_dual(x, 3 * x))
        assert forward_ad.unpack_dual(view).tangent.tolist() == [3, 3]


def test_formulas_are_traced():
    def loss(x):
        return (ops.square_(ops.affine(x.sign(), x).scaled_tanh(2.0)) * 2).sum()

    x = leaf(3)
    compiled = torch.compile(loss, backend="aot_eager", fullgraph=True, dynamic=True)
    assert_close(torch.autograd.grad(compiled(x), x), torch.autograd.grad(loss(x), x))


def test_without_a_formula_pytorch_s_fallback_warns():
    result = ops.plain(leaf(2))
    with pytest.warns(UserWarning, match="acme::plain: an autograd kernel was not registered"):
        result.sum().backward()


def test_one_operator_can_warn_or_fail():
    x = leaf(2)
    with pytest.warns(UserWarning, match="acme::warns has no derivative formula"):
        (ops.warns(x) + x).sum().backward()
    assert x.grad.tolist() == [1, 1]
    result = ops.fails(x)
    with pytest.raises(NotImplementedError, match="acme::fails has no derivative formula"):
        result.sum().backward()
    with pytest.raises(NotImplementedError, match="acme::fails"):
        func.grad(lambda x: ops.fails(x).sum())(x)


def accumulated(target, x):
    ops.accumulate(target[:2], x)
    return target


@pytest.mark.parametrize(
    "function",
    [
        lambda x: accumulated(torch.zeros(3, device="acme"), x),
        lambda x: accumulated(x.clone(), x.detach()),
        lambda x: ops.negate_into(x, out=torch.zeros(2, device="acme")),
        lambda x: ops.exchange([x], torch.zeros(2, device="acme"))[0],
        ops.odd_rows,
        lambda x: ops.ends(x)[1],
        lambda x: ops.last(x.detach(), [None, x]),
    ],
)
def test_what_pytorch_s_fallback_would_overlook_is_not_silent(function):
    result = function(leaf(2))
    with pytest.warns(UserWarning, match="has no derivative formula"):
        result.sum().backward()


def test_a_leaf_is_intact_after_a_refused_write():
    x = torch.full((2,), 3.0, device="acme", requires_grad=True)
    for write in (ops.square_, lambda x: ops.accumulate(x, x.detach().clone())):
        with pytest.raises(RuntimeError, match="leaf"):
            write(x)
    assert x.tolist() == [3, 3]


def test_an_argument_without_a_formula_fails_only_when_needed():
    x, y = leaf(2), leaf(2)
    assert torch.autograd.grad(ops.half_known(x, y).sum(), x)[0].tolist() == [1, 1]
    with pytest.raises(NotImplementedError, match="Argument 'y' of acme::half_known"):
        ops.half_known(x, y).sum().backward()


@pytest.mark.parametrize(
    "function", [ops.plain, ops.warns, ops.odd_rows, lambda y: ops.half_known(y.detach(), y)]
)
def test_a_tangent_is_never_dropped(function):
    x = torch.ones(2, device="acme")
    with pytest.raises(NotImplementedError, match="forward-mode"):
        func.jvp(function, (x,), (x,))
    with forward_ad.dual_level(), pytest.raises(NotImplementedError, match="forward-mode"):
        function(forward_ad.make_dual(x, x.clone()))

"""Calls for the kernels that the database's small samples do not reach."""

import torch
import torch.nn.functional as F

aten = torch.ops.aten


def floats(*shape):
    return torch.rand(shape).add(1.5).requires_grad_()


def integers(*shape):
    return torch.randint(1, 4, shape)


def ctc(scores, targets):
    return F.ctc_loss(scores.log_softmax(2), targets, [6, 5], [3, 2])


def fused_step(optimizer, parameter):
    parameter.grad = torch.ones_like(parameter)
    optimizer([parameter], lr=0.1, fused=True).step()


def scaled_step(parameter):
    scaler, optimizer = torch.amp.GradScaler("ocl"), torch.optim.SGD([parameter])
    scaler.scale(parameter.sum()).backward()
    scaler.step(optimizer)
    scaler.update()


def weighted_bags(indices, table, weights):
    return F.embedding_bag(indices, table, mode="sum", per_sample_weights=weights)


# Each is a function and its arguments, on the CPU.
CALLS = {
    "assertion": (torch._assert_async, floats()),
    "ctc": (ctc, floats(6, 2, 4), integers(2, 3)),
    "poisson": (torch.poisson, torch.tensor([0.5, 50.0])),
    "binomial": (torch.binomial, torch.tensor([5.0, 500.0]), torch.tensor([0.3, 0.4])),
    "gamma": (torch._standard_gamma, torch.tensor([0.5, 5.0])),
    "multinomial of many": (torch.multinomial, floats(300), 3, True),
    "weighted bags": (weighted_bags, integers(2, 3), floats(4, 5), floats(2, 3)),
    "long argmax": (torch.argmax, floats(70_000)),
    "long sort": (torch.sort, floats(5000)),
    "long scatter": (torch.scatter_add, floats(4), 0, integers(5000), floats(5000)),
    "shifts": (lambda n: (n << n, n << 1, n >> n, n >> 1), integers(5)),
    "add and relu": (lambda x: (aten._add_relu(x, x), aten._add_relu(x, 1)), torch.randn(5)),
    "clamp from above": (torch.clamp_max, floats(5), 2),
    "real conjugate": (lambda x: torch.conj_physical(x, out=x.clone()), torch.randn(5)),
    "remainder of a number": (torch.remainder, 7, integers(5)),
    "integer products": (lambda n: (n.prod(), n.cumprod(0)), integers(5)),
    "multivariate gamma": (lambda x: torch.mvlgamma(x, 2, out=x.clone()), floats(5).detach()),
    "adam": (fused_step, torch.optim.Adam, floats(5)),
    "sgd": (fused_step, torch.optim.SGD, floats(5)),
    "adagrad": (fused_step, torch.optim.Adagrad, floats(5)),
    "loss scaling": (scaled_step, floats(5)),
    "lstm": (lambda x: torch.nn.LSTMCell(3, 4, device=x.device)(x), floats(2, 3)),
    "gru": (lambda x: torch.nn.GRUCell(3, 4, device=x.device)(x), floats(2, 3)),
    "antialiasing": (aten._upsample_bilinear2d_aa, floats(1, 2, 7, 9), [3, 4], False),
    "weight norm": (torch._weight_norm, floats(3, 4), floats(3, 1)),
}

"""Use torch_npy with a PyTorch that has lost private names, and print how each feature ends."""

import importlib
import sys
import warnings

import torch
import torch.distributed as dist
from backendgen._runtime import compat


class Renamed:
    """An attribute that only PyTorch's own code still finds, as in a release that renamed it."""

    def __init__(self, read):
        self.read = read

    def __get__(self, instance, owner):
        if sys._getframe(1).f_globals["__name__"].partition(".")[0] != "torch":
            raise AttributeError
        return self.read(instance, owner)

    def __set__(self, instance, value):
        """Makes this a data descriptor, which takes precedence over a module's dictionary."""


def remove(spelling):
    module_name, _, path = spelling.partition(":")
    owner, _, name = path.rpartition(".")
    if not (module := sys.modules.get(module_name)):
        sys.modules[module_name] = None
    elif owner:
        owner = getattr(module, owner)
        setattr(owner, name, Renamed(vars(owner)[name].__get__))
    else:
        renamed = Renamed(lambda *_: vars(module)[name])
        module.__class__ = type("Module", (type(module),), {name: renamed})


def attempt(label, action):
    try:
        print(label, action())
    except ImportError as error:
        print(label, error)


def without_optional_features():
    for feature, names in compat._NAMES.items():
        if not feature.startswith(("any use", "calling", "decomposing")):
            for spelling in names.values():
                if ":" in spelling:
                    remove(spelling)
    importlib.import_module("torch_npy")

    x = torch.ones(2, 3, device="npy", requires_grad=True)
    (x @ x.T).relu().sum().backward()
    print("eager", x.grad.sum().item())
    swiglu, zero = torch.ops.npy.swiglu, torch.zeros(1, device="npy")
    attempt("operator", lambda: swiglu(zero, zero).item())
    attempt("formula", lambda: swiglu(x, x))
    attempt("vmap", lambda: torch.vmap(swiglu)(zero, zero))
    # PyTorch itself imports Dynamo to make a process group.
    for name in [name for name, module in sys.modules.items() if module is None]:
        del sys.modules[name]
    group = {"store": dist.HashStore(), "rank": 0, "world_size": 1}
    attempt("distributed", lambda: dist.init_process_group("npy", **group))


def without_inductor():
    importlib.import_module("torch._inductor.compile_fx")
    remove("torch._inductor.scheduler:BaseScheduling")
    with warnings.catch_warnings(record=True) as caught:
        importlib.import_module("torch_npy")
    print("warning", *(each.message for each in caught))
    compiled = torch.compile(lambda x: x.exp() + 1, backend="npy")
    print("compiled", compiled(torch.zeros(1, device="npy")).item())


globals()[sys.argv[1]]()

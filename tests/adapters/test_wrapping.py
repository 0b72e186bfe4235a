import functools
import importlib
import sys
from types import ModuleType

import pytest
from torch_npy._runtime.adapters.wrapping import Wrap, apply, is_installed

LIBRARY = """
__version__ = "9.0"

def place(size, device="cpu"):
    return size, device

class File:
    def __init__(self, device):
        self.device = device

class State:
    rank = 0
    kind = property(lambda self: "cpu")

    @functools.cached_property
    def device(self):
        return f"cpu:{self.rank}"
"""


@pytest.fixture
def library(monkeypatch):
    module = ModuleType("accelerate")
    module.functools = functools
    exec(LIBRARY, vars(module))
    monkeypatch.setitem(sys.modules, "accelerate", module)
    return module


def on_device(call):
    return call.run(device=f"npy, not {call.argument('device')}")


def test_a_name_that_was_imported_earlier_is_wrapped_too(library, monkeypatch):
    user = ModuleType("user")
    user.alias = library.place
    monkeypatch.setitem(sys.modules, "user", user)
    apply([Wrap("accelerate", "place", on_device, ("device",))])
    assert user.alias(1, "cuda") == library.place(1, device="cuda") == (1, "npy, not cuda")
    assert user.alias(1) == (1, "npy, not None")


def test_a_class_is_still_a_class_and_a_cached_property_is_still_cached(library):
    apply(
        [
            Wrap("accelerate", "File", on_device, ("device",)),
            Wrap("accelerate", "State.device", lambda call: [call.run()], uses=("rank",)),
        ]
    )
    file, state = library.File("cpu"), library.State()
    assert file.device == "npy, not cpu" and isinstance(file, library.File)
    assert state.device == ["cpu:0"] and state.device is state.device


@pytest.mark.parametrize(
    ("changed", "how"),
    [
        (Wrap("accelerate", "gone", on_device), "cannot be found"),
        (Wrap("accelerate", "Gone.method", on_device), "cannot be found"),
        (Wrap("accelerate.gone", "place", on_device), "cannot be found"),
        (Wrap("accelerate", "State.kind", on_device), "is now a property"),
        (Wrap("accelerate", "place", on_device, ("target",)), "has no parameter 'target'"),
        (Wrap("accelerate", "State.device", on_device, uses=("index",)), "does not use 'index'"),
    ],
)
def test_a_changed_function_is_named_and_nothing_is_wrapped(library, changed, how):
    message = rf"accelerate 9\.0: {changed.module}\.{changed.name}, .*{how}.*'accelerate==1\."
    with pytest.raises(ImportError, match=message):
        apply([Wrap("accelerate", "place", on_device), changed])
    assert library.place(1) == (1, "cpu")


@pytest.mark.parametrize(
    ("adapter", "libraries"),
    [
        ("lightning", ["lightning", "lightning_fabric", "pytorch_lightning"]),
        ("huggingface", ["transformers", "accelerate", "peft"]),
    ],
)
def test_an_adapter_names_what_to_install(monkeypatch, adapter, libraries):
    for name in libraries:
        monkeypatch.setitem(sys.modules, name, None)
    with pytest.raises(ImportError, match=f"pip install {libraries[0]}"):
        importlib.import_module(f"torch_npy.adapters.{adapter}")


def test_a_folder_is_not_a_library(tmp_path, monkeypatch):
    (tmp_path / "some_outputs").mkdir()
    monkeypatch.syspath_prepend(tmp_path)
    assert is_installed("torch") and not is_installed("some_outputs")

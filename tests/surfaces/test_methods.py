"""<name>() and is_<name> on PyTorch's classes."""

import pytest
import torch
import torch_npy  # noqa: F401
from backendgen._aten.names import attributes
from backendgen._plan.methods import nn_classes
from torch.nn.utils.rnn import pack_sequence
from torch_npy._runtime.device.methods import add_tensor_method

pytestmark = pytest.mark.filterwarnings("ignore:TypedStorage is deprecated")

THINGS = {
    "Tensor": (lambda: torch.ones(2), lambda tensor: tensor),
    "UntypedStorage": (lambda: torch.ones(2).untyped_storage(), lambda storage: storage),
    "TypedStorage": (lambda: torch.ones(2).storage(), lambda storage: storage),
    "PackedSequence": (lambda: pack_sequence([torch.ones(2)]), lambda packed: packed.data),
    "Module": (lambda: torch.nn.Linear(1, 1), lambda module: module.weight),
}


@pytest.mark.parametrize("kind", THINGS)
def test_a_move_goes_to_the_named_or_the_current_device(kind):
    make, contents = THINGS[kind]

    def index_after(*device):
        thing = make()
        values = contents(thing).tolist()
        moved = contents(thing.npy(*device))
        assert moved.is_npy and moved.tolist() == values
        return moved.device.index

    assert (index_after(), index_after(1), index_after("npy:1")) == (0, 1, 1)
    with torch.npy.device(1):
        assert (index_after(), index_after("npy"), index_after(0)) == (1, 1, 0)


@pytest.mark.parametrize("kind", [kind for kind in THINGS if kind != "Module"])
def test_is_npy(kind):
    thing = THINGS[kind][0]()
    assert (thing.is_npy, thing.npy().is_npy) == (False, True)


def test_a_tensor_that_is_already_there_is_not_copied():
    x = torch.ones(2, device="npy:1")
    assert x.npy(1) is x
    with pytest.raises(RuntimeError, match="must be npy"):
        x.npy("cpu")


def test_a_moved_module_keeps_tied_weights_and_its_optimizer():
    model = torch.nn.Sequential(torch.nn.Linear(2, 2), torch.nn.Linear(2, 2))
    model[1].weight = model[0].weight
    before = model[0].weight.tolist()
    optimizer = torch.optim.SGD(model.parameters(), lr=1.0)
    model.npy()(torch.ones(2).npy()).sum().backward()
    optimizer.step()
    assert model[1].weight is model[0].weight
    assert model[0].weight.tolist() != before


def test_a_name_that_pytorch_gained_after_generation_is_left_alone():
    with pytest.warns(UserWarning, match="torch.Tensor.tanh already exists"):
        add_tensor_method("tanh", torch.ops.npy.swiglu)
    assert torch.zeros(()).tanh() == 0


def test_the_generator_knows_every_name_that_it_must_not_shadow():
    def public(names):
        return {name for name in names if not name.startswith("_")} - {"npy", "is_npy"}

    assert public(dir(torch.Tensor)) - attributes("Tensor") == {"fused_rms_norm", "swiglu"}
    assert public(dir(torch.nn.Module())) <= attributes("Module")
    assert {name for name in dir(torch.nn) if name[0].isupper()} <= nn_classes()

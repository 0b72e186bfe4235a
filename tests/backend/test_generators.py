import pickle

import pytest
import torch
from torch.utils.checkpoint import checkpoint


def draw(device="npy", **options):
    return torch.rand(5, device=device, **options).tolist()


def test_seeding_repeats_and_leaves_the_cpu_alone():
    cpu_state = torch.get_rng_state()
    torch.npy.manual_seed(7)
    first, second = draw(), draw()
    torch.nn.functional.dropout(torch.ones(9, device="npy"))
    torch.npy.manual_seed(7)
    assert draw() == first != second
    assert torch.npy.initial_seed() == 7
    assert torch.equal(torch.get_rng_state(), cpu_state)


def test_each_device_has_its_own_generator():
    torch.manual_seed(3)
    first = draw("npy:0")
    assert draw("npy:1") == first
    states = torch.npy.get_rng_state_all()
    expected = draw("npy:0"), draw("npy:1"), draw("npy:1")
    torch.npy.set_rng_state_all(states)
    assert (draw("npy:0"), draw("npy:1"), draw("npy:1")) == expected
    torch.npy.seed_all()
    assert draw("npy:0") == draw("npy:1") != first


def test_explicit_generators():
    generator = torch.Generator("npy:1").manual_seed(5)
    assert generator.device == torch.device("npy:1")
    draw("npy:1", generator=generator)
    default_state = torch.npy.get_rng_state(1)
    copies = pickle.loads(pickle.dumps(generator)), generator.clone_state()
    expected = draw("npy:1", generator=generator)
    assert [draw("npy:1", generator=copy) for copy in copies] == [expected] * 2
    assert torch.equal(torch.npy.get_rng_state(1), default_state)


def test_a_generator_of_another_device_is_refused():
    with pytest.raises(RuntimeError, match="Expected a 'npy' device type for generator"):
        draw(generator=torch.Generator())
    with pytest.raises(RuntimeError, match="Expected a 'cpu' device type for generator"):
        draw("cpu", generator=torch.Generator("npy"))


def test_fork_rng():
    with torch.random.fork_rng(devices=[0], device_type="npy"):
        inside = draw()
    assert draw() == inside


@pytest.mark.parametrize("reentrant", [False, True])
def test_checkpointing_replays_dropout(reentrant):
    x = torch.ones(200, device="npy:1", requires_grad=True)
    y = checkpoint(lambda x: torch.nn.functional.dropout(x) * x, x, use_reentrant=reentrant)
    y.sum().backward()
    assert torch.equal(x.grad, 2 * y)

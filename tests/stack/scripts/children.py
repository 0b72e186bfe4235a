"""Use the device in forked and spawned children, and print what each got."""

import threading

import torch
import torch.multiprocessing as mp
import torch_npy  # noqa: F401


def differentiate():
    x = torch.tensor([1.0, 2.0], device="npy:1", requires_grad=True)
    x.square().sum().backward()
    return x.grad.tolist()


def add():
    return (torch.ones(100, device="npy") + 1).sum().item()


def make_tensor():
    return torch.tensor([1.0, 2.0], device="npy:1")


def report(function, connection):
    try:
        connection.send(function())
    except Exception as error:
        connection.send(type(error).__name__)
    connection.recv()


def in_child(method, function):
    ours, theirs = mp.Pipe()
    child = mp.get_context(method).Process(target=report, args=(function, theirs), daemon=True)
    child.start()
    assert ours.poll(120), "the child hangs"
    result = ours.recv()
    ours.send("received")
    child.join()
    assert child.exitcode == 0
    return result


def compute():
    add()
    torch.npy.empty_cache()


def keep_busy(stop):
    while not stop.is_set():
        compute()


if __name__ == "__main__":
    assert torch.accelerator.is_available() and torch.npy.is_available()
    assert torch.accelerator.device_count() == 2
    print("fork after queries:", in_child("fork", differentiate), flush=True)

    shared = torch.zeros(1, device="npy").share_memory_()
    in_the_child = in_child("fork", lambda: shared.add_(1).item())
    print("a write after share_memory_:", in_the_child, shared.item(), flush=True)

    # PyTorch looks an operator up at its first call, under a lock that a child would inherit held.
    compute()
    stop = threading.Event()
    threading.Thread(target=keep_busy, args=(stop,)).start()
    try:
        right = sum(in_child("fork", add) == 200 for _ in range(20))
    finally:
        stop.set()
    print(f"fork while a thread computes: {right} of 20", flush=True)

    differentiate()
    print("fork after backward:", in_child("fork", differentiate), flush=True)
    print("spawn:", in_child("spawn", differentiate), flush=True)
    print("a tensor through a pipe:", in_child("fork", make_tensor))

"""Three ranks run each check in turn. Each writes its outcomes to FOLDER/<rank>.json."""

import json
import os
import sys
import traceback
from collections import Counter
from datetime import timedelta
from pathlib import Path

import pytest
import torch
import torch.distributed as dist
import torch.multiprocessing as mp
import torch_npy  # noqa: F401
from torch.distributed import _functional_collectives as functional
from torch.distributed import tensor as dtensor
from torch.distributed.device_mesh import init_device_mesh
from torch.testing import assert_close

SIZE = 3
CHECKS = {}


def check(function):
    CHECKS[function.__name__] = function
    return function


def on_device(values, dtype=torch.float32):
    return torch.tensor(values, dtype=dtype, device="npy")


def expect(actual, values):
    assert actual.device == torch.device("npy", torch.npy.current_device())
    assert actual.tolist() == values, (actual, values)


@check
def default_backend(rank):
    assert dist.get_default_backend_for_device("npy") == "npy"
    assert dist.group.WORLD.name() == "npy"
    assert (dist.get_rank(), dist.get_world_size()) == (rank, SIZE)


@check
def a_collective_counts_as_staged(rank):
    x = on_device([1])
    before = Counter(torch.npy.staging_counts())
    with torch.npy.staging("error"):
        with pytest.raises(NotImplementedError, match="c10d::allreduce would be staged"):
            dist.all_reduce(x)
        dist.all_reduce(torch.ones(1))
    dist.all_reduce(x)
    dist.gather(x, [on_device([0]) for _ in range(SIZE)] if rank == 0 else None, dst=0)
    assert Counter(torch.npy.staging_counts()) - before == {"c10d::allreduce": 1, "c10d::gather": 1}


@check
def all_reduce(rank):
    ops = dist.ReduceOp
    for op, result in [(ops.SUM, 9), (ops.PRODUCT, 24), (ops.MIN, 2), (ops.MAX, 4), (ops.AVG, 3)]:
        for dtype in (torch.float32, torch.bfloat16):
            x = on_device([rank + 2], dtype)
            dist.all_reduce(x, op)
            expect(x, [result])
    z = on_device([rank + 1j], torch.complex64)
    dist.all_reduce(z)
    expect(z, [3 + 3j])


@check
def an_average_of_integers_rounds_towards_zero(rank):
    average, values = dist.ReduceOp.AVG, [rank + 2, rank**2, -(rank**2)]
    x, on_host = on_device(values, torch.int64), torch.tensor(values, dtype=torch.int32)
    dist.all_reduce(x, average)
    expect(x, [3, 1, -1])
    dist.all_reduce(on_host, average)
    assert on_host.tolist() == [3, 1, -1]
    x, part = on_device(values, torch.int64), on_device([0], torch.int64)
    expect(functional.all_reduce(x, "avg", dist.group.WORLD).wait(), [3, 1, -1])
    dist.reduce_scatter_single(part, x, average)
    expect(part, [[3, 1, -1][rank]])
    dist.reduce(x, 1, average)
    if rank == 1:
        expect(x, [3, 1, -1])


@check
def strided_parameter_and_inference_tensors(rank):
    x = on_device([[1, 2], [3, 4]])
    dist.all_reduce(x[:, 1])
    expect(x, [[1, 6], [3, 12]])
    parameter = torch.nn.Parameter(on_device([rank]))
    dist.broadcast(parameter, 2)
    expect(parameter, [2])
    with torch.inference_mode():
        y = on_device([rank])
        dist.all_reduce(y)
    expect(y, [3])


@check
def reduce(rank):
    x = on_device([rank + 1])
    dist.reduce(x, 1)
    if rank == 1:
        expect(x, [6])


@check
def all_gather(rank):
    parts = [on_device([-1]) for _ in range(SIZE)]
    dist.all_gather(parts, on_device([rank]))
    expect(torch.cat(parts), [0, 1, 2])
    whole = on_device([-1] * 6)
    dist.all_gather_single(whole, on_device([rank, 10 + rank]))
    expect(whole, [0, 10, 1, 11, 2, 12])
    stacked = whole.view(3, 2)
    dist.all_gather_single(stacked, on_device([rank, 20]))
    expect(stacked, [[0, 20], [1, 20], [2, 20]])


@check
def gather_and_scatter(rank):
    parts = [on_device([-1]) for _ in range(SIZE)] if rank == 1 else None
    dist.gather(on_device([rank]), parts, 1)
    x = on_device([-1])
    dist.scatter(x, parts and parts[::-1], 1)
    expect(x, [2 - rank])


@check
def reduce_scatter(rank):
    x, whole = on_device([-1]), on_device([1, 2, 3]) * (rank + 1)
    dist.reduce_scatter_single(x, whole)
    expect(x, [6 * (rank + 1)])
    dist.reduce_scatter(x, list(whole.split(1)), dist.ReduceOp.MAX)
    expect(x, [3 * (rank + 1)])
    expect(whole, [rank + 1, 2 * (rank + 1), 3 * (rank + 1)])


@check
def all_to_all(rank):
    sent, received = on_device([0, 1, 2]) + 10 * rank, on_device([-1] * 3)
    dist.all_to_all_single(received, sent)
    expect(received, [rank, 10 + rank, 20 + rank])
    uneven = on_device([-1] * 6)
    dist.all_to_all_single(uneven, on_device([rank] * 3 * (rank + 1)), [1, 2, 3], [rank + 1] * 3)
    expect(uneven, [0, 1, 1, 2, 2, 2])
    dist.all_to_all(list(received.zero_().split(1)), list(sent.split(1)))
    expect(received, [rank, 10 + rank, 20 + rank])


@check
def messages_arrive_in_order(rank):
    if rank == 0:
        for value in (1, 2):
            dist.send(on_device([value]), 2)
    elif rank == 2:
        first, second = on_device([0]), on_device([0])
        dist.recv(first, 0)
        assert dist.recv(second) == 0
        expect(torch.cat([first, second]), [1, 2])
    dist.barrier()


@check
def ring(rank):
    x = on_device([-1])
    send = dist.P2POp(dist.isend, on_device([rank]), (rank + 1) % SIZE)
    for work in dist.batch_isend_irecv([send, dist.P2POp(dist.irecv, x, (rank - 1) % SIZE)]):
        work.wait()
    expect(x, [(rank - 1) % SIZE])


@check
def asynchronous_calls_return_before_the_peers_join(rank):
    x, signal = on_device([1]), on_device([0])
    if rank == 1:
        dist.recv(signal, 0)
    work = dist.all_reduce(x, async_op=True)
    if rank == 0:
        assert not work.is_completed()
        dist.send(signal, 1)
    (result,) = work.get_future().wait()
    assert result is x
    expect(x, [3])


@check
def results_arrive_without_a_handle(rank):
    x = on_device([1])
    dist.all_reduce(x, async_op=True)
    dist.barrier()
    expect(x, [3])


@check
def subgroups(rank):
    ends, x = dist.new_group([0, 2]), on_device([rank + 1])
    if rank != 1:
        dist.all_reduce(x, group=ends)
    expect(x, [2 if rank == 1 else 4])


@check
def objects_and_cpu_tensors(rank):
    gathered, x = [None] * SIZE, torch.tensor([rank])
    dist.all_gather_object(gathered, {"rank": rank})
    assert gathered == [{"rank": each} for each in range(SIZE)]
    dist.all_reduce(x)
    assert_close(x, torch.tensor([3]))


@check
def functional_collectives(rank):
    world, x = dist.group.WORLD, on_device([rank, 1, 2])
    expect(functional.wait_tensor(functional.all_reduce(x, "sum", world)), [3, 3, 6])
    expect(functional.all_gather_single(x[:1], 0, world) + 0, [0, 1, 2])
    expect(functional.reduce_scatter_single(x, "sum", 0, world) + 0, [[3, 3, 6][rank]])
    expect(
        functional.all_to_all_single(x, None, None, world) + 0, [[0, 1, 2], [1] * 3, [2] * 3][rank]
    )


@check
def shards_draw_different_numbers_and_replicas_the_same(rank):
    mesh = init_device_mesh("npy", (SIZE,))
    torch.manual_seed(0)
    sharded = dtensor.rand(12, device_mesh=mesh, placements=[dtensor.Shard(0)])
    assert len(set(sharded.full_tensor().tolist())) == 12
    replicas = [None] * SIZE
    dist.all_gather_object(replicas, dtensor.rand(4, device_mesh=mesh).to_local().tolist())
    assert replicas == [replicas[0]] * SIZE


@check
def sparse_gradients_are_averaged(rank):
    table = torch.nn.Embedding(4, 1, sparse=True, device="npy")
    model = torch.nn.parallel.DistributedDataParallel(table)
    with torch.npy.fallback("allow"):
        for _ in range(2):
            table.zero_grad()
            (SIZE * model(on_device([0, rank + 1], torch.int64))).sum().backward()
            assert table.weight.grad.is_sparse
            expect(table.weight.grad.to_dense(), [[3], [1], [1], [1]])
        x = on_device([rank == 0, 0, rank]).to_sparse()
        dist.all_reduce(x)
        expect(x.to_dense(), [1, 0, 3])


@check
def a_barrier_may_name_a_device(rank):
    dist.barrier(device_ids=[rank % 2])
    work = dist.barrier(device_ids=[0], async_op=True)
    assert work.wait() and work.is_completed()


@check
def work_that_succeeded_says_so(rank):
    work = dist.all_reduce(on_device([1]), async_op=True)
    assert work.wait() and work.is_success() and work.exception() is None


@check
def a_dead_rank_is_an_error(rank):
    pair = dist.new_group([0, 2])
    if rank == 0:
        work = dist.all_reduce(on_device([1]), group=pair, async_op=True)
    elif rank == 1:
        work = dist.irecv(on_device([1]), 2)
    dist.barrier()
    if rank == 2:
        os._exit(0)
    with pytest.raises(RuntimeError) as raised:
        work.wait()
    assert "Timed out" not in str(raised.value)
    assert work.is_completed() and not work.is_success()
    assert isinstance(work.exception(), RuntimeError)


def run(rank, folder):
    torch.npy.set_device(rank % 2)
    dist.init_process_group(
        init_method=f"file://{folder}/store",
        rank=rank,
        world_size=SIZE,
        timeout=timedelta(seconds=60),
    )
    outcomes = {}
    for name, function in CHECKS.items():
        try:
            function(rank)
        except Exception:
            outcomes[name] = traceback.format_exc()
        else:
            outcomes[name] = "passed"
        Path(folder, f"{rank}.json").write_text(json.dumps(outcomes))


if __name__ == "__main__":
    mp.start_processes(run, (sys.argv[1],), SIZE, start_method="fork")

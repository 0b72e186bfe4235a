"""Pebble's SDK, backed by a simulator. It stands for a vendor's SDK, and does not use PyTorch.

Memory is addressed by handles. Work goes into a queue and runs later, on the queue's own thread.
"""

import ctypes
import itertools
import math
import queue
import secrets
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from multiprocessing.connection import Client, Listener
from typing import Any, NamedTuple

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

CAPACITY = 1 << 30
TILE = 16
DTYPES = {
    "float32": np.dtype(np.float32),
    "bfloat16": np.dtype(ml_dtypes.bfloat16),
    "int32": np.dtype(np.int32),
    "bool": np.dtype(np.bool_),
}

Array = NDArray[Any]

executed: Counter[str] = Counter()
"""How often each instruction has run."""
_memory: dict[int, Array] = {}
_handles = itertools.count(1)
_is_on = False


def power_on() -> None:
    global _is_on
    _is_on = True


def allocate(nbytes: int) -> int:
    if not _is_on:
        raise RuntimeError("The chip is off. Call power_on() first.")
    if nbytes + sum(map(len, list(_memory.values()))) > CAPACITY:
        raise MemoryError(f"Pebble has no room for {nbytes} bytes.")
    handle = next(_handles)
    _memory[handle] = np.empty(nbytes, np.uint8)
    return handle


def free(handle: int) -> None:
    del _memory[handle]


class Operand(NamedTuple):
    """A contiguous array in the chip's memory."""

    handle: int
    offset: int
    dtype: str
    shape: Sequence[int]


def _array(operand: Operand) -> Array:
    handle, offset, dtype, shape = operand
    return np.ndarray(shape, DTYPES[dtype], _memory[handle].data, offset)


def _floats(operand: Operand) -> Array:
    return _array(operand).astype(np.float32)


def _bytes(handle: int, offset: int, count: int) -> Array:
    return _memory[handle][offset : offset + count]


class Marker:
    """A point in a queue. `wait` raises if an earlier instruction of the queue failed."""

    def __init__(self) -> None:
        self.reached = threading.Event()
        self.time = 0.0
        self.failure: Exception | None = None

    def wait(self) -> None:
        self.reached.wait()
        if self.failure:
            raise RuntimeError(f"An instruction failed: {self.failure!r}")


class Queue:
    def __init__(self) -> None:
        self._work: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._failure: Exception | None = None
        self._lock = threading.RLock()
        self._submitted = self._finished = 0
        threading.Thread(target=self._run, daemon=True).start()

    def submit(self, instruction: Callable[..., None], *operands: Any) -> None:
        with self._lock:
            self._submitted += 1
            self._work.put((instruction, operands))

    def mark(self) -> Marker:
        self._work.put(marker := Marker())
        return marker

    def is_idle(self) -> bool:
        return self._finished == self._submitted

    def _run(self) -> None:
        np.seterr(all="ignore")
        while item := self._work.get():
            if isinstance(item, Marker):
                item.time, item.failure = time.perf_counter(), self._failure
                item.reached.set()
                continue
            instruction, operands = item
            try:
                instruction(*operands)
            except Exception as error:
                self._failure = self._failure or error
            executed[instruction.__name__] += 1
            self._finished += 1


# Instructions that move bytes.


def write(handle: int, offset: int, host: memoryview) -> None:
    _bytes(handle, offset, len(host))[:] = np.frombuffer(host, np.uint8)


def read(handle: int, offset: int, host: memoryview) -> None:
    host[:] = _bytes(handle, offset, len(host)).data


def move(to: int, to_offset: int, of: int, of_offset: int, count: int) -> None:
    _bytes(to, to_offset, count)[:] = _bytes(of, of_offset, count)


# The vector unit runs programs that are written in C.


def load_program(path: str, name: str) -> Any:
    return ctypes.CDLL(path)[name]


def run_program(program: Any, items: int, handles: Sequence[int | None], words: bytes) -> None:
    starts = [handle and _memory[handle].ctypes.data for handle in handles]
    addresses = (ctypes.c_void_p * len(starts))(*starts)
    program(addresses, words, ctypes.c_int64(0), ctypes.c_int64(items))


# The matrix unit takes its weights in tiles of 16 by 16, padded with zeros.


def tiled_shape(shape: Sequence[int]) -> tuple[int, ...]:
    rows, columns = shape
    return math.ceil(rows / TILE), math.ceil(columns / TILE), TILE, TILE


def _tiles(matrix: Operand) -> Array:
    return _array(matrix._replace(shape=tiled_shape(matrix.shape)))


def _padded(matrix: Array) -> Array:
    return np.pad(matrix, [(0, -size % TILE) for size in matrix.shape])


def tile(dense: Operand, tiled: Operand) -> None:
    down, across, _, _ = tiled_shape(dense.shape)
    _tiles(tiled)[...] = _padded(_array(dense)).reshape(down, TILE, across, TILE).swapaxes(1, 2)


def untile(tiled: Operand, dense: Operand) -> None:
    tiles, (rows, columns) = _tiles(tiled), dense.shape
    _array(dense)[...] = tiles.swapaxes(1, 2).reshape(len(tiles) * TILE, -1)[:rows, :columns]


def matmul(x: Operand, tiled: Operand, bias: Operand | None, out: Operand) -> None:
    """Each row of `x` times each row of the weights, in float32."""
    rows = _floats(x).reshape(-1, x.shape[-1])
    strips = _padded(rows)[: len(rows)].reshape(len(rows), -1, TILE)
    products = np.tensordot(strips, _tiles(tiled).astype(np.float32), axes=([1, 2], [1, 3]))
    result = products.reshape(len(rows), -1)[:, : out.shape[-1]] + (_floats(bias) if bias else 0)
    _array(out)[...] = result.reshape(out.shape)


# Fused instructions.


def row_norm(x: Operand, weight: Operand, eps: float, out: Operand) -> None:
    values = _floats(x)
    scale = 1 / np.sqrt(np.mean(values * values, axis=-1, keepdims=True) + eps)
    _array(out)[...] = values * scale * _floats(weight)


def _attention_weights(q: Array, k: Array, causal: bool, scale: float) -> Array:
    scores = q @ k.mT * np.float32(scale)
    if causal:
        scores = np.where(np.tri(*scores.shape[-2:], dtype=np.bool_), scores, -np.inf)
    peaks = scores.max(axis=-1, keepdims=True)
    weights = np.exp(scores - peaks)
    return np.where(np.isneginf(peaks), 0, weights / weights.sum(axis=-1, keepdims=True))


def attention(q: Operand, k: Operand, v: Operand, causal: bool, scale: float, out: Operand) -> None:
    _array(out)[...] = _attention_weights(_floats(q), _floats(k), causal, scale) @ _floats(v)


def attention_backward(
    inputs: Sequence[Operand], causal: bool, scale: float, gradients: Sequence[Operand]
) -> None:
    grad, q, k, v = map(_floats, inputs)
    weights = _attention_weights(q, k, causal, scale)
    pulled = grad @ v.mT
    scores = weights * (pulled - (pulled * weights).sum(axis=-1, keepdims=True)) * np.float32(scale)
    for out, values in zip(gradients, (scores @ k, scores.mT @ q, weights.mT @ grad), strict=True):
        _array(out)[...] = values


# The link between chips. In the simulator each chip is a process, and the link is a local socket.


class Link:
    """Chip 0 is the hub. Its `ticket` is what the others need to join."""

    def __init__(self, rank: int, size: int, ticket: str | None = None) -> None:
        self._rank, self._size = rank, size
        if ticket is None:
            key = secrets.token_hex()
            self._listener = Listener(("127.0.0.1", 0), authkey=key.encode())
            self.ticket = f"{self._listener.address[1]} {key}"
        else:
            port, key = ticket.split()
            self._hub = Client(("127.0.0.1", int(port)), authkey=key.encode())
            self._hub.send(rank)

    def admit_all(self) -> None:
        with self._listener:
            joined = [self._listener.accept() for _ in range(self._size - 1)]
        self._spokes = sorted(joined, key=lambda connection: connection.recv())

    def exchange(self, own: Array) -> Array:
        """Every chip's array, in the order of their ranks."""
        if self._rank:
            self._hub.send_bytes(own.tobytes())
            everything = self._hub.recv_bytes()
        else:
            everything = b"".join([own.tobytes(), *(each.recv_bytes() for each in self._spokes)])
            for each in self._spokes:
                each.send_bytes(everything)
        return np.frombuffer(everything, own.dtype).reshape(self._size, *own.shape)


def all_reduce(link: Link, tensor: Operand) -> None:
    precision = np.int32 if tensor.dtype == "int32" else np.float32
    _array(tensor)[...] = link.exchange(_array(tensor)).sum(axis=0, dtype=precision)


def broadcast(link: Link, tensor: Operand, root: int) -> None:
    _array(tensor)[...] = link.exchange(_array(tensor))[root]


def all_gather(link: Link, output: Operand, own: Operand) -> None:
    _array(output)[...] = link.exchange(_array(own)).reshape(output.shape)

"""Host copies of a call's tensors, and handles that bring the results back to the device."""

from datetime import timedelta
from typing import Any

import torch
import torch.distributed as dist

from .. import compat
from ..bridge import native
from ..checking.races.session import unwatched
from ..config import config

_GROUP_TIMEOUT = timedelta(0)
_REMEDY = "The schema's `collectives` can give the device one of its own."


class HostCopies:
    """Any nest of values, with each of the device's tensors replaced by a contiguous copy.

    If any tensor is copied, the collective `name` is counted as staged. Pass None if another
    HostCopies has already counted the call.
    """

    def __init__(self, values: Any, *, flat: bool = False, name: str | None = "collective") -> None:
        self._name = name
        self.copied_any = False
        self._values = values
        self._flat = flat
        self._staged: list[tuple[torch.Tensor, torch.Tensor, torch.Stream]] = []
        self.on_host = compat.tree_map_only(torch.Tensor, self._stage, values)

    def _stage(self, tensor: torch.Tensor) -> torch.Tensor:
        if tensor.device.type != config.name:
            return tensor
        if self._name and not self.copied_any:
            native.count_staging(f"c10d::{self._name}", _REMEDY)
        self.copied_any = True
        # Outputs are copied too, because a call may leave part of one as it is.
        if tensor.is_sparse:
            host = tensor.detach().cpu()
        else:
            host = torch.empty(tensor.shape, dtype=tensor.dtype, device="cpu")
            host.copy_(tensor.detach())
        self._staged.append((tensor, host, torch.accelerator.current_stream(tensor.device)))
        return host.view(-1) if self._flat else host

    def write_back(self) -> list[torch.Tensor]:
        """Copy the host's values to the device, once, and return the caller's own tensors."""
        while self._staged:
            tensor, host, stream = self._staged.pop()
            # As with PyTorch's own groups, autograd does not see the write. `sanitize` must not see
            # it either: Gloo's thread runs this at any time, and its wait would sometimes hide a
            # race.
            with stream, torch.inference_mode(), unwatched():
                if not tensor.is_sparse:
                    tensor.data.copy_(host)
                    continue
                # A sparse tensor gets new indices and values, which a write to `data` would lose.
                with torch.inference_mode(tensor.is_inference()), torch.no_grad():
                    tensor.copy_(host)
        return compat.tree_leaves(self._values)


def follow(work: dist.Work, results: HostCopies) -> dist.Work:
    """Wrap Gloo's `work`, so that `results` are written back to the device when it completes."""
    try:
        future = work.get_future()
    except RuntimeError:
        return WaitedWork(work, results)
    return _BackgroundWork(work, future, results)


class _BackgroundWork(dist.Work):
    """Gloo's thread writes the results back, so they arrive even if nobody keeps this handle."""

    def __init__(
        self, work: dist.Work, future: torch.futures.Future[Any], results: HostCopies
    ) -> None:
        super().__init__()
        self._work = work

        def finish(done: torch.futures.Future[Any]) -> list[torch.Tensor]:
            done.value()
            return results.write_back()

        self._future = future.then(finish)

    def wait(self, timeout: timedelta = _GROUP_TIMEOUT) -> bool:
        self._work.wait(timeout)
        self._future.wait()
        return True

    def is_completed(self) -> bool:
        return self._future.done()

    def is_success(self) -> bool:
        return self.exception() is None

    def exception(self) -> Exception | None:
        try:
            if self._future.done():
                self._future.value()
        except Exception as error:
            return error
        return None

    def get_future(self) -> torch.futures.Future[Any]:
        return self._future

    def result(self) -> list[torch.Tensor]:
        return self._future.wait()


class WaitedWork(dist.Work):
    """For what Gloo completes only in `wait`: receives, and some kinds of reduce-scatter."""

    def __init__(self, work: dist.Work, results: HostCopies) -> None:
        super().__init__()
        self._work = work
        self._results = results
        self._arrived = False
        self._failure: Exception | None = None

    def wait(self, timeout: timedelta = _GROUP_TIMEOUT) -> bool:
        if self._failure:
            raise self._failure
        try:
            if not self._arrived and self._work.wait(timeout):
                self._results.write_back()
                self._arrived = True
        except Exception as error:
            self._failure = error
            raise
        return self._arrived

    def is_completed(self) -> bool:
        return self._arrived or self._failure is not None

    def is_success(self) -> bool:
        return self._failure is None

    def exception(self) -> Exception | None:
        return self._failure

    def _source_rank(self) -> int:
        return self._work._source_rank()

"""The entry point that every pytest run loads. Without its flags, it imports nothing else."""

from __future__ import annotations

from collections.abc import Iterator

import pytest

_FLAG = "--strict-device"


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("backendgen", "find device bugs without a GPU")
    group.addoption(
        _FLAG,
        nargs="?",
        const="",
        metavar="SCHEMA",
        help="Make the `device` fixture a simulated accelerator, which refuses mixed devices, "
        "fills new memory with junk and reports races between streams. To generate it from a "
        "schema of your own, write --strict-device=SCHEMA.",
    )
    group.addoption(
        "--as-cuda",
        action="store_true",
        help="Like --strict-device, and let that device stand in for CUDA, so that tests that "
        "are gated on torch.cuda.is_available() run.",
    )


# A conftest.py may look for devices as it is imported, so the device is loaded before them all.
# As the first wrapper, this also runs before output is captured, which would hide a first build.
@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(
    early_config: pytest.Config, parser: pytest.Parser, args: list[str]
) -> Iterator[None]:
    options = early_config.known_args_namespace
    if _FLAG in args:
        # Otherwise `pytest --strict-device tests/` would take the folder for a schema.
        args[:] = [f"{_FLAG}=" if each == _FLAG else each for each in args]
        parsed = parser.parse_known_args(args)
        options.strict_device, options.file_or_dir = parsed.strict_device, parsed.file_or_dir
    if options.strict_device is not None or options.as_cuda:
        from .backend import load_backend

        load_backend(options.strict_device, options.as_cuda)
        early_config.pluginmanager.import_plugin(f"{__package__}.run")
    yield

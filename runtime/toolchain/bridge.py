"""Building the bridge against the installed PyTorch, and importing it."""

import importlib.util
import sys
import sysconfig
from pathlib import Path
from types import ModuleType

import numpy as np
import torch

from .cache import cache_folder, digest
from .compiler import compiled, run_compiler, usable_cores
from .prebuilt import prebuilt

_HERE = Path(__file__).parent
_SOURCES = _HERE.parent / "csrc"
_DRIVER_HEADERS = _SOURCES / "driver"
_TORCH = Path(torch.__file__).parent

# Each folder is compiled as one unit, since PyTorch's headers take most of the time. They are
# started in this order, slowest first. Each is listed with its optimisation level and the folders
# whose headers it includes.
_UNITS = {
    "ops": ("-O2", ("ops", "device", "structured", "driver")),
    "device": ("-O2", ("device", "driver")),
    "structured": ("-O1", ("structured",)),
}
_FLAGS = (
    *("-std=c++20", "-DNDEBUG", "-fno-plt", "-fvisibility=hidden", "-Wall", "-Wextra"),
    # Without this, several of PyTorch's headers include the 4,000 headers of all its operators.
    "-DAT_PER_OPERATOR_HEADERS",
)


def import_bridge(module_name: str) -> ModuleType:
    library = prebuilt("bridge") or _compiled_bridge()
    spec = importlib.util.spec_from_file_location(module_name, library)
    if spec is None or spec.loader is None:
        raise ImportError(f"Python cannot load {library} as an extension module.")
    module = sys.modules[module_name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _compiled_bridge() -> Path:
    keys = {unit: _unit_key(unit) for unit in _UNITS}
    return compiled(f"bridge-{digest(keys.values(), [])}", ".so", lambda path: _build(path, keys))


def _unit_key(unit: str) -> str:
    abi = [
        torch.__version__,
        torch.version.git_version,
        sysconfig.get_config_var("SOABI"),
        np.__version__.partition(".")[0],
    ]
    headers = [path for folder in _UNITS[unit][1] for path in _files(folder, "*.h")]
    recipe = [Path(__file__), _HERE / "tables.py"]
    return digest(abi, [*_files(unit, "*.cpp"), *headers, *recipe])


def _files(folder: str, pattern: str) -> list[Path]:
    return sorted((_SOURCES / folder).glob(pattern))


def _build(library: Path, keys: dict[str, str]) -> None:
    from concurrent.futures import ThreadPoolExecutor

    from .tables import write_tables

    _check_python_headers()
    print(
        f"Building the PyTorch bridge, once, in about a minute (into {cache_folder()})",
        file=sys.stderr,
        flush=True,
    )
    write_tables(library.parent, _TORCH / "include")

    def compile_unit(unit: str) -> Path:
        stem = f"{unit}-{keys[unit]}"
        return compiled(stem, ".o", lambda path: _compile(unit, path, library.parent))

    with ThreadPoolExecutor(usable_cores()) as pool:
        objects = list(pool.map(compile_unit, _UNITS))
    libraries = ["-lc10", "-ltorch_cpu", "-ltorch_python", "-ldl"]
    # Python's own symbols come from the interpreter that loads the library.
    undefined = ["-undefined", "dynamic_lookup"] if sys.platform == "darwin" else []
    run_compiler("-shared", *objects, f"-L{_TORCH / 'lib'}", *libraries, *undefined, "-o", library)


def _compile(unit: str, target: Path, tables: Path) -> None:
    source = target.with_suffix(".cpp")
    source.write_text("".join(f'#include "{unit}/{path.name}"\n' for path in _files(unit, "*.cpp")))
    system_includes = [_TORCH / "include", sysconfig.get_path("include"), np.get_include()]
    system_includes.append(_TORCH / "include" / "kineto")
    run_compiler(
        *_FLAGS,
        _UNITS[unit][0],
        f"-D_GLIBCXX_USE_CXX11_ABI={int(torch.compiled_with_cxx11_abi())}",
        *(f"-isystem{folder}" for folder in system_includes),
        *(f"-I{folder}" for folder in (_SOURCES, _DRIVER_HEADERS, tables)),
        *("-c", source, "-o", target),
    )


def _check_python_headers() -> None:
    if not Path(sysconfig.get_path("include"), "Python.h").exists():
        raise ImportError(
            "This backend compiles on first import, and needs Python's headers. Install them: "
            "`apt install python3-dev` on Debian or Ubuntu, `dnf install python3-devel` on Fedora."
        )

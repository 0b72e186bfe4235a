"""Maps template paths of earlier releases to the current ones, to tell an overlay where to move.

A few old paths still give a file, which only re-exports names from the runtime. An old override
would replace that file and have no effect, so those paths cannot be overridden at all.
"""

from collections.abc import Container

# All paths are inside package/, and without .jinja.
_FOLDERS = {
    "_bridge/csrc/device": "_runtime/csrc/device",
    "_bridge/csrc/runtime": "_runtime/csrc/ops",
    "_bridge/csrc/structured": "_runtime/csrc/structured",
    "_verify": "_runtime/checking",
}
# The Python modules that kept their names, by their old folder and their new one in the runtime.
_MODULES = {
    ("_bridge", "toolchain"): "cache compiler prebuilt tables",
    ("_compile", "compile"): "__init__ frames fusion imports library program steps",
    ("_distributed", "distributed"): "__init__ transfers",
    ("_runtime", "ops"): "__init__ decompositions numpy_support operator outputs registration",
    ("_surfaces", "autograd"): "formulas gradients missing nodes variants",
    ("_surfaces", "device"): "checkpoints metadata methods",
    ("_surfaces", "dispatch"): "__init__ aliasing batching definitions fakes views",
}
_FILES = {
    "_bridge/__init__.py": "_runtime/bridge/__init__.py",
    "_bridge/build.py": "_runtime/toolchain/bridge.py",
    "_bridge/native.pyi": "_runtime/bridge/native.pyi",
    "_bridge/csrc/runtime/c_arguments.cpp": "_runtime/csrc/ops/c_function.cpp",
    "_bridge/csrc/runtime/c_arguments.h": "_runtime/csrc/ops/device_arguments.h",
    "_bridge/csrc/runtime/device_kernel.h": "_runtime/csrc/ops/way.h",
    "_compile/inductor.py": "_runtime/compile/inductor/registration.py",
    "_compile/loops.py": "_runtime/compile/inductor/operator_loops.py",
    "_compile/stand_ins.py": "_runtime/compile/inductor/stand_ins.py",
    "_device_kernels.py": "_operators.py",
    "_runtime/essentials.py": "_operators.py",
    "_runtime/recurrent_cells.py": "_contracts/rules/recurrent_cells.py",
    "_device/__init__.py": "_runtime/module.py",
    "_device/_devices.py": "_runtime/device/devices.py",
    "_device/_memory.py": "_runtime/device/memory.py",
    "_device/_random.py": "_runtime/device/random.py",
    "_device/_serving.py": "_runtime/ops/serving.py",
    "_device/_streams.py": "_runtime/device/streams.py",
    "_driver/__init__.py": "_runtime/toolchain/driver.py",
    "_driver/build.py": "_runtime/toolchain/driver.py",
    "_driver/driver.h": "_runtime/csrc/driver/driver.h",
    "_driver/host_driver.cpp": "_runtime/csrc/driver/host_driver.cpp",
    "_driver/linking.py": "_runtime/ops/linking.py",
    "_driver/settings.py": "_driver/location.py",
    "_driver/synchronous_streams.h": "_runtime/csrc/device/synchronous_streams.h",
    "_surfaces/dispatch.py": "_runtime/dispatch/expressions.py",
    "_surfaces/signature.py": "_runtime/ops/signature.py",
} | {
    f"{old}/{name}.py": f"_runtime/{new}/{name}.py"
    for (old, new), names in _MODULES.items()
    for name in names.split()
}


def moved_to(output: str, built_in: Container[str]) -> str | None:
    """The current path of the template that gave `output`, or None if it has not moved."""
    root, _, path = output.partition("/")
    new = f"package/{_FILES[path]}" if path in _FILES else in_moved_folder(output)
    return new if root == "package" and new in built_in else None


def in_moved_folder(output: str) -> str | None:
    """The current path of `output` if its whole folder has moved, or else None."""
    folder, _, name = output.rpartition("/")
    root, _, path = folder.partition("/")
    return f"package/{_FOLDERS[path]}/{name}" if root == "package" and path in _FOLDERS else None

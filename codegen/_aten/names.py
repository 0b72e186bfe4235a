"""The names that PyTorch has taken, read from its source files rather than by importing it."""

import ast
import keyword
import re
from functools import cache
from pathlib import Path

from .._cache import cached
from .._installation import package_folder

MAX_LENGTH = 64

# PyTorch registers these names from C++ or from lazily imported modules, so `_read` cannot find
# them in a source file.
_REGISTERED = {
    "a device type": (
        "cpu cuda fpga hip hpu ideep ipu lazy maia meta mkldnn mps mtia opencl opengl "
        "privateuseone ve vulkan xla xpu"
    ),
    "an operator namespace": (
        "aten attr aoti_torch coor cudnn debug_mode_ops debugprims device_mesh dimname export "
        "flex_gemm flex_lib fsdp mempool "
        "higher_order import_module inductor inductor_prims load_library loaded_libraries mkl "
        "mkldnn_prepacked namespaces onednn onnx onnx_symbolic prepacked prim prims profiler "
        "quantization quantized quantized_decomposed rngprims scope sparse static_runtime streams "
        "symm_mem torch_attn triton user"
    ),
    "a torch.compile backend": (
        "aot_eager aot_eager_decomp_partition aot_eager_decomp_partition_crossref "
        "aot_eager_decomp_partition_with_mode aot_eager_default_partitioner aot_ts "
        "dynamo_accuracy_minifier_backend dynamo_minifier_backend eager eager_debug "
        "eager_noexcept invoke_subgraph onnxrt openxla openxla_eval pre_dispatch_eager ts tvm"
    ),
    "a torch.distributed backend": "fake gloo mpi nccl ucc undefined xccl",
}

# For each object whose attributes a device's name could shadow: the files under torch/ that define
# those attributes, and the classes to read in each (none means the module's top level).
_SOURCES: dict[str, dict[str, tuple[str, ...]]] = {
    "torch": {"__init__.py": (), "_C/__init__.pyi": (), "functional.py": ()},
    "Tensor": {"_tensor.py": ("Tensor",), "_C/__init__.pyi": ("TensorBase",)},
    "Module": {"nn/modules/module.py": ("Module",)},
    "Storage": {"storage.py": ("_StorageBase", "UntypedStorage", "TypedStorage")},
    "PackedSequence": {"nn/utils/rnn.py": ("PackedSequence", "PackedSequence_")},
}
_FUNCTIONS = "_C/_VariableFunctions.pyi"
_UNDECLARED = {
    "torch": (
        "bit cpp get_autocast_ipu_dtype get_autocast_xla_dtype is_autocast_ipu_enabled "
        "is_autocast_xla_enabled set_autocast_ipu_dtype set_autocast_ipu_enabled "
        "set_autocast_xla_dtype set_autocast_xla_enabled pca_lowrank svd_lowrank"
    ),
    "Tensor": "cdouble cfloat const_data_ptr ipu is_xla mtia name volatile",
    "PackedSequence": "count index",
}


def why_refused(name: str) -> str | None:
    """The reason why PyTorch cannot take `name` for a device, if there is one."""
    if not re.fullmatch(r"[a-z][a-z_]*", name):
        return "torch.device accepts only lowercase letters and underscores, with a letter first"
    if len(name) > MAX_LENGTH:
        return f"it is longer than {MAX_LENGTH} characters"
    if keyword.iskeyword(name):
        return "it is a Python keyword"
    for what, names in _REGISTERED.items():
        if name in names.split():
            return f"it is already {what}"
    if name.startswith(("cpu", "cuda")):
        return "PyTorch takes any name that starts with 'cpu' or 'cuda' for its own device"
    for owner in _SOURCES:
        for attribute in (name,) if owner in ("torch", "Module") else (name, f"is_{name}"):
            if attribute in attributes(owner):
                return f"{owner}.{attribute} already exists"
    return None


@cache
def attributes(owner: str) -> frozenset[str]:
    """The attributes of torch, Tensor, Module, Storage or PackedSequence."""
    return frozenset(_all_attributes()[owner])


@cache
def _all_attributes() -> dict[str, list[str]]:
    torch = package_folder("torch")
    files = sorted({_FUNCTIONS, *(name for sources in _SOURCES.values() for name in sources)})
    return cached(
        "names", [Path(__file__), *(torch / name for name in files)], lambda: _read(torch)
    )


def _read(torch: Path) -> dict[str, list[str]]:
    parse = cache(lambda name: ast.parse((torch / name).read_bytes()))
    found = {owner: set(_UNDECLARED.get(owner, "").split()) for owner in _SOURCES}
    for owner, sources in _SOURCES.items():
        for name, classes in sources.items():
            tree = parse(name)
            scopes = [node for node in tree.body if getattr(node, "name", None) in classes]
            for scope in scopes if classes else [tree]:
                found[owner].update(
                    bound
                    for bound, node in bound_names(scope).items()
                    if name == "__init__.py" or not isinstance(node, ast.alias)
                )
    functions = (torch / _FUNCTIONS).read_text(encoding="utf-8")
    found["torch"].update(re.findall(r"^def (\w+)", functions, re.MULTILINE))
    found["torch"].update(path.stem for path in torch.glob("*.py"))
    found["torch"].update(path.parent.name for path in torch.glob("*/__init__.py"))
    return {owner: sorted(names) for owner, names in found.items()}


def bound_names(scope: ast.AST) -> dict[str, ast.AST]:
    """The names that a module or a class binds, each with the node that last does so."""
    found: dict[str, ast.AST] = {}
    for node in ast.iter_child_nodes(scope):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            found[node.name] = node
        elif isinstance(node, ast.alias):
            found[node.asname or node.name.partition(".")[0]] = node
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            found[node.id] = node
        elif not isinstance(node, ast.expr) or isinstance(node, ast.Tuple | ast.List):
            found |= bound_names(node)
    return found

"""The Python functions and classes that a schema expects in the driver's folder, as stubs."""

import keyword
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from .._errors import Location
from .._plan.backend import Backend
from .._plan.collectives import is_collective
from .._plan.device_kernels import ResolvedKernel
from .._plan.driver import LayoutFunction
from .._plan.prototypes import Kind, Parameter
from .c import promises
from .python import names_in, returning

_ON_A_STREAM = ("device: int", "stream: Any")
_TYPES = {
    Kind.TENSOR: "DeviceTensor",
    Kind.TENSORS: "list[DeviceTensor]",
    Kind.INT: "int",
    Kind.INTS: "tuple[int, ...]",
    Kind.FLOAT: "float",
    Kind.FLOATS: "tuple[float, ...]",
    Kind.BOOL: "bool",
    Kind.SCALAR: "Any",
    Kind.DTYPE: "torch.dtype",
    Kind.TEXT: "str",
    Kind.SEED: "int",
    Kind.OPEN_RESULT: "Allocate",
}
_LAYOUT_FUNCTIONS = {
    "nbytes": (("dense: DeviceTensor",), "int"),
    "pack": ((*_ON_A_STREAM, "dense: DeviceTensor", "packed: DeviceTensor"), "None"),
    "unpack": ((*_ON_A_STREAM, "packed: DeviceTensor", "dense: DeviceTensor"), "None"),
}
_HOOKS = {
    "before_driver": ((), "None", "Called once, at import, before the driver is loaded.", ""),
    "compile": (
        ("graph: torch.fx.GraphModule", "example_inputs: list[Any]", "options: dict[str, Any]"),
        "Any",
        "Return a function of the graph's inputs, or NotImplemented for the built-in compiler.",
        "return NotImplemented",
    ),
}
_CONNECT = (
    ("store: torch.distributed.Store", "rank: int", "size: int"),
    "Any",
    "Meet the group's other ranks, and return what its collectives get as `group`.",
    "return 0",
)


@dataclass(frozen=True)
class Stub:
    path: str
    """``module.name``, or a module alone."""
    location: Location
    parameters: Sequence[str] = ()
    returns: str = ""
    about: str = ""
    body: str = ""
    layout: LayoutFunction | None = None
    is_driver: bool = False

    @property
    def module(self) -> str:
        return self.path.partition(".")[0]

    @property
    def name(self) -> str:
        return self.path.partition(".")[2]

    @property
    def uses(self) -> frozenset[str]:
        annotations = [each.partition(": ")[2] for each in self.parameters]
        return names_in([*annotations, self.returns])


def python_stubs(backend: Backend) -> Iterator[Stub]:
    schema, driver = backend.schema, backend.driver
    if schema.hooks:
        for name, stub in _HOOKS.items():
            if path := getattr(schema.hooks, name):
                yield Stub(path, schema.hooks.where(name), *stub)
        if schema.hooks.device_module:
            yield Stub(schema.hooks.device_module, schema.hooks.where("device_module"))
    if driver is None:
        return
    if driver.python:
        yield Stub(driver.python, schema.where("driver", "python"), returns="Any", is_driver=True)
    if schema.collectives and schema.collectives.connect:
        yield Stub(schema.collectives.connect, schema.collectives.where("connect"), *_CONNECT)
    for each in driver.layout_functions:
        if each.is_python:
            body = f'raise NotImplementedError("{each.function} is not written yet")'
            takes, returns = _LAYOUT_FUNCTIONS[each.role]
            yield Stub(each.function, each.location, takes, returns, body=body, layout=each)
    yield from (_kernel_stub(kernel) for kernel in driver.functions if kernel.is_python)


def _kernel_stub(kernel: ResolvedKernel) -> Stub:
    operator = kernel.operator
    numbers = [each for each in kernel.parameters if _is_number_result(each)]
    takes = [_declared(each) for each in kernel.parameters if each not in numbers]
    if is_collective(operator):
        takes[0] = "group: Any"
    signature = " ".join(f"{operator.forms.mutating or operator.name}{operator.signature}".split())
    returned = returning(each.value.torch_annotation for each in numbers)
    about = [
        textwrap.fill(signature, 92, subsequent_indent="    "),
        "",
        *promises(kernel),
        f"Queue the work on `stream`, and return {returned}. NotImplemented declines the call.",
    ]
    parameters = (*_ON_A_STREAM, *takes)
    body = "return NotImplemented"
    return Stub(kernel.function, kernel.location, parameters, "Any", "\n".join(about), body)


def _is_number_result(parameter: Parameter) -> bool:
    return bool(parameter.type and parameter.type.is_written and not parameter.value.is_tensor)


def _declared(parameter: Parameter) -> str:
    assert parameter.type is not None
    name = f"{parameter.name}_" if keyword.iskeyword(parameter.name) else parameter.name
    may_be_absent = parameter.value.is_optional and parameter.type.kind is not Kind.SEED
    return f"{name}: {_TYPES[parameter.type.kind]}{' | None' * may_be_absent}"

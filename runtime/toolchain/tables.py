"""Tables that the bridge compiles in, read from the installed PyTorch so that they match it."""

import re
from dataclasses import dataclass
from pathlib import Path

import torchgen

_AUTOCAST_LISTS = {
    "LOWER_PRECISION_FP": "LowerPrecision",
    "FP32": "Float32",
    "FP32_SET_OPT_DTYPE": "Float32Result",
    "PROMOTE": "Promote",
}


@dataclass(frozen=True)
class _Overload:
    name: str
    out: str
    """The name of the operator's structured out= overload."""
    uses_symint: bool
    uses_iterator: bool
    has_own_meta: bool

    @property
    def base(self) -> str:
        return self.name.partition(".")[0]

    @property
    def checked_by(self) -> str:
        return f"aten::{self.out}" if self.has_own_meta and self.name != self.out else ""

    @property
    def meta_function(self) -> str:
        return self.base + "_symint" * self.uses_symint + "_outf" * (self.name == self.out)


def write_tables(folder: Path, torch_include: Path) -> None:
    overloads = _structured_overloads()
    functional = {o.out: o.name for o in overloads if o.name != o.out and o.base[-1] != "_"}
    uses_iterator = {o.name for o in overloads if o.uses_iterator}
    (folder / "structured_headers.inc").write_text(
        "".join(
            f"#include <ATen/ops/{root}_meta_dispatch.h>\n#include <ATen/ops/{root}_ops.h>\n"
            for root in sorted({o.base.removesuffix("_") for o in overloads})
        )
    )
    (folder / "structured_table.inc").write_text(
        "".join(
            f'STRUCTURED("aten::{o.name}", "aten::{functional[o.out]}", "{o.checked_by}", '
            f"{str(o.out in uses_iterator).lower()}, {o.name.replace('.', '_')}, "
            f"{o.meta_function})\n"
            for o in overloads
            if o.out in functional
        )
    )
    (folder / "autocast_policies.inc").write_text(
        "".join(
            f'{{"aten::{name}", Policy::{policy}}},\n'
            for name, policy in autocast_policies(torch_include)
        )
    )


def _structured_overloads() -> list[_Overload]:
    # Few fields are needed, and a YAML parser would be one more dependency of every backend.
    listing = Path(torchgen.__file__).parent / "packaged/ATen/native/native_functions.yaml"
    overloads = []
    for function in listing.read_text(encoding="utf-8").split("\n- func: ")[1:]:
        signature = function.partition("\n")[0]
        name = signature.partition("(")[0]
        fields = dict(re.findall(r"^  (structured\w*): *([\w.]+)", function, re.MULTILINE))
        out = name if fields.get("structured") == "True" else fields.get("structured_delegate")
        if out:
            iterator = fields.get("structured_inherits") == "TensorIteratorBase"
            own_meta = bool(re.search(r"^    (\w+, )*Meta[,:]", function, re.MULTILINE))
            overloads.append(_Overload(name, out, "SymInt" in signature, iterator, own_meta))
    return overloads


def autocast_policies(torch_include: Path) -> list[tuple[str, str]]:
    header = (torch_include / "ATen/autocast_mode.h").read_text(encoding="utf-8")
    macros = dict(re.findall(r"#define AT_FORALL_(\w+)\(_\)(.*)", header.replace("\\\n", " ")))
    policies = [
        (re.sub(r",\s*", ".", overload), policy)
        for macro, policy in _AUTOCAST_LISTS.items()
        for overload in re.findall(r"\b_\(([\w, ]+)\)", macros[macro])
    ]
    # CUDA gives these a float32 `dtype` through another overload. Casting first does the same.
    redirected = re.findall(r'"([\w.]+)"', macros["DIFFERENT_REDISPATCH_SIGNATURE"])
    return policies + [(name, "Float32") for name in redirected]

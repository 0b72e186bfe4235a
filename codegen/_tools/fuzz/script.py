"""A fault as a stand-alone Python program, which fails for as long as the fault is there."""

from __future__ import annotations

import itertools
import re
from pathlib import Path

import jinja2

from ..conform.model import Backend
from .model import Fault, Kind


def script(fault: Fault, backend: Backend, timeout: float) -> str:
    text = Path(__file__).with_name("script.py.jinja").read_text(encoding="utf-8")
    template = jinja2.Template(
        text, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    return template.render(
        fault=fault,
        Kind=Kind,
        backend=backend,
        timeout=timeout,
        steps=itertools.zip_longest(fault.statements or fault.program, fault.carried, fillvalue=()),
        words=set(re.findall(r"\w+", " ".join(fault.program))),
    )

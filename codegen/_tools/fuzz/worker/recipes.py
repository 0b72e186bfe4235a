"""Writing the random program of a seed, from the recipes in recipes.yaml."""

from __future__ import annotations

import contextlib
import re
from pathlib import Path

import torch
import yaml
from torch import Tensor

from ...conform.worker.trial import tensors_in
from ..model import Program, assigned, operands
from .draft import Draft, Dropped, Refused, is_usable
from .fields import Fields
from .machine import is_in_a_graph

GROUPS = yaml.safe_load(Path(__file__).with_name("recipes.yaml").read_text(encoding="utf-8"))
_FUNCTION = re.compile(r"torch\.(\w+)\((v\d+)(?:, |(?=\)))(.*)")
_ATTEMPTS_AT_A_REFUSAL = 6


def program_of(seed: int, dtypes: tuple[str, ...] | None = None) -> Program:
    draft = Draft(seed, dtypes)
    with contextlib.suppress(Refused):
        for _ in range(draft.rng.randint(6, 18)):
            _add_a_step(draft)
        draft.may_end = True
        for _ in range(_ATTEMPTS_AT_A_REFUSAL * draft.chance(0.5)):
            _add_a_step(draft)
    return tuple(draft.lines)


def _add_a_step(draft: Draft) -> None:
    with draft.step():
        if draft.has_gradients and draft.chance(0.3):
            _differentiate(draft)
            return
        groups = list(GROUPS.values())
        (group,) = draft.rng.choices(groups, [each["weight"] for each in groups])
        fields = Fields(draft)
        text = fields.fill(draft.rng.choice(group["recipes"]))
        # The CPU skips many argument checks for empty tensors.
        has_empty = any(0 in draft.cpu.tensors[name].shape for name in operands(text))
        if fields.must_be_refused or (draft.may_end and has_empty):
            draft.attempt(text, text)
            raise Dropped(may_have_written=True)
        if group.get("gives") == "nothing":
            draft.write(text)
        elif (form := draft.rng.random()) < 0.2 and (in_place := _in_place(text)):
            draft.write(in_place)
        elif form > 0.8 and re.match(r"torch\.[\w.]+\([^;]*\)$", text):
            _write_to_out(draft, fields, text)
        else:
            draft.add(text, on_host=group.get("gives") == "host")


def _in_place(text: str) -> str | None:
    match = _FUNCTION.fullmatch(text)
    if not (match and hasattr(Tensor, f"{match[1]}_")):
        return None
    return f"{match[2]}.{match[1]}_({match[3]}"


def _write_to_out(draft: Draft, fields: Fields, text: str) -> None:
    results = tensors_in(draft.attempt(f"_ = {text}", text))
    if not results or not all(map(is_usable, results)):
        raise Dropped
    # PyTorch promises to cast to `out` only for elementwise operators. The CPU also does for some
    # others, by oversight.
    may_cast = draft.last_call.is_elementwise
    outs = []
    for result in results:
        dtype = fields.dtype() if may_cast and draft.chance(0.2) else result.dtype
        # Several outputs may not overlap, so each of them is a new tensor.
        if draft.chance(0.15):
            outs.append(draft.made(f"torch.empty(0, dtype={dtype})", torch.bool))
        else:
            outs.append((draft.tensor if len(results) > 1 else fields.fitting)(result.shape, dtype))
    out = outs[0] if len(outs) == 1 else f"({', '.join(outs)})"
    draft.write(f"{text[:-1]}, out={out})")


def _differentiate(draft: Draft) -> None:
    tensors = {name: each for name, each in draft.cpu.tensors.items() if is_in_a_graph(each)}
    roots = [name for name, each in tensors.items() if not each.is_leaf]
    if not roots:
        raise Dropped
    root = draft.rng.choice(roots[-2:])
    weights = draft.tensor(tensors[root].shape, tensors[root].dtype)
    if draft.chance(0.3):
        leaf = draft.rng.choice([name for name in tensors if name not in roots])
        # Autograd may keep the weights themselves as `grad`, and add to them next time.
        backward = f"{root}.backward({weights}.clone(), retain_graph=True); "
        draft.add(f"{leaf}.grad.clone()", after=backward)
        return
    made_by = next(line for line in draft.lines if root in assigned(line))
    near = [name for name in operands(made_by) if name in tensors]
    inputs = near if near and draft.chance(0.5) else [n for n in tensors if n not in roots]
    options = "retain_graph=True, materialize_grads=True" + ", create_graph=True" * draft.chance(
        0.3
    )
    draft.add(f"torch.autograd.grad({root}, [{', '.join(inputs[-4:])}], {weights}, {options})")

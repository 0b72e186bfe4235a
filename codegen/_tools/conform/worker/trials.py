"""The calls that each check makes of an OpInfo or a ModuleInfo."""

from __future__ import annotations

import contextlib
import itertools
import random
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from ...._runtime.checking.freedoms import low_rank_product
from ..model import Case, Check
from . import database, layouts, stress
from .outcome import run
from .placement import Placement
from .trial import LeftOut, OnHost, Trial, first_line, map_tensors, tensors_in

Trials = Iterator[Trial | LeftOut]

# Comparing distributions takes hundreds of calls, so only this many samples get it.
_DRAWN_FORWARD_SAMPLES = 16
_DRAWN_OTHER_SAMPLES = 4
# This many samples also get the variants that mostly test the runtime around a kernel: lazy bits, a
# strided `self`, and an empty or integer `out`.
_THOROUGH_SAMPLES = 8
# The stress check uses this many samples for the forward pass, and as many for the gradient.
_STRESSED_SAMPLES = 5


def trials_of(case: Case) -> Trials:
    try:
        yield from _CHECKS[case.check](case)
    except Exception as error:
        yield LeftOut(f"the database cannot make its samples: {first_line(error, 100)}")


def _some(count: int, wanted: int) -> set[int]:
    # Samples come in nested loops, so every nth would keep hitting the same settings.
    return set(random.Random(0).sample(range(count), min(count, wanted)))


def _trial(name: str, index: int, sample: Any) -> Trial:
    args, kwargs = (sample.input, *sample.args), dict(sample.kwargs)
    if name == "tensor_split" and len(args) > 1 and isinstance(args[1], Tensor):
        args = (args[0], OnHost(args[1]), *args[2:])
    if name in ("_foreach_addcmul", "_foreach_addcdiv"):
        args = (*args[:3], *map_tensors(OnHost, args[3:]))
        kwargs = map_tensors(OnHost, kwargs)
    if name != "broadcast_shapes" and not kwargs.get("device") and not tensors_in((args, kwargs)):
        kwargs["device"] = "cpu"
    return Trial(index, database.unseeded(database.INFOS[name].op), args, kwargs)


def _samples(case: Case) -> list[tuple[Trial, Any]]:
    dtype = getattr(torch, case.dtype)
    samples = database.samples(case.operator, dtype, case.check is Check.GRADIENT)
    trials = [_trial(case.operator, index, sample) for index, sample in enumerate(samples)]
    if database.fixes_its_seed(database.INFOS[case.operator].op):
        wanted = _DRAWN_FORWARD_SAMPLES if case.check is Check.FORWARD else _DRAWN_OTHER_SAMPLES
        shuffled = random.Random(0).sample(trials, len(trials))
        for trial in itertools.islice(filter(_is_random, shuffled), wanted):
            trials[trial.sample] = replace(trial, draw_many=True)
    return list(zip(trials, samples, strict=True))


def _is_random(trial: Trial) -> bool:
    state = torch.get_rng_state()
    with contextlib.suppress(Exception):
        run(trial, "cpu")
    return not torch.equal(state, torch.get_rng_state())


def _forward(case: Case) -> Trials:
    for trial, _ in _samples(case):
        yield trial


def _relaid(trial: Trial, layout: Callable[[Tensor], Tensor], variant: str) -> Trial:
    args, kwargs = map_tensors(layout, (trial.args, trial.kwargs))
    return replace(trial, args=args, kwargs=kwargs, variant=variant, plain=trial)


def _with_operands(case: Case) -> Trials:
    for trial, _ in _samples(case):
        if case.operator.startswith("as_strided"):
            yield LeftOut("the operator addresses the storage, so its layout is part of the input")
        elif not tensors_in((trial.args, trial.kwargs)):
            yield LeftOut("the call has no tensor operand")
        else:
            yield trial


def _strided(case: Case) -> Trials:
    for trial in _with_operands(case):
        yield trial if isinstance(trial, LeftOut) else _relaid(trial, layouts.with_gaps, "gaps")


def _layout(case: Case) -> Trials:
    trials = list(_with_operands(case))
    thorough = _some(len(trials), _THOROUGH_SAMPLES)
    for index, trial in enumerate(trials):
        if isinstance(trial, LeftOut):
            yield trial
            continue
        yield _relaid(trial, layouts.permuted, "permuted")
        if index in thorough:
            yield replace(
                _relaid(trial, layouts.lazy, "conjugate or negative bit"), draw_many=False
            )


def _differentiated(case: Case, trial: Trial, sample: Any) -> Trial:
    # An OpInfo's output_process_fn_grad leaves out results that are not unique, but those of
    # svd_lowrank and pca_lowrank do not.
    low_rank = case.operator in ("svd_lowrank", "pca_lowrank")
    select = low_rank_product if low_rank else sample.output_process_fn_grad
    return replace(trial, differentiate=select)


def _gradient(case: Case) -> Iterator[Trial]:
    for trial, sample in _samples(case):
        yield _differentiated(case, trial, sample)


def _stress(case: Case) -> Trials:
    name, gradient_case = database.aten_name(case.operator), replace(case, check=Check.GRADIENT)
    samples = _samples(case)
    gradients = list(_gradient(gradient_case)) if database.applies(gradient_case) else []
    yield from _withheld_gradients(case, samples, gradients)
    for trial in _worth_stressing(case, [trial for trial, _ in samples]):
        yield from stress.with_large_values(trial)
        yield from stress.with_special_values(name, trial)
        yield from stress.with_large_sizes(name, trial)
    for trial in _worth_stressing(case, gradients):
        yield from stress.with_large_values(trial)
        yield from stress.with_large_sizes(name, trial)


def _withheld_gradients(
    case: Case, samples: list[tuple[Trial, Any]], gradients: list[Trial]
) -> Trials:
    """Gradient trials for the samples that the database gives only with requires_grad=False.

    It omits those whose gradient differs from the numerical one, as with embedding's padding_idx.
    """
    if len(samples) <= len(gradients) or not gradients:
        return
    given = {trial.describe() for trial in gradients}
    for trial, sample in samples:
        if trial.describe() not in given:
            first = map_tensors(_requiring_grad, trial.args[0])
            args = (first, *trial.args[1:])
            trial = replace(trial, args=args, variant="with a gradient", is_made_up=True)
            yield _differentiated(case, trial, sample)


def _requiring_grad(tensor: Tensor) -> Tensor:
    return tensor.detach().requires_grad_(tensor.is_floating_point() or tensor.is_complex())


def _worth_stressing(case: Case, trials: list[Trial]) -> list[Trial]:
    def has_operands(trial: Trial) -> bool:
        tensors = tensors_in((trial.args, trial.kwargs))
        is_dense = all(tensor.layout is torch.strided for tensor in tensors)
        return is_dense and 1 < max(map(Tensor.numel, tensors), default=0) <= stress.MOST_ELEMENTS

    if case.operator.startswith("as_strided") or database.leaves_values_undefined(case.operator):
        return []
    chosen = filter(has_operands, random.Random(0).sample(trials, len(trials)))
    if database.fixes_its_seed(database.INFOS[case.operator].op):
        chosen = filter(lambda trial: not _is_random(trial), chosen)
    return list(itertools.islice(chosen, _STRESSED_SAMPLES))


def _inplace(case: Case) -> Trials:
    function = database.unseeded(database.INFOS[case.operator].inplace_variant)
    samples = _samples(case)
    thorough = _some(len(samples), _THOROUGH_SAMPLES)
    for trial, sample in samples:
        trial = replace(trial, function=function, written=tuple(tensors_in(trial.args[0])))
        if sample.broadcasts_input:
            yield replace(trial, raises=RuntimeError, variant="self is too small")
            continue
        yield trial
        if trial.sample in thorough and not case.operator.startswith(("as_strided", "resize")):
            target = map_tensors(layouts.with_gaps, trial.args[0])
            args, written = (target, *trial.args[1:]), tuple(tensors_in(target))
            yield replace(trial, args=args, written=written, variant="gaps", plain=trial)


def _out(case: Case) -> Trials:
    samples = _samples(case)
    thorough = _some(len(samples), _THOROUGH_SAMPLES)
    for trial, _ in samples:
        try:
            placement = Placement(trial, "cpu")
            returned = trial.function(*placement.args, **placement.kwargs)
        except LeftOut as reason:
            yield reason
            continue
        except Exception as error:
            yield LeftOut(f"the CPU raises {first_line(error, 100)}")
            continue
        # A named tuple of results becomes a plain one.
        returned = tuple(returned) if isinstance(returned, tuple) else returned
        results = tensors_in(returned)
        if not results or any(result.layout is not torch.strided for result in results):
            yield LeftOut("the result is not a dense tensor")
            continue
        yield _into(trial, map_tensors(layouts.junk_with_gaps, returned), "out has gaps")
        if trial.sample in thorough:
            empty = map_tensors(lambda like: like.new_empty(0), returned)
            yield _into(trial, empty, "out is empty")
            if any(result.is_floating_point() or result.is_complex() for result in results):
                integers = map_tensors(lambda like: layouts.junk(like.shape, torch.int64), returned)
                yield replace(_into(trial, integers, "out is int64"), raises=RuntimeError)


def _into(trial: Trial, out: Any, variant: str) -> Trial:
    kwargs, written = {**trial.kwargs, "out": out}, tuple(tensors_in(out))
    return replace(trial, kwargs=kwargs, written=written, variant=variant, plain=trial)


def _errors(case: Case) -> Trials:
    info = database.INFOS[case.operator]
    database.seed_samples()
    for index, bad in enumerate(list(info.error_inputs_func(info, "cpu"))):
        yield replace(_trial(case.operator, index, bad.sample_input), raises=bad.error_type)


def _call_module(module: torch.nn.Module, /, *args: Any, **kwargs: Any) -> Any:
    return module(*args, **kwargs)


def _module(case: Case) -> Trials:
    info, dtype = database.INFOS[case.operator], getattr(torch, case.dtype)
    database.seed_samples()
    calls = []
    for training in (True, False) if info.train_and_eval_differ else (True,):
        for sample in info.module_inputs_func(
            info, device="cpu", dtype=dtype, requires_grad=True, training=training
        ):
            constructor, forward = sample.constructor_input, sample.forward_input
            if forward is None:
                continue
            module = info.module_cls(*constructor.args, **constructor.kwargs)
            module.to(dtype).train(training)
            if info.is_lazy:
                with torch.no_grad():
                    module(*forward.args, **forward.kwargs)
            calls.append(((module, *forward.args), forward.kwargs))
    for index, (args, kwargs) in enumerate(calls):
        yield Trial(index, _call_module, args, kwargs, differentiate=lambda x: x, draw_many=True)


_CHECKS: dict[Check, Callable[[Case], Trials]] = {
    Check.FORWARD: _forward,
    Check.STRIDED: _strided,
    Check.GRADIENT: _gradient,
    Check.LAYOUT: _layout,
    Check.INPLACE: _inplace,
    Check.OUT: _out,
    Check.ERRORS: _errors,
    Check.MODULE: _module,
    Check.STRESS: _stress,
}

"""Making a failing program short."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping

from .model import Fault, Program, assigned, operands


def shrink(
    fault: Fault,
    fault_of: Callable[[Program], Fault | None],
    literals_of: Callable[[Program], Mapping[str, str]],
    tries: int,
) -> Fault:
    """The same fault in the simplest program that `tries` runs can find."""
    tried = {fault.program}
    while True:
        for candidate in _simpler(fault.program, literals_of):
            if candidate in tried:
                continue
            if len(tried) > tries:
                return fault
            tried.add(candidate)
            found = fault_of(candidate)
            if found and (found.operator, found.kind) == (fault.operator, fault.kind):
                fault = found
                break
        else:
            return fault


def _simpler(
    program: Program, literals_of: Callable[[Program], Mapping[str, str]]
) -> Iterator[Program]:
    yield _ancestry(program)
    for index in reversed(range(len(program) - 1)):
        if rest := _without(program, index):
            yield rest
    literals = literals_of(program[:-1])
    for index, line in reversed(list(enumerate(program[:-1]))):
        match assigned(line):
            case [name] if name in literals:
                # The literal holds the tensor's final values, so lines that write to it can go.
                later = [each for each in program[index + 1 : -1] if not _writes(each, name)]
                if operands(line) or len(later) < len(program) - index - 2:
                    yield (*program[:index], f"{name} = {literals[name]}", *later, program[-1])


def _writes(line: str, name: str) -> bool:
    return not assigned(line) and name in operands(line)


def _ancestry(program: Program) -> Program:
    """The last line, and those that make its operands."""
    kept, needed = [program[-1]], set(operands(program[-1]))
    for line in reversed(program[:-1]):
        if needed.intersection(assigned(line)):
            kept.append(line)
            needed.update(operands(line))
    return tuple(reversed(kept))


def _without(program: Program, index: int) -> Program | None:
    """Drop a line and all that depends on it, unless the last line does."""
    kept, gone = list(program[:index]), set(assigned(program[index]))
    for line in program[index + 1 : -1]:
        if gone.intersection(operands(line)):
            gone.update(assigned(line))
        else:
            kept.append(line)
    return None if gone.intersection(operands(program[-1])) else (*kept, program[-1])

"""Signatures are read as PyTorch reads them."""

import itertools

import pytest
import torch
from backendgen._aten.signature import TYPES
from backendgen._aten.signature_text import parse_signature
from backendgen._plan.defaults import default_of

SPELLINGS = [
    "(Tensor! out, Tensor x) -> ()",
    "(Tensor !out, Tensor ! other,Tensor!third)->()",
    "(Tensor!? key, Tensor ! ? value = None) -> Tensor",
    "(Tensor(a!)[] keys, Tensor[](b!) values, Tensor![] more, Tensor[]! rest) -> ()",
    "(Tensor(a0!) x, Tensor! y, Tensor(k_new!)? z, Tensor(a1!)?[] w) -> Tensor(a0!)",
    "(Tensor ( a ! ) x, *, Tensor(b!) out) -> (Tensor(a!) first, Tensor(b!) second)",
    "(Tensor(a->*) x, int [ 2 ] size = [1, 2], int[][]? handles=None) -> Tensor(a)[]",
    "( Tensor?[] xs ,\n  Tensor[]? ys,\tstr text = 'a,  b' ) -> ( int[] , Tensor? )",
    "(Tensor x, *) -> (Tensor)",
]


def as_pytorch_reads(text):
    schema = torch._C.parse_schema(f"f{text}")
    arguments = [
        (each.name, str(each.type), each.is_write, each.kwarg_only, each.default_value)
        for each in schema.arguments
    ]
    return arguments, [(each.name, str(each.type), each.is_write) for each in schema.returns]


@pytest.mark.parametrize("text", SPELLINGS)
def test_a_spelling_keeps_its_meaning(text):
    signature = parse_signature(text)
    arguments, returns = as_pytorch_reads(text)
    assert as_pytorch_reads(signature.text) == (arguments, returns)
    assert [(each.name, each.is_mutated, each.keyword_only) for each in signature.arguments] == [
        (name, is_written, by_keyword) for name, _, is_written, by_keyword, _ in arguments
    ]
    assert parse_signature(signature.text) == signature


def test_each_written_argument_gets_a_mark_of_its_own():
    signature = parse_signature("(Tensor! x, Tensor(a0!) y, Tensor!? z) -> ()")
    assert signature.text == "(Tensor(a1!) x, Tensor(a0!) y, Tensor(a2!)? z) -> ()"


def test_pytorch_reads_every_type_and_default_that_is_accepted():
    suffixes = ["", "?", "[]", "[2]", "[]?", "?[]", "[][]", "[2][]", "[0]", "[2]?", "[][2]", "?[2]"]
    defaults = (
        "None 1 -1 007 1. .5 -.5 1e3 1E-3 1e+3 1e999 2j -2j True [] [1] [1,] [-1,2] [1.5] [True]"
    )
    defaults += " [None] [2j] 'a' 9223372036854775808 -9223372036854775808 Mean float long strided"
    defaults += r" '\x41' '\r' '\0' '\101' '\n' '\\r'"
    refused = []
    for base, suffix, default in itertools.product(TYPES, suffixes, ["", *defaults.split()]):
        try:
            signature = parse_signature(f"({base}{suffix} x{'=' * bool(default)}{default}) -> ()")
        except ValueError:
            continue
        if not default or default_of(signature.arguments[0]):
            try:
                as_pytorch_reads(signature.text)
            except Exception:
                refused.append(signature.text)
    assert refused == []

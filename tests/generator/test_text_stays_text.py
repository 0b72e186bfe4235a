import ast
import html
import json
import subprocess
import tomllib

import pytest
from backendgen._emit import literals
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

AWKWARD = (
    '"""\'\'\' {{ 1 + 1 }} {% raw %} \\N \\\n*/ ??/ <script>&amp; | `x` [a](b) é\x7f\u2028 "\\'
)
TEXT = st.text(st.sampled_from("\"'\\\n {}<>*_`&#!-1.|") | st.characters(codec="utf-8"))
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)


@seeded
@given(TEXT)
@example(AWKWARD)
def test_filters_round_trip(text):
    assert ast.literal_eval(literals.python({text: (text,)})) == {text: (text,)}
    assert ast.literal_eval(literals.docstring(text)).split() == text.split()
    assert tomllib.loads(f"key = {literals.toml(text)}") == {"key": text}


@seeded
@given(TEXT.filter(lambda text: text.strip() and "\0" not in text))
@example(AWKWARD)
@example("1. item")
def test_markdown_shows_the_text(text):
    tokens = MarkdownIt("gfm-like", {"linkify": False}).parse(literals.markdown(text))
    assert [token.type for token in tokens] == ["paragraph_open", "inline", "paragraph_close"]
    assert [(part.type, part.content) for part in tokens[1].children] == [
        ("text", " ".join(text.split()))
    ]


@pytest.fixture
def project(work):
    work.write("mine/_partials/header.jinja", "coding: {{ vars.text }}")
    work.write("mine/new/page.html.jinja", "<p>{{ vars.text }}</p>")
    work.write(
        "mine/new/main.cpp.jinja",
        "#include <stdio.h>\nint main() { fputs({{ vars.text | cpp }}, stdout); }\n",
    )
    text = json.dumps(AWKWARD)
    work.generate(f"""
        templates: mine
        vars: {{text: {text}}}
        ops:
          sin: {{kernel: waves.sine, description: {text}}}
          f:
            signature: (Tensor x) -> Tensor
            description: {text}
            expr: x
            output: {{like: x}}
            method: true
            module: F
    """)
    return work


def test_text_reaches_every_language_as_text(project):
    for name, data in project.snapshot().items():
        if name.endswith((".py", ".pyi")):
            compile(data, name, "exec")
    assert project.load("_expressions.py")["f"].__doc__.split() == AWKWARD.split()
    assert tomllib.loads(project.read("out/pyproject.toml"))["project"]["name"] == "torch_acme"
    assert "<script>" not in MarkdownIt().render(project.read("out/README.md"))
    page = project.read("out/page.html")
    assert "<script>" not in page
    assert html.unescape(page) == f"<p>{AWKWARD}</p>"
    subprocess.run(["c++", "-trigraphs", "out/main.cpp", "-o", "main"], check=True)
    assert subprocess.check_output("./main").decode() == AWKWARD

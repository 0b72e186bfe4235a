import pytest
from manual_reader import Reader


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("```sh\nfalse\ntrue\n```", "Status 1"),
        ("```sh\npip install ./absent\n```", "Status 1"),
        ("<!-- fails -->\n```sh\ntrue\n```", "Status 0"),
        ("```python\n1 / 0\n```", "ZeroDivisionError"),
        ("```python\nprint(12)  # 1\n```", "Did not print '1'"),
        ("```sh\necho a b\n```\n<!-- output -->\n```text\nb ... a\n```", "Expected"),
        ("<!-- quotes: schemas/npy.yaml -->\n```yaml\nname: other\n```", "Expected"),
        ("```yaml\nops: {sigmiod: {expr: self}}\n```", "unknown operator"),
        ("```yaml\n# unused.yaml\nschema_version: 1\n```", "backend"),
        ("```c\nint x;\n```", "Nothing checks"),
        ("<!-- not run -->\n```sh\ntrue\n```", "Say why"),
        ("<!-- skip -->\n```sh\ntrue\n```", "Unknown marker"),
    ],
)
def test_a_wrong_example_is_found(text, message, tmp_path):
    page = tmp_path / "page.md"
    page.write_text(text + "\n")
    with pytest.raises(Exception, match=message):
        Reader(tmp_path).follow(page)

"""Every ```python block of the manual runs. A ```py block needs a reader's own files."""

import inspect
import re
import textwrap
from pathlib import Path

import pytest

import ogive as og

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^( *)```(python|py)\n(.*?)^\1```", re.MULTILINE | re.DOTALL)


def blocks(page, language):
    text = page.read_text(encoding="utf-8")
    for match in BLOCK.finditer(text):
        if match[2] == language:
            padding = "\n" * text.count("\n", 0, match.start(3))  # so tracebacks give true lines
            yield compile(padding + textwrap.dedent(match[3]), str(page), "exec")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    list(blocks(page, "py"))  # these must at least parse
    namespace = {"__name__": "example"}
    for code in blocks(page, "python"):
        exec(code, namespace)


def test_the_api_page_has_every_public_name():
    page = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    documented = set(re.findall(r"^::: .*\.(\w+)$", page, re.MULTILINE))
    assert set(dir(og)) - set(og.families.FAMILIES) <= documented


def test_public_signatures_can_be_inspected():
    """Annotations are evaluated here, so a name imported only for type checkers would fail."""
    public = [getattr(module, name) for module in (og, og.priors) for name in module.__all__]
    functions = [each for each in public if inspect.isfunction(each)]
    for kind in filter(inspect.isclass, public):
        members = inspect.getmembers(kind, inspect.isfunction)
        functions += [method for name, method in members if not name.startswith("_")]
    signatures = {function: inspect.signature(function) for function in functions}
    assert "path" in signatures[og.Fit.plot].parameters

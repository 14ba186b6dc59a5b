"""The reference pages are current, and the docstrings that they come from are complete."""

import inspect
import re
import runpy
import sys
from types import SimpleNamespace

import pytest
from support import ROOT


@pytest.fixture(scope="module")
def reference():
    pytest.importorskip("mmengine")
    return SimpleNamespace(**runpy.run_path(str(ROOT / "tools" / "api_reference.py")))


def documented_arguments(docstring):
    """The names that open an entry of the ``Args`` section."""
    section = re.search(r"^Args:\n((?: .*\n)+)", inspect.cleandoc(docstring) + "\n", re.MULTILINE)
    entries = re.findall(r"^    ([\w, ]+):", section[1] if section else "", re.MULTILINE)
    return {name for entry in entries if entry[0] != " " for name in entry.split(", ")}


def faults_of(item, function):
    """The missing and the stale arguments. ``function`` is None for an inherited constructor."""
    if not item.__doc__:
        return ["it has no docstring"]
    if function:
        arguments = inspect.signature(function).parameters.keys() - {"self"}
        return sorted(arguments ^ documented_arguments(item.__doc__))
    owner = next(kind for kind in item.__mro__ if "__init__" in vars(kind))
    if owner is item or owner.__module__ == "builtins" or f"``{owner.__name__}``" in item.__doc__:
        return []
    return [f"it does not say that it takes the arguments of {owner.__name__}"]


@pytest.mark.skipif(sys.version_info < (3, 9), reason="the pages are written on a newer Python")
def test_the_pages_are_current(reference):
    for path, text in reference.pages().items():
        assert path.read_text(encoding="utf-8") == text, "run: python tools/api_reference.py"
        assert set(re.findall(r"```(\w+)", text)) == {"text"}  # test_docs.py runs the other kinds


def test_every_registration_in_the_source_is_listed(reference):
    source = "".join(path.read_text("utf-8") for path in (ROOT / "mmvtext_plugins").rglob("*.py"))
    decorated = re.findall(r"\.register_module\(\)\n(?:class|def) (\w+)", source)
    assert set(decorated) == {name for parts in reference.registered().values() for name in parts}


def test_every_argument_is_documented(reference):
    groups = reference.exported(), reference.shared_arguments(), *reference.registered().values()
    faults = {
        name: faults_of(item, reference.own_function(item))
        for group in groups
        for name, item in group.items()
    }
    assert {name: found for name, found in faults.items() if found} == {}

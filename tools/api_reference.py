"""Write docs/api.md and docs/registry.md from the docstrings. A test checks that they are current.

Usage: python tools/api_reference.py
"""

from __future__ import annotations

import ast
import inspect
import re
import textwrap
from pathlib import Path
from typing import Any, Iterator

import mmvtext_plugins

DOCS = Path(__file__).parents[1] / "docs"
_MADE_BY = "`python tools/api_reference.py` writes this page from the docstrings."
_LISTS = "Args", "Attributes", "Raises", "Required Keys", "Modified Keys", "Added Keys"
_SECTION = re.compile(r"^([A-Z][a-z]+(?: Keys)?):\n((?:(?: .*)?\n)+)", re.MULTILINE)
_REGISTRIES = {
    "MODELS": "Models",
    "TASK_UTILS": "Dictionaries",
    "DATASETS": "Datasets",
    "DATA_SAMPLERS": "Samplers",
    "TRANSFORMS": "Transforms",
    "METRICS": "Metrics",
    "HOOKS": "Hooks",
    "LOOPS": "Loops",
    "OPTIM_WRAPPER_CONSTRUCTORS": "Optimisers",
    "VISUALIZERS": "Visualisers",
}


def exported() -> dict[str, Any]:
    """Return the package's public functions and classes by name."""
    return {name: getattr(mmvtext_plugins, name) for name in sorted(mmvtext_plugins.__all__)}


def result_types() -> dict[str, Any]:
    """Return the package's classes that its public functions return, or that those classes hold."""
    known, found = exported(), {}
    waiting = [
        (one, one.__annotations__.get("return"))
        for one in known.values()
        if inspect.isfunction(one)
    ]
    while waiting:
        owner, annotation = waiting.pop()
        for name in re.findall(r"\w+", str(annotation)):
            kind = getattr(inspect.getmodule(owner), name, None)
            if _is_ours(kind) and name not in {**known, **found} and not name.startswith("_"):
                found[name] = kind
                fields = getattr(kind, "__annotations__", {})
                waiting += [(kind, fields[key]) for key in fields if f" {key}:" in kind.__doc__]
    return dict(sorted(found.items()))


def registered() -> dict[str, dict[str, Any]]:
    """Return our classes in MMOCR's registries, by the kind of part and then by name."""
    import mmvtext_plugins.mm  # noqa: F401

    # isort: split
    from mmocr import registry

    kinds = {
        title: {
            name: part
            for name, part in sorted(getattr(registry, key).module_dict.items())
            if _is_ours(part)
        }
        for key, title in _REGISTRIES.items()
    }
    return {title: parts for title, parts in kinds.items() if parts}


def pages() -> dict[Path, str]:
    """Return the text that each page should have."""
    api = ["# Python API", f"Import each name from `mmvtext_plugins`. {_MADE_BY}"]
    api += ["## Functions and classes", *_entries(exported())]
    api += ["## Results", *_entries(result_types(), with_signatures=False)]
    registry = ["# Registered names", f"A config gives each as a `type`. {_MADE_BY}"]
    for title, parts in registered().items():
        registry += [f"## {title}", *_entries(parts, with_methods=False)]
    return {
        DOCS / "api.md": "\n\n".join(api) + "\n",
        DOCS / "registry.md": "\n\n".join(registry) + "\n",
    }


def _is_ours(value: Any) -> bool:
    return inspect.isclass(value) and value.__module__.startswith("mmvtext_plugins.")


def _entries(
    items: dict[str, Any], with_signatures: bool = True, with_methods: bool = True
) -> Iterator[str]:
    for name, item in items.items():
        yield f"### {name}"
        function = vars(item).get("__init__") if inspect.isclass(item) else item
        if function and with_signatures and (signature := _signature(name, function)):
            yield f"```text\n{signature}\n```"
        yield _markdown(item.__doc__)
        for method_name, method in vars(item).items() if _is_ours(item) and with_methods else ():
            function = getattr(method, "__func__", getattr(method, "fget", method))
            if inspect.isfunction(function) and function.__doc__ and method_name[0] != "_":
                called = not isinstance(method, property)
                title = _signature(method_name, function) if called else method_name
                yield f"#### `{' '.join(title.split())}`"
                yield _markdown(function.__doc__)


def _signature(name: str, function: Any) -> str:
    """The call as the source writes it, without annotations. Empty for a generated function."""
    try:
        definition = ast.parse(textwrap.dedent(inspect.getsource(function))).body[0]
    except OSError:
        return ""
    arguments = definition.args  # type: ignore[attr-defined]
    for node in ast.walk(arguments):
        if isinstance(node, ast.arg):
            node.annotation = None
    call = re.sub(r"^(?:self|cls)(?:, |$)", "", ast.unparse(arguments))
    return textwrap.fill(f"{name}({call})", 100, subsequent_indent="    ")


def _markdown(docstring: str | None) -> str:
    def section(match: re.Match[str]) -> str:
        title, body = match[1], textwrap.dedent(match[2]).strip()
        if title.startswith("Example"):
            return f"```text\n{body}\n```\n\n"
        if title not in _LISTS or ":" not in body:
            return f"**{title}:** {' '.join(body.split())}\n\n"
        items = (" ".join(item.split()) for item in re.split(r"\n(?=\S)", body))
        bullets = (re.sub(r"^(?:- )?([\w*, ]+):", r"- `\1`:", item) for item in items)
        return "\n".join([f"**{title}:**\n", *bullets, "\n"])

    text = re.sub(r":\w+:`~?(?:[\w.]+\.)?|``", "`", inspect.cleandoc(docstring or ""))
    return _SECTION.sub(section, text + "\n").strip()


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")

"""Write docs/api.md and docs/registry.md from the docstrings. A test checks that they are current.

Usage: python tools/api_reference.py
"""

from __future__ import annotations

import dataclasses
import inspect
import re
import textwrap
from pathlib import Path
from typing import Any, Iterator

import mmvtext_plugins
from mmvtext_plugins.tracking.settings import Settings

DOCS = Path(__file__).parents[1] / "docs"
_MADE_BY = "`python tools/api_reference.py` writes this page from the docstrings."
_HOW_TO_REGISTER = (
    "A config can give any of these names as a `type`, once it has the line\n"
    '`custom_imports = dict(imports=["mmvtext_plugins.mm"])`.'
)
_MOST_WITHOUT_AN_INDEX = 3
_LISTS = "Args", "Attributes", "Raises", "Required Keys", "Modified Keys", "Added Keys"
_SECTION = re.compile(r"^([A-Z][a-z]+(?: Keys)?):\n((?:(?:-? .*)?\n)+)", re.MULTILINE)
# The heading for each registry, in the page's order.
_REGISTRIES = {
    "MODELS": "Models",
    "TASK_UTILS": "Dictionaries",
    "DATASETS": "Datasets",
    "DATA_SAMPLERS": "Samplers",
    "FUNCTIONS": "Collate functions",
    "TRANSFORMS": "Transforms",
    "METRICS": "Metrics",
    "HOOKS": "Hooks",
    "LOOPS": "Loops",
    "OPTIM_WRAPPER_CONSTRUCTORS": "Optimiser constructors",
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
            is_public = inspect.isclass(kind) and _is_ours(kind) and not name.startswith("_")
            if is_public and name not in {**known, **found}:
                found[name] = kind
                fields = getattr(kind, "__annotations__", {})
                waiting += [(kind, fields[key]) for key in fields if f" {key}:" in kind.__doc__]
    return dict(sorted(found.items()))


def registered() -> dict[str, dict[str, Any]]:
    """Return what we register in MMEngine, MMOCR and mmdet, by heading and then by name."""
    import mmvtext_plugins.mm  # noqa: F401

    # isort: split
    import mmdet.registry
    import mmengine.registry
    import mmocr.registry

    kinds: dict[str, dict[str, Any]] = {title: {} for title in _REGISTRIES.values()}
    for module in (mmengine.registry, mmocr.registry, mmdet.registry):
        for key, registry in vars(module).items():
            is_parent = key.startswith("MMENGINE_")  # imported from MMEngine, under another name
            if isinstance(registry, mmengine.registry.Registry) and not is_parent:
                for name, part in registry.module_dict.items():
                    if _is_ours(part):  # a registry without a heading raises a KeyError
                        kinds[_REGISTRIES[key]][name] = part
    return {title: dict(sorted(parts.items())) for title, parts in kinds.items()}


def shared_arguments() -> dict[str, Any]:
    """Return the unregistered classes to which registered ones pass their other arguments."""
    from mmvtext_plugins.mm.datasets.base import VideoTextDataset

    return {"Settings": Settings, "VideoTextDataset": VideoTextDataset}


def own_function(item: Any) -> Any:
    """Return a function itself, or a class's constructor if our source defines it, or None."""
    if not inspect.isclass(item):
        return item
    is_written = _is_ours(item.__init__) and not dataclasses.is_dataclass(item)
    return item.__init__ if is_written else None


def pages() -> dict[Path, str]:
    """Return the text that each page should have."""
    api = ["# Python API", f"Import these names from `mmvtext_plugins`.\n{_MADE_BY}"]
    api += _chapter("Functions and classes", exported())
    api += _chapter("Tracker settings", {"Settings": Settings})
    api += _chapter("Results", result_types(), with_signatures=False)
    registry = ["# Registered names", f"{_HOW_TO_REGISTER}\n{_MADE_BY}"]
    for title, parts in {**registered(), "Shared arguments": shared_arguments()}.items():
        registry += _chapter(title, parts, with_methods=False)
    return {
        DOCS / "api.md": "\n\n".join(api) + "\n",
        DOCS / "registry.md": "\n\n".join(registry) + "\n",
    }


def _is_ours(value: Any) -> bool:
    return str(getattr(value, "__module__", "")).startswith("mmvtext_plugins.")


def _chapter(
    title: str, items: dict[str, Any], with_signatures: bool = True, with_methods: bool = True
) -> Iterator[str]:
    yield f"## {title}"
    if len(items) > _MOST_WITHOUT_AN_INDEX:
        yield ",\n".join(f"[{name}](#{_anchor(name)})" for name in items)
    for name, item in items.items():
        yield f"### {name}"
        if with_signatures and (function := own_function(item)):
            yield _signature(name, function)
        yield _markdown(item.__doc__)
        if with_methods and inspect.isclass(item):
            yield from _members(item)


def _anchor(name: str) -> str:
    """Return a heading's anchor. That of ``Track`` is numbered, since ``track`` comes first."""
    lower = name.lower()
    return f"{lower}-1" if name != lower and lower in mmvtext_plugins.__all__ else lower


def _members(kind: type) -> Iterator[str]:
    """Describe the public methods and properties of a class that have a docstring."""
    for name, member in vars(kind).items():
        function = getattr(member, "__func__", getattr(member, "fget", member))
        if inspect.isfunction(function) and function.__doc__ and not name.startswith("_"):
            yield f"#### {kind.__name__}.{name}"
            if not isinstance(member, property):
                yield _signature(name, function)
            yield _markdown(function.__doc__)


def _signature(name: str, function: Any) -> str:
    """Return a code block of the call with its default values, and without annotations."""
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name not in ("self", "cls")
    ]
    call = textwrap.fill(f"{name}{inspect.Signature(parameters)}", 100, subsequent_indent="    ")
    return f"```text\n{call}\n```"


def _markdown(docstring: str | None) -> str:
    """Convert a Google-style docstring to Markdown."""

    def section(match: re.Match[str]) -> str:
        title, body = match[1], textwrap.dedent(match[2]).strip()
        if title.startswith("Example"):
            return f"```text\n{body}\n```\n\n"
        if title not in _LISTS:
            return f"**{title}:** {' '.join(body.split())}\n\n"
        items = (" ".join(item.split()) for item in re.split(r"\n(?=\S)", body))
        if not title.endswith("Keys"):  # those are written as a list already
            items = (re.sub(r"^([\w, ]+):", _as_bullet, item) for item in items)
        return "\n".join([f"**{title}:**\n", *items, "\n"])

    text = re.sub(r":\w+:`~?(?:[\w.]+\.)?|``", "`", inspect.cleandoc(docstring or ""))
    return _SECTION.sub(section, text + "\n").strip()


def _as_bullet(names: re.Match[str]) -> str:
    return "- " + re.sub(r"\w+", r"`\g<0>`", names[0])


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")

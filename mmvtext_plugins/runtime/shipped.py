"""Finding the files that ship with the package but are not modules: configs, tools, constraints."""

from __future__ import annotations

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]


def shipped(name: str) -> Path:
    """Return the path of the shipped file or folder ``name``.

    An installed package has it in its ``.mim`` folder. A checkout has it beside the package.
    """
    installed = _PACKAGE / ".mim" / name
    return installed if installed.exists() else _PACKAGE.parent / name


def is_checkout() -> bool:
    """Whether the package runs from its source tree, as in an editable install."""
    return not (_PACKAGE / ".mim").exists()

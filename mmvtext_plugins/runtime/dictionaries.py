"""The recognisers' character dictionaries that ship with the package."""

from __future__ import annotations

from pathlib import Path

from mmvtext_plugins.core.errors import InputError


def dictionary_path(name: str) -> Path:
    """Find the file of a character dictionary.

    Args:
        name: The name of a shipped dictionary, or the path of a file with one character per line.

    Returns:
        The path of the file.
    """
    shipped = {file.stem: file for file in Path(__file__).with_name("dicts").glob("*.txt")}
    path = shipped.get(name, Path(name))
    if not path.is_file():
        raise InputError(f"{name}: is neither a file nor one of {', '.join(sorted(shipped))}")
    return path

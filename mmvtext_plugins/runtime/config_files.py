"""Copying our configs out of the package, since mmengine cannot name them as bases there."""

from __future__ import annotations

from pathlib import Path

from mmvtext_plugins.runtime.files import PathLike
from mmvtext_plugins.runtime.ownership import Owner
from mmvtext_plugins.runtime.shipped import shipped


def copy_configs(out: PathLike, *, force: bool = False) -> list[Path]:
    """Copy the package's configs into a folder, where they can be edited or used as bases.

    Nothing is written if that would replace a file which you have changed.

    Args:
        out: The folder to write into.
        force: Also replace files that ``copy_configs`` did not write, or that were changed since.

    Returns:
        The paths of the copies.
    """
    source = shipped("configs")
    copies = {
        Path(out, file.relative_to(source)): file.read_bytes()
        for file in sorted(source.rglob("*.py"))
    }
    owner = Owner("configs", force)
    owner.claim(copies, content_of=copies.__getitem__)
    for copy, content in copies.items():
        owner.write(copy, content)
    return list(copies)

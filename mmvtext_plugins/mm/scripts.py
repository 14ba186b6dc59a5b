"""Running the scripts that MMOCR ships, so that ours cannot drift from what ``mim`` runs."""

from __future__ import annotations

import runpy
from pathlib import Path

import mmocr

from mmvtext_plugins.mm.compat import show_input_errors_plainly


def run_mmocr_script(name: str) -> None:
    """Run one of MMOCR's scripts in this process, with this process's command line.

    Args:
        name: The script's name without ``.py``, such as ``train`` or ``test``.
    """
    show_input_errors_plainly()
    runpy.run_path(
        str(Path(mmocr.__file__).parent / ".mim" / "tools" / f"{name}.py"), run_name="__main__"
    )

"""Repairs that make OpenMMLab's packages work with current libraries and with video.

Each takes effect only where it is needed. docs/stock-models.md lists those that users meet.
"""

from __future__ import annotations

import sys
from pathlib import Path

from mmvtext_plugins.mm.compat.errors import show_input_errors_plainly
from mmvtext_plugins.mm.compat.mmcv_ops import supply_mmcv_ops
from mmvtext_plugins.mm.compat.numpy_names import restore_numpy_names
from mmvtext_plugins.mm.compat.runner import repair_runner

__all__ = ["repair_stack", "show_input_errors_plainly"]


def repair_stack() -> None:
    """Apply every repair that this environment needs. Call it once."""
    restore_numpy_names()
    supply_mmcv_ops()
    repair_runner()

    # These import mmocr, which may be impossible without the first two repairs.
    from mmvtext_plugins.mm.compat.inferencer import repair_inferencer
    from mmvtext_plugins.mm.compat.mmocr_models import repair_models
    from mmvtext_plugins.mm.compat.transforms import repair_transforms

    repair_models()
    repair_transforms()
    repair_inferencer()
    if "/mmocr/.mim/tools/" in Path(sys.argv[0] if sys.argv else "").as_posix():
        show_input_errors_plainly()  # the program is MMOCR's script, and not a user's own

"""Puts our versions of mmcv's compiled ops in place, where mmcv-lite lacks them."""

from __future__ import annotations

import importlib.machinery
import importlib.util
import sys
import types
from typing import Any, Callable

from mmvtext_plugins.core.errors import InputError
from mmvtext_plugins.mm.ops import grouping, layers


class _Extension(types.ModuleType):
    """A substitute for ``mmcv._ext``. A missing op raises an error only when it is called."""

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name.startswith("__"):
            raise AttributeError(name)

        def missing(*args: Any, **kwargs: Any) -> None:
            raise InputError(
                f"this model calls mmcv's compiled op {name!r}, which mmcv-lite lacks. "
                "Replace mmcv-lite with a full build of mmcv to run it"
            )

        return missing


def supply_mmcv_ops() -> None:
    """Give mmcv-lite the ops that MMOCR's models call. A full mmcv is left as it is."""
    if "mmcv._ext" in sys.modules or importlib.util.find_spec("mmcv._ext") is not None:
        return
    extension = sys.modules["mmcv._ext"] = _Extension("mmcv._ext")
    extension.__spec__ = importlib.machinery.ModuleSpec(extension.__name__, None)
    vars(extension).update(
        nms=layers.nms, contour_expand=grouping.contour_expand, pixel_group=grouping.pixel_group
    )

    # The ops with gradients replace mmcv's autograd functions whole, so that torch derives them.
    import mmcv.ops

    op: Any
    for module, function, op in (
        ("deform_conv", "DeformConv2dFunction", layers.deform_conv2d),
        ("modulated_deform_conv", "ModulatedDeformConv2dFunction", layers.modulated_deform_conv2d),
        ("roi_align", "RoIAlignFunction", layers.roi_align),
        ("roi_align_rotated", "RoIAlignRotatedFunction", layers.roi_align_rotated),
    ):
        names = vars(sys.modules[f"mmcv.ops.{module}"])
        names[function].apply = staticmethod(op)
        names[op.__name__] = vars(mmcv.ops)[op.__name__] = op

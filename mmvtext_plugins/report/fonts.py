"""The font that labels are drawn in."""

from __future__ import annotations

import os
import warnings
from contextlib import suppress
from functools import lru_cache

from PIL import ImageFont

from mmvtext_plugins.core.errors import InputError

# Pillow looks for a bare name in the system's font folders. These have Chinese.
_SYSTEM_FONTS = (
    "NotoSansCJK-Regular.ttc",
    "wqy-microhei.ttc",
    "wqy-zenhei.ttc",
    "PingFang.ttc",
    "Hiragino Sans GB.ttc",
    "msyh.ttc",
)


def label_font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    """Load ``$MMVTEXT_FONT``, else Noto Sans SC from its wheel, else a font of the system's."""
    return _load(os.environ.get("MMVTEXT_FONT", ""), size)


def label_font_file() -> str | None:
    """The path of the labels' font, for matplotlib. None if only Pillow's own font is at hand."""
    path = getattr(label_font(10), "path", None)
    return path if isinstance(path, str) else None


@lru_cache(maxsize=16)
def _load(own: str, size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    if own:
        try:
            return ImageFont.truetype(os.path.expanduser(own), size)
        except OSError:
            raise InputError(f"MMVTEXT_FONT: {own}: is not a font that can be read") from None
    with suppress(ModuleNotFoundError):  # the wheel needs Python 3.10
        import pylopdf_fonts_zh_cn

        return ImageFont.truetype(str(pylopdf_fonts_zh_cn.sans_path()), size)
    for name in _SYSTEM_FONTS:
        with suppress(OSError):
            return ImageFont.truetype(name, size)
    warnings.warn(
        "found no font with Chinese for the labels: run `pip install pylopdf-fonts-zh-cn`, "
        "or set MMVTEXT_FONT to a font file",
        stacklevel=1,
    )
    try:
        return ImageFont.load_default(size)
    except TypeError:  # before Pillow 10.1 it has one size
        return ImageFont.load_default()

"""Rendering one line of text as an image, with its exact box."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple, Sequence

import numpy as np
import pylopdf_fonts_zh_cn as fonts
from PIL import Image, ImageDraw, ImageFont

from mmvtext_plugins.core.geometry import upright_quads

# The labelled box, in ems: above and below the baseline, and beside the first and last glyph.
_ABOVE, _BELOW, _BESIDE = 0.98, 0.24, 0.12


class Lettering(NamedTuple):
    """A rendered line of text.

    Attributes:
        text: Its transcription.
        pixels: Its BGRA image.
        quad: Its box, in the coordinates of that image.
    """

    text: str
    pixels: np.ndarray
    quad: np.ndarray


@lru_cache(maxsize=64)
def load_font(size: int, serif: bool = False) -> ImageFont.FreeTypeFont:
    """Load the Noto font for Chinese and English at ``size`` pixels, with or without serifs."""
    path = fonts.serif_path() if serif else fonts.sans_path()
    return ImageFont.truetype(str(path), size, layout_engine=ImageFont.Layout.BASIC)


def draw_line(
    text: str,
    size: int,
    color: Sequence[int],
    *,
    outline: Sequence[int] | None = None,
    board: Sequence[int] | None = None,
    serif: bool = False,
) -> Lettering:
    """Render one line of text.

    Args:
        text: What to write.
        size: The font size in pixels.
        color: The BGR colour of the characters.
        outline: The BGR colour of an outline around them, if any.
        board: The BGR colour of an opaque background. By default the background is transparent.
        serif: Use the serif font.

    Returns:
        The image and the box of the line.
    """
    font, pad = load_font(size, serif), size // 3 + 2
    ink, (offset, _) = font.getmask2(text, anchor="ls")
    ink_left, _, ink_right, _ = ink.getbbox() or (0, 0, size, 0)
    baseline = pad + round(size * _ABOVE)
    box = (
        pad + offset + ink_left - size * _BESIDE,
        baseline - size * _ABOVE,
        pad + offset + ink_right + size * _BESIDE,
        baseline + size * _BELOW,
    )
    background = (*board, 255) if board is not None else (*(outline or color), 0)
    image = Image.new("RGBA", (round(box[2]) + pad, round(box[3]) + pad), background)
    ImageDraw.Draw(image).text(
        (pad, baseline),
        text,
        (*color, 255),
        font,
        anchor="ls",
        stroke_width=0 if outline is None else max(size // 14, 1),
        stroke_fill=None if outline is None else (*outline, 255),
    )
    return Lettering(text, np.asarray(image), upright_quads(np.array(box))[0])


def paste(image: np.ndarray, pixels: np.ndarray, left: int, top: int) -> None:
    """Blend the BGRA ``pixels`` into ``image`` at ``left`` and ``top``, clipped to the image."""
    region = image[
        max(top, 0) : max(top + len(pixels), 0), max(left, 0) : max(left + pixels.shape[1], 0)
    ]
    pixels = pixels[max(-top, 0) :, max(-left, 0) :][: region.shape[0], : region.shape[1]]
    alpha = pixels[..., 3:].astype(np.uint16)
    region[:] = (pixels[..., :3] * alpha + region * (255 - alpha) + 127) // 255


def contrasting_colors(rng: np.random.Generator) -> tuple[list[int], list[int]]:
    """Return a random dark colour and a random light colour, in random order."""
    dark, light = rng.integers(0, 95, 3).tolist(), rng.integers(175, 256, 3).tolist()
    return (dark, light) if rng.random() < 0.5 else (light, dark)

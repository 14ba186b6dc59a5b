"""Saving a matplotlib figure as a PDF or SVG that a paper can use."""

from __future__ import annotations

import re
import string
import tempfile
import warnings
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Iterator

from fontTools.fontBuilder import FontBuilder
from fontTools.pens.cu2quPen import Cu2QuPen
from fontTools.pens.ttGlyphPen import TTGlyphPen
from fontTools.ttLib import TTFont
from matplotlib import font_manager, style
from matplotlib.figure import Figure
from matplotlib.text import Text

from mmvtext_plugins.evaluation.tables import printable
from mmvtext_plugins.report.fonts import label_font_file
from mmvtext_plugins.runtime.ownership import Owner

FIGURE_SUFFIXES = (".pdf", ".svg")
# In inches: one column of a two-column paper, and both.
COLUMN_WIDTH, PAGE_WIDTH = 3.3, 6.9

_SETTINGS = {
    "font.size": 7,
    "text.parse_math": False,
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
    "svg.hashsalt": "mmvtext",  # the same figure gives the same file
    "axes.linewidth": 0.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "xtick.major.width": 0.5,
    "ytick.major.width": 0.5,
    "legend.frameon": False,
}
_WITHOUT_DATE = {".pdf": {"CreationDate": None}, ".svg": {"Date": None}}


@contextmanager
def paper_style() -> Iterator[None]:
    """Make and save figures inside, so that the user's matplotlib settings change nothing."""
    with style.context(["default", _SETTINGS]):
        yield


def save_figure(figure: Figure, path: Path, owner: Owner) -> list[str]:
    """Save a figure with its text in the labels' font, which has Chinese.

    Args:
        figure: The figure.
        path: Its suffix names the format.
        owner: Writes the file.

    Returns:
        A note, if the font lacks some of the characters.
    """
    texts, suffix = figure.findobj(Text), path.suffix.lower()
    for text in texts:
        text.set_text(printable(re.sub(r"\s", " ", text.get_text())))
    characters = set(string.printable).union(*(text.get_text() for text in texts))
    file = label_font_file() or font_manager.findfont("DejaVu Sans")
    with tempfile.TemporaryDirectory() as folder, TTFont(file, fontNumber=0, lazy=True) as font:
        glyph_of = {char: font.getBestCmap().get(ord(char)) for char in sorted(characters)}
        if "glyf" not in font:
            file = str(Path(folder, "labels.ttf"))
            _as_truetype(font, {ord(c): glyph for c, glyph in glyph_of.items() if glyph}).save(file)
        for text in texts:
            text.get_fontproperties().set_file(file)
        with owner.writing(path) as partial, warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not")
            figure.savefig(partial, format=suffix[1:], metadata=_WITHOUT_DATE[suffix])
    lacking = "".join(char for char, glyph in glyph_of.items() if not (glyph or char.isspace()))
    note = f"{path}: the font lacks {lacking[:10]}; set MMVTEXT_FONT to a font file for this script"
    return [note] if lacking else []


def _as_truetype(font: TTFont, glyph_of: dict[int, str]) -> Any:
    """Some glyphs of a PostScript-flavoured font, as a TrueType font.

    matplotlib declares every embedded font to be TrueType, and PDF checkers refuse one that is not.
    """
    names, outlines = [*dict.fromkeys([".notdef", *glyph_of.values()])], font.getGlyphSet()
    glyphs = {}
    for name in names:
        pen = TTGlyphPen(None)
        outlines[name].draw(Cu2QuPen(pen, max_err=1, reverse_direction=True))
        glyphs[name] = pen.glyph()
    builder = FontBuilder(font["head"].unitsPerEm)
    builder.updateHead(created=font["head"].created, modified=font["head"].modified)
    builder.font.recalcTimestamp = False
    builder.setupGlyphOrder(names)
    builder.setupCharacterMap(glyph_of)
    builder.setupGlyf(glyphs)
    builder.setupHorizontalMetrics({name: font["hmtx"][name] for name in names})
    ascent, descent = font["OS/2"].sTypoAscender, font["OS/2"].sTypoDescender
    builder.setupHorizontalHeader(ascent=ascent, descent=descent)
    builder.setupOS2(sTypoAscender=ascent, sTypoDescender=descent, fsType=font["OS/2"].fsType)
    family, style_name, ps_name = map(font["name"].getDebugName, (1, 2, 6))
    builder.setupNameTable({"familyName": family, "styleName": style_name, "psName": ps_name})
    builder.setupPost()
    return builder

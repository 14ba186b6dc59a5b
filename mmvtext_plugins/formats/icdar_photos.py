"""ICDAR's labels for photographs: one text file each, with rows of ``x1,y1,...,x4,y4,text``."""

from __future__ import annotations

import re

import numpy as np

from mmvtext_plugins.core.errors import InputError, located
from mmvtext_plugins.core.table import TextTable
from mmvtext_plugins.formats.fields import check_box_count
from mmvtext_plugins.formats.naming import video_name

_NUMBER = r'"?[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"?'
# The separator is whichever follows the first number. The text is the rest, and may hold it too.
_ROW = re.compile(
    rf"[ \t]*(?P<corners>{_NUMBER} *(?P<separator>[,;\t|])(?: *{_NUMBER} *(?P=separator)){{6}}"
    rf" *{_NUMBER}) *(?:(?P=separator)(?P<text>.*))?"
)
# MOTChallenge's rows also start with eight numbers, of which the last two are a score and a class.
_MOT_ROW = re.compile(rf"\d+,-?\d+,(?:{_NUMBER},){{4}}(?:-?[01](?:\.\d*)?),-?\d\d?,[-\d.,]+")
# What other benchmarks put before the text: MLT a script, and RCTW a flag for difficult text.
_AFTER_SCRIPT = re.compile(
    r"(?:Arabic|Bangla|Chinese|Hindi|Japanese|Korean|Latin|Mixed|None|Symbols),(.*)"
)
_AFTER_FLAG = re.compile(r'([01]),"(.*)"')
# A line before the first row is a title, unless it has so many numbers that it is a damaged row.
_WHOLE_FIELD, _NUMBERS_IN_A_ROW = re.compile(r"(?<![\w.])\d+(?:\.\d+)?(?![\w.])"), 4
_BLANK = re.compile(r"[\s,;]*")


def photo_name(stem: str) -> str:
    """Return the photograph's name for a label file's stem: ``img_1`` for ``gt_img_1``.

    The stems ``res_img_1`` and ``img_1`` give the same name.
    """
    return video_name(re.sub(r"^gt_(?=.)", "", stem, flags=re.IGNORECASE))


def matches_signature(opening: str) -> bool:
    """Whether a file that starts with ``opening`` is in this format."""
    rows = [line for line in _lines(opening) if _ROW.fullmatch(line)]
    return bool(rows) and not all(map(_MOT_ROW.fullmatch, rows[:-1] or rows))


def read(text: str) -> TextTable:
    """Parse one photograph's labels, as a video of one frame in which each box is a track."""
    corners: list[list[str]] = []
    texts = []
    for number, line in enumerate(_lines(text), 1):
        row = _ROW.fullmatch(line)
        is_title = not corners and len(_WHOLE_FIELD.findall(line)) < _NUMBERS_IN_A_ROW
        if row:
            corners.append([value.strip(' "') for value in row["corners"].split(row["separator"])])
            texts.append((row["text"] or "").strip())
            separator = row["separator"]
        elif not is_title and not _BLANK.fullmatch(line):
            raise InputError(f"line {number}: expected x1,y1,x2,y2,x3,y3,x4,y4,text")
    if not corners and not _BLANK.fullmatch(text):
        raise InputError("has no row of x1,y1,x2,y2,x3,y3,x4,y4,text")
    if len(texts) > 1 and all(text.endswith(separator) for text in texts):
        texts = [text.rstrip(separator) for text in texts]  # a spreadsheet's empty last column
    with located("frame 1"):
        check_box_count(len(corners))
    return TextTable.of(
        np.array(corners, float),
        track=np.arange(len(corners)) + 1,
        text=[text or None for text in _transcriptions(texts)],
        labelled_frames=[0],
    )


def _lines(text: str) -> list[str]:
    """Split at line ends. Unlike ``splitlines``, keep a transcription's unusual separators."""
    return re.split(r"\r\n?|\n", text)


def _transcriptions(texts: list[str]) -> list[str]:
    if all(map(_AFTER_SCRIPT.fullmatch, texts)):
        return [_AFTER_SCRIPT.sub(r"\1", text) for text in texts]
    flagged = list(filter(None, map(_AFTER_FLAG.fullmatch, texts)))
    if len(flagged) == len(texts):
        return ["###" if row[1] == "1" else row[2] for row in flagged]
    # A spreadsheet puts quotation marks around a text that holds a comma or one of them.
    return [
        text[1:-1].replace('""', '"') if re.fullmatch(r'"(?:[^"]|"")*"', text) else text
        for text in texts
    ]

"""Reading the output of MMOCR's inferencers: one JSON file per frame, named after its image."""

from __future__ import annotations

import re
from typing import List, Optional, Sequence

import msgspec
import numpy as np

from mmvtext_plugins.core.errors import InputError, located
from mmvtext_plugins.core.geometry import reading_order
from mmvtext_plugins.core.table import TextTable
from mmvtext_plugins.formats.fields import check_box_count, frame_index
from mmvtext_plugins.formats.frames_json import parse_json
from mmvtext_plugins.formats.polygons import quads_of
from mmvtext_plugins.formats.sources import Source, decode

_OWN_KEYS = re.compile(
    r'\W*"(?:rec_texts|rec_scores|det_polygons|det_scores|polygons|scores|texts)"'
)


class _Frame(msgspec.Struct):
    det_polygons: Optional[List[List[float]]] = None
    det_scores: Optional[List[float]] = None
    rec_texts: Optional[List[str]] = None
    rec_scores: Optional[List[Optional[float]]] = None
    polygons: Optional[List[List[float]]] = None
    scores: Optional[List[float]] = None
    texts: Optional[List[str]] = None


_DECODER = msgspec.json.Decoder(_Frame, strict=False)


def split_name(source: Source) -> tuple[str, str] | None:
    """Split a file's name into its video and frame number, or return None if it has no number.

    ``clip_000012.json`` is frame 12 of ``clip``.
    """
    match = re.fullmatch(r"(.*?)[ _-]*([0-9]+)", source.relative.stem)
    return (match[1], match[2]) if match and source.suffix == ".json" else None


def is_frame_file(source: Source, encoding: str | None) -> bool:
    """Whether ``source`` starts as a result of MMOCR's inferencer does."""
    with located(source):
        return _OWN_KEYS.match(source.opening(encoding)) is not None


def read(sources: Sequence[Source], encoding: str | None) -> TextTable:
    """Read one video's numbered files ``sources``, and return its detections, without track ids."""
    numbers = [int((split_name(source) or ("", "1"))[1]) for source in sources]
    shift = 1 if min(numbers) == 0 else 0  # some tools count extracted frames from 0
    parts = []
    for source, number in zip(sources, numbers):
        with located(source):
            parts.append(
                _read_frame(decode(source.read(), encoding), frame_index(str(number + shift)))
            )
    return TextTable.concatenate(parts)


def _read_frame(text: str, frame: int) -> TextTable:
    # The inferencer saves NaN as the confidence of an empty reading.
    text = re.sub(
        r'("rec_scores":\s*\[)([^\]]*)', lambda m: m[1] + m[2].replace("NaN", "null"), text
    )
    found = parse_json(text, _DECODER, "a result of MMOCR's inferencer")
    polygons = found.det_polygons or found.polygons or []
    check_box_count(len(polygons))
    score = np.full(len(polygons), np.nan)
    for given in (found.det_scores or found.scores, found.rec_scores):
        if given:
            if len(given) != len(polygons):
                raise InputError(f"has {len(given)} scores for {len(polygons)} polygons")
            score = np.nan_to_num(score, nan=1) * np.nan_to_num(np.array(given, float))
    quads = reading_order(quads_of(polygons, [frame] * len(polygons)))
    texts = found.rec_texts or found.texts
    return TextTable.of(quads, frame, score=score, text=texts or None, labelled_frames=[frame])

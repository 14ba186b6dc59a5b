"""The content of each kind of file that ``spot`` writes."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from functools import partial
from itertools import chain
from typing import Callable, Iterable, Iterator

import numpy as np

from mmvtext_plugins.core.geometry import VERTICAL_RATIO
from mmvtext_plugins.core.text import CAPTION, HAN, KANA
from mmvtext_plugins.formats import bovtext
from mmvtext_plugins.formats.spot_details import CueLine, SpotDetails, StoredCue
from mmvtext_plugins.formats.spreadsheet import to_csv
from mmvtext_plugins.formats.subtitles import Cue, milliseconds, to_srt, to_vtt
from mmvtext_plugins.spotting.tracks import SUBTITLE, TICKER, Track
from mmvtext_plugins.spotting.video import Spotted

_CHINESE_OR_KANA = re.compile(f"[{HAN}{KANA}]")
_COLUMNS = (
    *("id", "start", "end", "first_frame", "last_frame"),
    *("text", "category", "language", "subtitle", "score", "role"),
)


def _row(track: Track) -> tuple[object, ...]:
    times = round(track.start, 3), round(track.end, 3), track.first + 1, track.last + 1
    tags = track.category, track.language, track.subtitle, track.score, track.role
    return track.id, *times, track.text, *tags


def json_line(track: Track) -> str:
    """A track as one line of JSON. ``box`` is where it mostly is, in fractions of the picture."""
    fields = {**dict(zip(_COLUMNS, _row(track))), "box": np.round(track.bounds, 4).tolist()}
    return json.dumps(fields, ensure_ascii=False) + "\n"


def in_one_language(cues: Iterable[Cue], chinese: bool) -> list[Cue]:
    """The cues with only their Chinese lines, or only the others. One of no letters is in both."""
    kept: list[Cue] = []
    for cue in cues:
        lines = cue.text.split("\n")
        wanted = [line for line in lines if bool(_CHINESE_OR_KANA.search(line)) == chinese]
        text = "\n".join(dict.fromkeys(wanted) if any(map(str.isalpha, cue.text)) else lines[:1])
        if kept and (kept[-1].text, kept[-1].last + 1) == (text, cue.first):
            kept[-1] = kept[-1]._replace(last=cue.last, end=cue.end)
        elif text:
            kept.append(cue._replace(text=text))
    return kept


def _details(spotted: Spotted) -> SpotDetails:
    """The cues, with the ids of the tracks that each of their lines was read from."""
    ids_of_line = defaultdict(list)  # a line's words or phrases are tracks of their own
    for track in spotted.tracks:
        ids_of_line[track.stored_at].append(track.id)
    captions = sorted(spotted.subtitles, key=lambda caption: caption.box[1])
    spans = [(caption.stages[0].first, caption.stages[-1].last) for caption in captions]
    firsts, lasts = np.reshape(spans, (-1, 2)).T
    cues = []
    for cue in spotted.cues:
        shared = np.minimum(lasts, cue.last) - np.maximum(firsts, cue.first)
        shown, lines = [captions[index] for index in np.flatnonzero(shared >= 0)], []
        for text in cue.text.split("\n"):
            whole = [one for one in shown if one.final.text == text]
            sources = whole[:1] or [one for one in shown if f" {one.final.text} " in f" {text} "]
            shown = [one for one in shown if one not in sources]
            ids = [ids_of_line[stage.stored_at] for one in sources for stage in one.stages]
            lines.append(CueLine(text, tuple(chain.from_iterable(ids))))
        start, end = (milliseconds(time) / 1000 for time in (cue.start, cue.end))
        frames = int(cue.first) + 1, int(cue.last) + 1
        cues.append(StoredCue(*frames, start, end, bool(cue.doubtful), lines))
    return SpotDetails(spotted.size, cues)


def _ass(spotted: Spotted) -> Iterator[bytes]:
    from mmvtext_plugins.formats.ass import AssEvent, to_ass  # its library is slow to import

    def event(line: Track, start: float, end: float) -> AssEvent:
        corner, other = np.reshape(line.bounds, (2, 2)) * spotted.size
        centre, (width, height) = (corner + other) / 2, other - corner
        way = np.multiply(line.travel, spotted.size) * (not line.evidence.still) / 2
        vertical = height > VERTICAL_RATIO * width and len(line.text) > 1
        moves_to = tuple(centre + way) if way.any() or line.role == TICKER else None
        size = width if vertical else height
        x, y = centre - way
        return AssEvent(start, end, line.text, line.role, x, y, size, moves_to, vertical)

    others = [line for line in spotted.lines if line.category == CAPTION and line.role != SUBTITLE]
    events = [event(caption.final, caption.start, caption.end) for caption in spotted.subtitles]
    events += [event(line, line.start, line.end) for line in others]
    yield to_ass(sorted(events, key=lambda one: (one.start, one.y, one.x)), spotted.size).encode()


def _srt_of_one_language(chinese: bool, spotted: Spotted) -> list[bytes]:
    return [to_srt(in_one_language(spotted.cues, chinese)).encode()]


WRITERS: dict[str, Callable[[Spotted], Iterable[bytes]]] = {
    "json": lambda spotted: bovtext.write_parts(spotted.tables(), _details(spotted)),
    "srt": lambda spotted: [to_srt(spotted.cues).encode()],
    "vtt": lambda spotted: [to_vtt(spotted.cues).encode()],
    "ass": _ass,
    # Without the mark at its start, Excel shows Chinese as noise.
    "csv": lambda spotted: [to_csv([_COLUMNS, *map(_row, spotted.tracks)]).encode("utf-8-sig")],
    "jsonl": lambda spotted: (json_line(track).encode() for track in spotted.tracks),
    "zh.srt": partial(_srt_of_one_language, True),
    "en.srt": partial(_srt_of_one_language, False),
}
LANGUAGE_KINDS = "zh.srt", "en.srt"

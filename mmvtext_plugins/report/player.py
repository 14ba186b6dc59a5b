"""``view``: a page that plays a video with its boxes, searches them and edits the subtitles."""

from __future__ import annotations

import hashlib
import json
import os
import zlib
from base64 import b64encode
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

import msgspec
import numpy as np

from mmvtext_plugins.core.geometry import reading_order
from mmvtext_plugins.core.groups import run_starts
from mmvtext_plugins.core.labels import frame_text
from mmvtext_plugins.core.table import NO_TRACK, TextTable
from mmvtext_plugins.core.text import category_of
from mmvtext_plugins.evaluation.evaluate import Labels, load
from mmvtext_plugins.formats.subtitles import OPENING_BRACE, SRT_MARKUP
from mmvtext_plugins.report.inputs import (
    find_result,
    misfit_notes,
    output_path,
    spot_details_of,
    stem_of,
)
from mmvtext_plugins.report.page import write_page
from mmvtext_plugins.report.style import box_label, distinct_labels, track_color
from mmvtext_plugins.runtime.extras import needs_extra
from mmvtext_plugins.runtime.files import PathLike, fingerprint, unicode_name
from mmvtext_plugins.runtime.ownership import Owner

# A line that is gone for longer than this and comes back is another hit.
_LONGEST_GAP_SECONDS = 1


@dataclass
class Player:
    """What :func:`view` wrote.

    Attributes:
        path: The page.
        video: The file that the page plays: the original, or a copy that browsers can play.
        frames: Its number of frames.
        notes: Warnings of damage to the video, and of a result that does not fit it.
    """

    path: Path
    video: Path
    frames: int
    notes: list[str]

    def __str__(self) -> str:
        return "\n".join([*self.notes, f"{self.path}: open it in a browser; it plays {self.video}"])


def view(
    video: PathLike,
    result: Labels,
    out: PathLike | None = None,
    *,
    encoding: str | None = None,
    force: bool = False,
) -> Player:
    """Write a page that plays a video with its boxes, in which subtitles can be corrected.

    Args:
        video: A video, or a folder of frames. The page links to it.
        result: Its result or truth, or a folder or zip that holds it.
        out: The page to write. By default it is ``<stem>.html``, in the current folder.
        encoding: The encoding of the result, if it is not UTF-8.
        force: Also replace a page that ``view`` did not write, or that was changed since.

    Returns:
        The page, the file that it plays, and any warnings.
    """
    with needs_extra("video"):
        from mmvtext_plugins.report.playback import prepare

    video = Path(video)
    path = output_path(out or f"{stem_of(video)}.html", ".html", ".htm")
    owner = Owner("view", force)
    found = find_result(video, result, path, owner, encoding)
    boxes, details = load(found), spot_details_of(found)
    # Named by content, so that it is made once and is never a file of the user's.
    playback = prepare(video, path.with_name(f"{path.stem}.{fingerprint(video)[:12]}.mp4"))
    frames = len(playback.times)
    notes = [playback.problem] if playback.problem else []
    notes += misfit_notes(video, frames, playback.size, boxes, details)
    data = {
        "size": playback.size,
        "cues": msgspec.to_builtins(details.cues) if details else None,
        **_box_data(boxes[boxes.frame < frames], playback.times),
    }
    write_page(
        owner,
        path,
        "player.html",
        name=unicode_name(video.name or stem_of(video)),
        link=_link(playback.file, path),
        file=playback.file.name,
        notes=notes,
        data={
            **data,
            # The browser keeps a person's corrections under this, for this result alone.
            "digest": hashlib.sha256(json.dumps(data).encode()).hexdigest()[:16],
            "stem": unicode_name(stem_of(video)),
            "srtMarkup": [SRT_MARKUP.pattern, OPENING_BRACE.pattern],
        },
    )
    return Player(path, playback.file, frames, notes)


def _box_data(boxes: TextTable, times: np.ndarray) -> dict[str, Any]:
    """The boxes and hits in the form that ``player_data.js`` reads."""
    labels, label = distinct_labels(boxes.track, frame_text(boxes))
    hit, first, last = _hits(label, boxes.frame, times)
    roles = boxes.role.filled(boxes.category.map(category_of)).map(str, "")
    middle = np.rint(boxes.quad[first, :, 1].mean(axis=1))
    hits = [label[first], roles.codes[first], boxes.frame[first], boxes.frame[last], middle]
    corners = np.rint(reading_order(boxes.quad).reshape(-1, 8))
    return {
        "labels": [
            [
                "" if track == NO_TRACK else str(track),
                text,
                box_label(track, text),
                track_color(track),
            ]
            for track, text in labels
        ],
        "roles": list(roles.values),
        "steps": _pack(np.diff(np.rint(times * 1e6), prepend=0), "<f8"),
        "counts": _pack(np.bincount(boxes.frame, minlength=len(times)), "<i4"),
        "boxes": _pack(np.column_stack([hit, corners]), "<i4"),
        "hits": _pack(np.column_stack(hits), "<i4"),
    }


def _hits(
    label: np.ndarray, frame: np.ndarray, times: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Group the boxes into hits, which are the appearances of each label, in order of time.

    Returns:
        Each box's hit, and each hit's first and last box.
    """
    order = np.argsort(label, kind="stable")
    opens = run_starts(label[order])
    opens[1:] |= (np.diff(times[frame[order]]) > _LONGEST_GAP_SECONDS) & (np.diff(frame[order]) > 1)
    first, last = order[opens], order[np.roll(opens, -1)]
    in_time = np.argsort(first)
    hit = np.empty(len(label), int)
    hit[order] = np.argsort(in_time)[np.cumsum(opens) - 1]
    return hit, first[in_time], last[in_time]


def _pack(numbers: np.ndarray, dtype: str) -> str:
    """Deflate numbers and encode them as Base64. As JSON, an hour's boxes would be slow to open."""
    return b64encode(zlib.compress(numbers.astype(dtype).tobytes(), 3)).decode()


def _link(file: Path, page: Path) -> str:
    """The URL of ``file`` relative to ``page``, so that the two can be moved together."""
    try:
        return quote(os.fsencode(Path(os.path.relpath(file, page.parent)).as_posix()))
    except ValueError:  # on another drive
        return file.resolve().as_uri()

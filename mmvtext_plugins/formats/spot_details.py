"""What ``spot`` adds to its result JSON about the whole video: the frame's size, and the cues.

Other tools take every top-level key for a frame's number, but pass over a box's unknown keys. So
the file's first box carries ``frame_size``, and a box on each cue's first frame carries ``cues``.
"""

from __future__ import annotations

from collections import deque
from typing import Any, Callable, Dict, List, NamedTuple, Optional, Tuple

import msgspec

from mmvtext_plugins.core.limits import MAX_FRAME_NUMBER


class CueLine(msgspec.Struct, frozen=True):
    """One line of a cue, with the ids of the tracks that it was read from."""

    text: str
    ids: Tuple[int, ...]


class StoredCue(msgspec.Struct):
    """A cue of the SRT. Frames count from 1 and include both ends; times are seconds."""

    first_frame: int
    last_frame: int
    start: float
    end: float
    doubtful: bool
    lines: List[CueLine]


class SpotDetails(NamedTuple):
    """The width and height of the frames that a result was made on, and its cues in order."""

    frame_size: tuple[int, int]
    cues: list[StoredCue]


class _Carrier(msgspec.Struct, gc=False):
    frame_size: Optional[Tuple[int, int]] = None
    cues: Tuple[StoredCue, ...] = ()


def attacher(details: SpotDetails) -> Callable[[int, list[Any]], None]:
    """Make a function that puts ``details`` on boxes, when given each frame's boxes in order."""
    size, waiting = [details.frame_size], deque(details.cues)

    def attach(frame: int, boxes: list[Any]) -> None:
        if boxes and size:
            boxes[0].frame_size = size.pop()
        while boxes and waiting and waiting[0].first_frame <= frame + 1:
            boxes[0].cues = [*(boxes[0].cues or ()), waiting.popleft()]

    return attach


def read(text: str) -> SpotDetails | None:
    """The details in a result's JSON, or None if it has none in this form."""
    if '"frame_size"' not in text:
        return None
    try:
        frames = msgspec.json.decode(text, type=Dict[str, msgspec.Raw]).values()
        boxes = [
            box
            for frame in map(bytes, frames)
            if b'"cues"' in frame or b'"frame_size"' in frame
            for box in msgspec.json.decode(frame, type=List[_Carrier], strict=False)
        ]
    except msgspec.DecodeError:  # another tool may use the same keys for something else
        return None
    sizes = [box.frame_size for box in boxes if box.frame_size]
    cues = [cue for box in boxes for cue in box.cues]
    return SpotDetails(sizes[0], cues) if sizes and all(map(_is_sound, cues)) else None


def _is_sound(cue: StoredCue) -> bool:
    in_range = 1 <= cue.first_frame <= cue.last_frame <= MAX_FRAME_NUMBER
    return in_range and 0 <= cue.start <= cue.end <= MAX_FRAME_NUMBER

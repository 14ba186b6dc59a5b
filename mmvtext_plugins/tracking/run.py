"""Running any tracker over a whole video."""

from __future__ import annotations

import importlib
import inspect
import os
import runpy
import sys
from functools import lru_cache
from typing import Any, Callable, Protocol

import numpy as np
from numpy.typing import ArrayLike

from mmvtext_plugins.core.errors import InputError
from mmvtext_plugins.core.table import NO_TRACK, TextTable
from mmvtext_plugins.runtime.parallel import progress
from mmvtext_plugins.tracking.voting import with_commonest_text


class Tracker(Protocol):
    """The interface that a tracker must have.

    It may also have ``finish(table)``, a second pass over the video. If its ``update`` has a
    parameter named ``image``, that gets the frame's BGR pixels.
    """

    def reset(self) -> None:
        """Forget everything, before a new video."""

    def update(self, frame: int, rows: TextTable) -> ArrayLike:
        """Return one track id for each row of this frame. An id of -1 drops the row."""


@lru_cache(maxsize=32)
def _image_parameter(update: Callable[..., Any]) -> inspect.Parameter | None:
    try:
        return inspect.signature(update).parameters.get("image")
    except ValueError:  # a compiled function may have no signature
        return None


def checked_ids(
    tracker: Tracker, frame: int, rows: TextTable, image: Callable[[], np.ndarray] | None = None
) -> np.ndarray:
    """Give one frame to a tracker, and check its answer.

    Args:
        tracker: Any :class:`Tracker`.
        frame: The frame's index, from 0.
        rows: The frame's boxes.
        image: Gives the frame's BGR pixels. It is called only for a tracker that takes them.

    Returns:
        One id for each row, or -1 for a row that is dropped.
    """
    update: Callable[..., ArrayLike] = tracker.update
    parameter = _image_parameter(getattr(update, "__func__", update))
    if parameter and image:
        ids = np.asarray(update(frame, rows, image=image()))
    elif parameter and parameter.default is parameter.empty:
        raise InputError(
            f"{type(tracker).__name__}.update needs each frame's image, and these detections come "
            "without their video. Run it as a spotter's track_head, or give image a default"
        )
    else:
        ids = np.asarray(update(frame, rows))
    if ids.shape != (len(rows),) or (ids.size and ids.dtype.kind not in "iu"):
        raise InputError(
            f"frame {frame + 1}: {type(tracker).__name__}.update must return one integer for "
            f"each of the {len(rows)} rows, not {ids!r:.80}"
        )
    return ids.astype(np.int64, copy=False)


def track_video(tracker: Tracker, detections: TextTable) -> TextTable:
    """Link a video's boxes frame by frame, then run the second pass.

    Args:
        tracker: Any :class:`Tracker`. It is reset first.
        detections: One video's boxes.

    Returns:
        The tracks.
    """
    tracker.reset()
    ids = np.full(len(detections), NO_TRACK)
    frames = progress(
        detections.frame_slices(), detections.name, len(detections.labelled_frames), "frame"
    )
    for frame, rows in frames:
        ids[rows] = checked_ids(tracker, frame, detections[rows])
    return finish_tracks(tracker, detections.replace(track=ids))


def finish_tracks(tracker: Tracker, linked: TextTable) -> TextTable:
    """Run the tracker's second pass. If it has none, give each track its commonest reading.

    Args:
        tracker: The tracker that gave the ids.
        linked: One video's boxes with their ids. Those with -1 are dropped.

    Returns:
        The final tracks.
    """
    finished: TextTable = getattr(tracker, "finish", with_commonest_text)(
        linked[linked.track != NO_TRACK]
    )
    return finished


def import_tracker(name: str) -> Any:
    """Import a user's tracker.

    Args:
        name: ``module:Class`` or ``path/to/file.py:Class``.

    Returns:
        The class, which has the methods ``reset`` and ``update``.
    """
    source, _, attribute = name.rpartition(":")
    if source.endswith(".py"):
        if not os.path.isfile(source):
            raise InputError(f"{source}: no such file")
        names = runpy.run_path(source)
    else:
        sys.path.append(os.getcwd())  # a console script, unlike python, does not look here
        try:
            names = vars(importlib.import_module(source))
        except (ImportError, ValueError) as error:
            raise InputError(f"the tracker {name!r} cannot be imported ({error})") from None
        finally:
            sys.path.pop()
    found = names.get(attribute)
    if not (hasattr(found, "reset") and hasattr(found, "update")):
        raise InputError(f"{name}: is not a class with the methods reset and update")
    return found

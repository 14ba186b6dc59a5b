"""The table of boxes that holds a video's text, for ground truth and predictions alike."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass
from typing import Any, Iterable, Iterator, Optional, Sequence, Union

import numpy as np
from numpy.typing import ArrayLike

from mmvtext_plugins.core.errors import InputError
from mmvtext_plugins.core.groups import commonest
from mmvtext_plugins.core.limits import MAX_COORDINATE
from mmvtext_plugins.core.strings import Strings

NO_TRACK = -1

TEXT_COLUMNS = ("text", "track_text", "category", "language", "quality", "role")
COLUMNS = ("frame", "track", "quad", "score", "keyframe", *TEXT_COLUMNS)

TextLike = Union[Strings, Iterable[Optional[str]], None]


@dataclass(eq=False)
class TextTable:
    """The text boxes of one video, as columns with one row per box.

    The rows are in order of frame and, within a frame, in the file's order. ``len(table)`` is the
    number of boxes, and ``table[rows]`` selects rows by a slice, a mask or an array of indices.

    Attributes:
        frame: Frame indices, from 0.
        track: Track ids, or -1 where a box has none.
        quad: The corners in pixels, of shape (rows, 4, 2).
        score: The confidence, or NaN where a box has none.
        keyframe: False for a box that is known to be interpolated.
        text: The box's text in this frame, as the file has it.
        track_text: The text of the box's whole track.
        category, language, quality: The box's tags, as the file spells them.
        role: The role that ``spot`` gave the text, such as ``subtitle`` or ``watermark``.
        labelled_frames: The frames that were labelled or searched, with or without text, ascending.
        embeds: The boxes' embeddings for a tracker, as float32 of shape (rows, dimensions), or
            None. A row of zeros is a box with no embedding. Result files never hold them.
        name: The video's name.
        scenario: The video's scenario, such as the name of its folder in a dataset.
    """

    frame: np.ndarray
    track: np.ndarray
    quad: np.ndarray
    score: np.ndarray
    keyframe: np.ndarray
    text: Strings
    track_text: Strings
    category: Strings
    language: Strings
    quality: Strings
    role: Strings
    labelled_frames: np.ndarray
    name: str = ""
    scenario: str = ""
    embeds: np.ndarray | None = None

    @classmethod
    def of(
        cls,
        quad: ArrayLike = (),
        frame: ArrayLike = 0,
        *,
        track: ArrayLike = NO_TRACK,
        score: ArrayLike = np.nan,
        keyframe: ArrayLike = True,
        text: TextLike = None,
        track_text: TextLike = None,
        category: TextLike = None,
        language: TextLike = None,
        quality: TextLike = None,
        role: TextLike = None,
        labelled_frames: ArrayLike = (),
        name: str = "",
        scenario: str = "",
        embeds: ArrayLike | None = None,
    ) -> TextTable:
        """Build a table from whichever columns are known.

        Args:
            quad: The corners in pixels, as eight numbers or four points per box.
            frame, track, score, keyframe: One value per box, or a single value for all boxes.
            text, track_text, category, language, quality, role: One string or None per box.
            labelled_frames: Further frames that were labelled or searched, and have no box.
            name, scenario: The video's name and scenario.
            embeds: One vector per box.

        Returns:
            The table, sorted by frame.
        """
        quads = np.asarray(quad, np.float64).reshape(-1, 4, 2)
        count = len(quads)
        frames = np.full(count, frame, np.int64)
        _check_coordinates(quads, frames)
        table = cls(
            frame=frames,
            track=np.full(count, track, np.int64),
            quad=quads,
            score=np.full(count, score, np.float64),
            keyframe=np.full(count, keyframe, bool),
            text=_strings(text, count),
            track_text=_strings(track_text, count),
            category=_strings(category, count),
            language=_strings(language, count),
            quality=_strings(quality, count),
            role=_strings(role, count),
            labelled_frames=np.union1d(np.asarray(labelled_frames, np.int64), frames),
            name=name,
            scenario=scenario,
        )
        return (table if embeds is None else table.with_embeds(embeds))._in_frame_order()

    @classmethod
    def concatenate(cls, tables: Sequence[TextTable]) -> TextTable:
        """Join the ``tables`` of parts of one video. The first part gives the name."""
        if len(tables) < 2:
            return tables[0] if tables else cls.of()
        columns = {
            column: (Strings if column in TEXT_COLUMNS else np).concatenate(
                [getattr(table, column) for table in tables]
            )
            for column in COLUMNS
        }
        labelled = np.unique(np.concatenate([table.labelled_frames for table in tables]))
        joined = tables[0].replace(labelled_frames=labelled, embeds=_join_embeds(tables), **columns)
        return joined._in_frame_order()

    def __len__(self) -> int:
        return len(self.frame)

    def __getitem__(self, rows: slice | np.ndarray) -> TextTable:
        columns = [getattr(self, column)[rows] for column in COLUMNS]
        embeds = None if self.embeds is None else self.embeds[rows]
        return TextTable(*columns, self.labelled_frames, self.name, self.scenario, embeds)  # type: ignore[call-arg]

    def replace(self, **changes: Any) -> TextTable:
        """Return a table with the attributes in ``changes`` replaced. The others are shared."""
        return dataclasses.replace(self, **changes)

    def with_text(self, text: TextLike) -> TextTable:
        """Return a table with ``text``, which has one string or None per box, as its texts."""
        return self.replace(text=_strings(text, len(self)))

    def with_embeds(self, embeds: ArrayLike | None) -> TextTable:
        """Return a table with ``embeds``, which has one vector per box, or with None for none."""
        return self.replace(embeds=None if embeds is None else _embeds(embeds, self.frame))

    def without_ids(self) -> TextTable:
        """Return a table in which every track id is -1."""
        return self.replace(track=np.full(len(self), NO_TRACK))

    def frame_slices(self) -> Iterator[tuple[int, slice]]:
        """Iterate over the labelled frames, giving each one's index and the slice of its rows."""
        starts = np.searchsorted(self.frame, self.labelled_frames, "left").tolist()
        stops = np.searchsorted(self.frame, self.labelled_frames, "right").tolist()
        return zip(self.labelled_frames.tolist(), map(slice, starts, stops))

    def rows_of(self, frame: int) -> slice:
        """Return the slice of the rows that lie on ``frame``."""
        return slice(*np.searchsorted(self.frame, [frame, frame + 1]))

    def only_frames(self, frames: np.ndarray) -> TextTable:
        """Return a table of the boxes on ``frames``, which become its labelled frames."""
        return self[np.isin(self.frame, frames)].replace(labelled_frames=np.unique(frames))

    def track_index(self) -> np.ndarray:
        """Return each row's track, renumbered from 0. A box with no id is a track of its own."""
        ids, index = np.unique(self.track, return_inverse=True)
        alone = self.track == NO_TRACK
        if not alone.any():
            return index
        index[alone] = len(ids) + np.arange(alone.sum())
        return np.unique(index, return_inverse=True)[1]

    def commonest_in_track(self, column: Strings) -> Strings:
        """Return, for each row, the value that its track has most often in ``column``."""
        track = self.track_index()
        return Strings(commonest(track, column.codes, column.present)[track], column.values)

    def _in_frame_order(self) -> TextTable:
        if (self.frame[1:] >= self.frame[:-1]).all():
            return self
        return self[np.argsort(self.frame, kind="stable")]


def _strings(values: TextLike, count: int) -> Strings:
    if values is None:
        return Strings.absent(count)
    column = values if isinstance(values, Strings) else Strings.of(values)
    if len(column) != count:
        raise InputError(f"{len(column)} texts were given for {count} boxes")
    return column


def _embeds(values: ArrayLike, frames: np.ndarray) -> np.ndarray | None:
    embeds = np.asarray(values, np.float32)
    if not len(frames) and not embeds.size:
        return embeds if embeds.ndim == 2 and not len(embeds) else None
    if embeds.ndim != 2 or len(embeds) != len(frames) or not embeds.size:
        raise InputError(
            f"embeds must hold one vector for each of {len(frames)} boxes, but its shape is "
            f"{embeds.shape}"
        )
    finite = np.isfinite(embeds).all(1)
    if not finite.all():
        raise InputError(f"frame {frames[finite.argmin()] + 1}: an embedding is not finite")
    return embeds


def _join_embeds(tables: Sequence[TextTable]) -> np.ndarray | None:
    parts = [table for table in tables if len(table)]
    widths = sorted({part.embeds.shape[1] for part in parts if part.embeds is not None})
    if not widths:
        return None
    if len(widths) > 1:
        raise InputError(f"a video's embeddings differ in length: {widths[0]} and {widths[1]}")
    return np.concatenate(
        [
            np.zeros((len(part), widths[0]), np.float32) if part.embeds is None else part.embeds
            for part in parts
        ]
    )


def _check_coordinates(quads: np.ndarray, frames: np.ndarray) -> None:
    usable = np.abs(quads) <= MAX_COORDINATE
    if not usable.all():
        row, corner, axis = np.argwhere(~usable)[0]
        raise InputError(
            f"frame {frames[row] + 1}: the coordinate {quads[row, corner, axis]:g} is not a "
            f"finite number within {MAX_COORDINATE:,} pixels"
        )

"""Online association: linking each frame's boxes to the open tracks, in bounded memory."""

from __future__ import annotations

import math
from collections import deque
from typing import Any, Tuple

import numpy as np

from mmvtext_plugins.core.errors import InputError
from mmvtext_plugins.core.geometry import Shapes, iou_matrix
from mmvtext_plugins.core.table import TextTable
from mmvtext_plugins.core.text import normalize
from mmvtext_plugins.tracking.appearance import embed_likeness, unit_vectors
from mmvtext_plugins.tracking.association import UNASSIGNED, assign, text_likeness, weighted
from mmvtext_plugins.tracking.captions import LASTING_FRAMES, LONGEST_DROPOUT
from mmvtext_plugins.tracking.contradiction import PLAUSIBLE_SCORE, SURE_SCORE, contradict
from mmvtext_plugins.tracking.sampling import LONGEST_STRIDE, SPARSE_STRIDE, STEPS_IN_A_STRIDE
from mmvtext_plugins.tracking.settings import Settings
from mmvtext_plugins.tracking.voting import confidence

# A box is half as likely this far from where it is expected: line heights, plus frames of travel.
_REACH, _REACH_PER_SPEED = 1.0, 0.5
# The spread of the logarithm of a box's height. Its length varies twice as much.
_SIZE_SPREAD = 0.4
# The share of a track's prediction error that is added to its velocity.
_VELOCITY_GAIN = 0.7
# How many other shifts the camera vote tries when its winner leaves a box unexplained.
_RIVAL_SHIFTS = 6
# The camera vote is skipped if every box has more than this affinity with its track.
_SURE_AFFINITY = 0.25
# How fast a track that is out of sight loses its claim on a box.
_FADING = 0.05
# A track that drifts more slowly than this, in line heights per frame, stands still.
_STILL_SPEED = 0.02
# A box within this of a track's expected place, in line heights, and of its size, in spreads, is
# that track misread until the second pass finds that the reading lasts. Higher merges more cuts.
_ON_COURSE = 0.5
# A box that surely looks like a track counts as this near to it, wherever it is. Higher follows
# larger jumps, and confuses more copies of one word.
_NEARNESS_OF_A_LOOKALIKE = 0.6
# How much of a track's embedding is left after each new box.
_EMBED_MOMENTUM = 0.7

# One box: its centre, size, height, normalised reading and confidence.
_Box = Tuple[complex, complex, float, str, float]


def _squared_length(values: np.ndarray) -> np.ndarray:
    """Return the squared length of each complex number."""
    squares: np.ndarray = (values * values.conj()).real
    return squares


def _vote_on_camera_shift(
    residual: np.ndarray,
    distance_squared: np.ndarray,
    similarity: np.ndarray,
    height_squared: np.ndarray,
) -> tuple[complex, float]:
    """Estimate a sudden shift of the camera, by a vote of the boxes.

    Args:
        residual: The offset of each box (column) from the expected centre of each track (row).
        distance_squared: The squared lengths of those offsets.
        similarity: The similarity of each pair, without regard to position.
        height_squared: The square of each box's line height.

    Returns:
        The offset that most boxes share, and about how many boxes support it.
    """
    # 1. Each box votes for its offset from the most similar track. At six heights it counts half.
    vote_weight = similarity / (1 + distance_squared / (36 * height_squared))
    votes = vote_weight.argmax(0), np.arange(len(height_squared))
    offsets = residual[votes]
    # 2. Each vote is supported by all votes that lie within about one line height of it.
    disagreement = _squared_length(offsets - offsets[:, None])
    support = vote_weight[votes] / (1 + disagreement / height_squared) ** 2
    # 3. The best supported vote wins, and the shift is the weighted mean of its supporters.
    best = support[support.sum(1).argmax()]
    total_support = best.sum() + 1e-12
    camera_shift = best @ offsets / total_support

    # 4. Among repeats of one word, a shift that is wrong by one row fits all but the boxes at one
    # edge. So find the box that has a similar track and that the winner explains least.
    unexplained = similarity[votes] - best * (1 + distance_squared[votes] / (36 * height_squared))
    outlier = unexplained.argmax()
    if unexplained[outlier] > 0.7 and total_support > 1:
        # 5. That box's offsets from its best tracks are the rivals of the winning shift.
        rivals = np.append(
            camera_shift, residual[np.argsort(-vote_weight[:, outlier])[:_RIVAL_SHIFTS], outlier]
        )
        # 6. Keep the shift under which a sample of up to 32 boxes fits the tracks best.
        sample = slice(None, None, len(height_squared) // 32 + 1)
        error = _squared_length(residual[:, sample] - rivals[:, None, None])
        fit = similarity[:, sample] / (1 + error / height_squared[sample]) ** 2
        camera_shift = rivals[fit.max(1).sum(1).argmax()]
    return camera_shift, total_support


class _Track:
    """The state of one open track.

    Positions are complex numbers, x + iy. So is ``size``, whose parts are the scaled logarithms of
    the length and the height.
    """

    __slots__ = (
        "believed",
        "centre",
        "confidence",
        "drift",
        "embed",
        "hits",
        "id",
        "last_centre",
        "last_reading",
        "quad",
        "seen",
        "settled",
        "size",
        "still",
        "streak",
        "text",
        "velocity",
    )

    def __init__(self, number: int, frame: int, box: _Box, velocity: complex) -> None:
        self.id, self.seen, self.velocity = number, frame, velocity
        self.centre, self.size, _, self.text, self.confidence = box
        self.last_centre, self.last_reading = self.centre, self.text
        self.drift = 0j  # like velocity, but slow, and blind to the jump at a change of line
        self.hits = self.streak = 1
        self.settled = self.still = False
        self.believed = ""  # its latest confident reading
        self.quad: np.ndarray | None = None
        self.embed: Any = 0.0  # a fading sum of its boxes' embeddings

    def is_on_course(self, box: _Box) -> bool:
        """Return whether a box has nearly the position and the size that the track predicts."""
        centre, size, height, _, _ = box
        return max(abs(centre - self.centre) / height, abs(size - self.size)) < _ON_COURSE

    def follow(self, frame: int, box: _Box) -> bool:
        """Update the track with a box. Return True if it is still and its text has changed."""
        centre, size, height, reading, weight = box
        unseen, hits = frame - self.seen, self.hits
        repeats = reading == self.last_reading
        if repeats or not self.settled:
            step = (centre - self.last_centre) / unseen
            self.drift += (step - self.drift) / (hits if hits < 10 else 10)
        self.velocity += (centre - self.centre) * (_VELOCITY_GAIN if hits > 1 else 1) / unseen
        self.centre = self.last_centre = centre
        self.size = (self.size + size) / 2
        self.seen, self.hits, self.last_reading = frame, hits + 1, reading
        self.streak = self.streak + 1 if repeats else 1
        self.still = hits >= LASTING_FRAMES - 1 and abs(self.drift) < _STILL_SPEED * height

        # A moving track reads as its surest recent box; a still one holds on to what it settled on.
        held, lasting = self.still and self.settled, self.streak >= LASTING_FRAMES
        self.settled = self.settled or lasting
        self.confidence *= 0.97
        surest = weight >= self.confidence
        if surest:
            self.confidence = weight
        if reading != self.text and reading and (lasting or (surest and not held)):
            self.text = reading
            return held
        return False


class Linker:
    """Assigns each frame's boxes to the open tracks by position, size, text and embedding.

    Matrices have one row per track and one column per box.

    Args:
        settings: The tracker's settings.
    """

    def __init__(self, settings: Settings) -> None:
        self._settings, self._motion = settings, settings.motion
        self._tracks: list[_Track] = []
        self._last_id = 0
        self._frame: int | None = None
        self._stride = 0  # the usual step between two calls, in which gaps are counted
        self._steps: deque[int] = deque(maxlen=STEPS_IN_A_STRIDE)
        self._camera = 0j
        self._embed_length = 0

    def link(self, frame: int, rows: TextTable) -> np.ndarray:
        """Link one frame's boxes to the open tracks, and start a track for each other box.

        Args:
            frame: The frame's index, which must be greater than that of the last call.
            rows: The frame's boxes.

        Returns:
            The track id of each box.
        """
        elapsed = self._advance(frame)
        if not len(rows):
            return np.zeros(0, np.int64)
        shapes, tracks = Shapes.of(rows.quad), self._tracks
        size = np.log(shapes.long) * (0.5 / _SIZE_SPREAD) + np.log(shapes.short) * (
            1j / _SIZE_SPREAD
        )
        reads, weight = self._settings.text_weight, confidence(rows.score)
        readings = list(map(normalize, rows.text)) if reads else [""] * len(rows)
        boxes = list(
            zip(
                shapes.centre.tolist(),
                size.tolist(),
                shapes.short.tolist(),
                readings,
                weight.tolist(),
            )
        )
        partners: list[_Track | None] = [None] * len(boxes)
        believed = self._believed(readings, rows.score) if self._motion else {}
        embeds = self._embeds_of(rows, frame)
        if tracks:
            likeness = text_likeness([track.text for track in tracks], readings)
            by_content, appearance = self._compare_content(likeness, embeds)
            if self._motion:
                self._forbid_new_captions(by_content, frame, likeness, readings, weight)
                while True:
                    partners = self._assign_by_motion(
                        frame, shapes, size, likeness, appearance, by_content
                    )
                    if not self._forbid_contradictions(
                        by_content, frame, boxes, believed, partners
                    ):
                        break
            else:
                overlap = iou_matrix(np.array([track.quad for track in tracks]), rows.quad)
                partners = self._assign(self._by_place(overlap, appearance) * by_content)[0]
        ids = self._update(frame, elapsed, boxes, partners)
        if embeds is not None:
            for track, embed in zip(partners, embeds):
                track.embed = track.embed * _EMBED_MOMENTUM + embed  # type: ignore[union-attr]
        for column, reading in believed.items():
            partners[column].believed = reading  # type: ignore[union-attr]
        if not self._motion:
            for track, quad in zip(partners, rows.quad.copy()):
                track.quad = quad  # type: ignore[union-attr]
        return np.array(ids, np.int64)

    def _advance(self, frame: int) -> int:
        """Close old tracks, predict the others on ``frame``, and return the frames elapsed."""
        if self._frame is not None and frame <= self._frame:
            raise InputError(
                f"frame {frame + 1} comes after frame {self._frame + 1}: update needs frames in "
                "order, and reset() before a new video"
            )
        elapsed = 0 if self._frame is None else frame - self._frame
        self._frame = frame
        if not self._motion:
            self._stride = min(self._stride or elapsed, elapsed)
        elif elapsed:
            self._steps.append(min(elapsed, LONGEST_STRIDE))
            self._stride = sorted(self._steps)[(len(self._steps) - 1) // 2]
        oldest = frame - max(self._settings.memory, 2 * self._stride)
        self._tracks = [track for track in self._tracks if track.seen >= oldest]
        for track in self._tracks:
            track.centre += track.velocity * elapsed
        return elapsed

    def _embeds_of(self, rows: TextTable, frame: int) -> np.ndarray | None:
        """The boxes' embeddings as unit vectors, or None if that cue is not in use."""
        if rows.embeds is None or not self._settings.embed_weight:
            return None
        length = rows.embeds.shape[1]
        if self._embed_length not in (0, length):
            raise InputError(
                f"frame {frame + 1}: the embeddings have {length} numbers, and earlier ones had "
                f"{self._embed_length}"
            )
        self._embed_length = length
        return unit_vectors(rows.embeds)

    def _compare_content(
        self, likeness: np.ndarray, embeds: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """Return each pair's factor from text and embeddings, and the embeddings' similarity."""
        settings = self._settings
        by_text = weighted(likeness, settings.text_weight)
        if embeds is None:
            return by_text, None
        known = np.zeros((len(self._tracks), embeds.shape[1]), np.float32)
        for row, track in zip(known, self._tracks):
            row += track.embed
        appearance = embed_likeness(unit_vectors(known), embeds, settings.embed_threshold)
        return by_text * weighted(
            np.nan_to_num(appearance, nan=1), settings.embed_weight
        ), appearance

    def _by_place(self, nearness: np.ndarray, appearance: np.ndarray | None = None) -> np.ndarray:
        """Return each pair's factor from position. Very similar embeddings make up for distance."""
        if appearance is not None:
            least = appearance**2 * (_NEARNESS_OF_A_LOOKALIKE * self._settings.embed_weight)
            nearness = np.fmax(nearness, least)
        weight = self._settings.place_weight
        return nearness if weight == 1 else weighted(nearness, weight)

    def _assign(self, affinity: np.ndarray) -> tuple[list[_Track | None], float]:
        """Return each box's track, and the lowest affinity between a box and its track."""
        rows, weakest = assign(affinity, self._settings.min_affinity)
        return [None if row == UNASSIGNED else self._tracks[row] for row in rows], weakest

    def _assign_by_motion(
        self,
        frame: int,
        shapes: Shapes,
        size: np.ndarray,
        likeness: np.ndarray,
        appearance: np.ndarray | None,
        by_content: np.ndarray,
    ) -> list[_Track | None]:
        """Assign boxes by size and predicted position. If in doubt, allow for a camera shift."""
        state = np.array(
            [(t.centre, t.size, t.velocity, t.seen, t.last_centre) for t in self._tracks], complex
        )
        centre, track_size, velocity, seen, last_centre = state.T[:, :, None]
        age = (frame - seen.real) / self._stride
        same_size = np.exp(_squared_length(size - track_size) * -0.5)
        claim = by_content / (age * _FADING + (1 - _FADING))
        reach = (np.abs(velocity) * (_REACH_PER_SPEED * self._stride) + _REACH * shapes.short) ** 2
        residual = shapes.centre - centre
        distance_squared = _squared_length(residual)
        place = reach / (reach + distance_squared)
        partners, weakest = self._assign(self._by_place(place * same_size) * claim)
        if weakest > _SURE_AFFINITY:
            return partners

        similarity = same_size * (0.05 + likeness**2) / age
        if appearance is not None:
            similarity *= weighted(np.nan_to_num(appearance, nan=1), self._settings.embed_weight)
        camera_shift, total_support = _vote_on_camera_shift(
            residual, distance_squared, similarity, shapes.short**2
        )
        shifted = min(total_support, 1) * reach / (reach + _squared_length(residual - camera_shift))
        # A new caption was given the camera's velocity, and has not moved at all.
        standing = reach / (reach * (1 + (age > 3)) + _squared_length(shapes.centre - last_centre))
        nearness = np.maximum(np.maximum(place, shifted), standing) * same_size
        return self._assign(self._by_place(nearness, appearance) * claim)[0]

    def _forbid_new_captions(
        self,
        affinity: np.ndarray,
        frame: int,
        likeness: np.ndarray,
        readings: list[str],
        weight: np.ndarray,
    ) -> None:
        """Zero the affinities of a still track that is long gone, or unlike a confident reading."""
        rows = [row for row, track in enumerate(self._tracks) if track.still]
        if not rows:
            return
        still = [self._tracks[row] for row in rows]
        gone = [[frame - track.seen > (LONGEST_DROPOUT + 1) * self._stride] for track in still]
        bar = [[0.9 * track.confidence if track.settled else math.inf] for track in still]
        sure = weight * list(map(bool, readings)) >= bar
        affinity[rows] *= ~((sure & (likeness[rows] < 0.3)) | gone)

    def _believed(self, readings: list[str], score: np.ndarray) -> dict[int, str]:
        """Return the readings that are confident enough to contradict another, by column."""
        dense = 0 < self._stride < SPARSE_STRIDE
        sure = score >= SURE_SCORE if dense else confidence(score) >= PLAUSIBLE_SCORE
        return {
            column: readings[column] for column in sure.nonzero()[0].tolist() if readings[column]
        }

    def _forbid_contradictions(
        self,
        affinity: np.ndarray,
        frame: int,
        boxes: list[_Box],
        believed: dict[int, str],
        partners: list[_Track | None],
    ) -> bool:
        """Bar each box that contradicts its assigned track from every track that it contradicts.

        Return True if any box was barred. That is rare, so this is cheaper than comparing all pairs
        beforehand.
        """
        sparse = self._stride >= SPARSE_STRIDE

        def barred(track: _Track, column: int) -> bool:
            if not track.believed or not contradict(track.believed, believed[column], sparse):
                return False
            return (
                sparse or frame - track.seen > self._stride or not track.is_on_course(boxes[column])
            )

        found = False
        for column, reading in believed.items():
            partner = partners[column]
            if partner and partner.believed != reading and barred(partner, column):
                rows = [barred(track, column) for track in self._tracks]
                found |= bool(affinity[rows, column].any())
                affinity[rows, column] = 0
        return found

    def _update(
        self, frame: int, elapsed: int, boxes: list[_Box], partners: list[_Track | None]
    ) -> list[int]:
        """Update the tracks, and start one for each unassigned box, in ``partners`` too."""
        residuals, velocities = [], []
        for track, box in zip(partners, boxes):
            if track:
                if track.seen == frame - elapsed:
                    residuals.append(box[0] - track.centre)
                if track.follow(frame, box) and self._motion:
                    track.id = self._new_id()
                velocities.append(track.velocity)
        if velocities:  # what is out of sight moves as what is in sight does
            self._camera = sum(velocities) / len(velocities)
            camera_shift = sum(residuals) / max(len(residuals), 1)
            for track in self._tracks:
                if track.seen != frame:
                    track.centre += camera_shift
                    track.velocity += camera_shift * _VELOCITY_GAIN / elapsed
                    track.velocity += (self._camera - track.velocity) * 0.2
        ids = []
        for index, track in enumerate(partners):
            if not track:
                track = partners[index] = _Track(self._new_id(), frame, boxes[index], self._camera)
                self._tracks.append(track)
            ids.append(track.id)
        return ids

    def _new_id(self) -> int:
        self._last_id += 1
        return self._last_id

"""Linking each frame's boxes to the tracks so far, in bounded memory."""

from __future__ import annotations

import lap
import numpy as np
from rapidfuzz.distance import Indel
from rapidfuzz.process import cdist

from mmvtext_plugins.core.errors import InputError
from mmvtext_plugins.core.geometry import Shapes, iou_matrix
from mmvtext_plugins.core.table import TextTable
from mmvtext_plugins.core.text import normalize
from mmvtext_plugins.tracking.captions import LASTING_FRAMES, LONGEST_DROPOUT
from mmvtext_plugins.tracking.voting import confidence

# The share of an affinity that the readings decide; the rest is the place's alone.
_TEXT_SHARE = 0.7
# A box is half as likely this far from where it is expected: line heights, plus frames of travel.
_REACH, _REACH_PER_SPEED = 1.0, 0.5
# The spread of the logarithm of a box's height. Its length varies twice as much.
_SIZE_SPREAD = 0.4
_VELOCITY_GAIN = 0.7
_RIVAL_JOLTS = 6
# How fast a track that is out of sight loses its claim on a box.
_FADING = 0.05
# In line heights a frame.
_STILL_SPEED = 0.02

_TRACK = np.dtype(
    [
        ("id", np.int64),
        ("seen", np.int64),
        ("hits", np.int64),
        ("quad", np.float64, (4, 2)),
        ("last_centre", np.complex128),
        ("centre", np.complex128),
        ("velocity", np.complex128),
        ("drift", np.complex128),  # like velocity, but slow and blind to a change of line
        ("size", np.complex128),  # see _log_size
        ("confidence", np.float64),
        ("streak", np.int64),
        ("settled", np.bool_),
    ]
)


def _log_size(shapes: Shapes) -> np.ndarray:
    size: np.ndarray = (np.log(shapes.long) * 0.5 + np.log(shapes.short) * 1j) / _SIZE_SPREAD
    return size


def _square(values: np.ndarray) -> np.ndarray:
    squares: np.ndarray = (values * values.conj()).real
    return squares


def _camera_jolt(
    miss: np.ndarray, missed: np.ndarray, alike: np.ndarray, unit: np.ndarray
) -> tuple[complex, float]:
    """The offset from their tracks that most boxes share, and about how many boxes say so."""
    appeal = alike / (1 + missed / (36 * unit))
    votes = appeal.argmax(0), np.arange(len(unit))
    offsets = miss[votes]
    support = appeal[votes] / (1 + _square(offsets - offsets[:, None]) / unit) ** 2
    best = support[support.sum(1).argmax()]
    trust = best.sum() + 1e-12
    jolt = best @ offsets / trust

    # Among rows of one word, a jolt off by a row fits all but the boxes at one edge. Ask those.
    unexplained = alike[votes] - best * (1 + missed[votes] / (36 * unit))
    odd = unexplained.argmax()
    if unexplained[odd] > 0.7 and trust > 1:
        rivals = np.append(jolt, miss[np.argsort(-appeal[:, odd])[:_RIVAL_JOLTS], odd])
        some = slice(None, None, len(unit) // 32 + 1)
        fit = (
            alike[:, some] / (1 + _square(miss[:, some] - rivals[:, None, None]) / unit[some]) ** 2
        )
        jolt = rivals[fit.max(1).sum(1).argmax()]
    return jolt, trust


class Linker:
    """Places are complex numbers, x + iy. Matrices have a row a track and a column a box."""

    def __init__(self, memory: int, min_affinity: float, motion: bool) -> None:
        self._memory, self._min_affinity, self._motion = memory, min_affinity, motion
        self._tracks = np.zeros(0, _TRACK)
        self._texts: list[str] = []
        self._latest_readings: list[str] = []
        self._next_id = 1
        self._frame: int | None = None
        self._stride = 0
        self._camera = 0j

    def link(self, frame: int, rows: TextTable) -> np.ndarray:
        elapsed = self._advance(frame)
        ids = np.zeros(len(rows), np.int64)
        if not len(rows):
            return ids
        tracks, shapes, weight = self._tracks, Shapes.of(rows.quad), confidence(rows.score)
        size, readings = _log_size(shapes), list(map(normalize, rows.text))
        if len(tracks):
            likeness = cdist(self._texts, readings, scorer=Indel.normalized_similarity)
            if self._motion:
                place = self._expected_place(frame, shapes, size, likeness)
                self._forbid_new_captions(place, frame, likeness, readings, weight)
            else:
                place = iou_matrix(tracks["quad"], rows.quad)
            affinity = place * (1 - _TEXT_SHARE + _TEXT_SHARE * likeness)
            gain = np.minimum(self._min_affinity - affinity, 0)
            _, track_of = lap.lapjv(gain, extend_cost=True, return_cost=False)
            boxes = np.flatnonzero((track_of >= 0) & (gain[track_of, np.arange(len(ids))] < 0))
            if len(boxes):
                matched = track_of[boxes]
                self._follow_readings(matched, boxes, readings, weight, shapes)
                self._follow_motion(matched, frame, elapsed, shapes.centre[boxes], size[boxes])
                tracks["quad"][matched] = rows.quad[boxes]
                ids[boxes] = tracks["id"][matched]
        new = np.flatnonzero(ids == 0)
        if len(new):
            born = np.zeros(len(new), _TRACK)
            ids[new] = born["id"] = self._new_ids(len(new))
            born["seen"], born["hits"], born["streak"], born["quad"] = frame, 1, 1, rows.quad[new]
            born["centre"] = born["last_centre"] = shapes.centre[new]
            born["velocity"], born["size"], born["confidence"] = (
                self._camera,
                size[new],
                weight[new],
            )
            self._tracks = np.concatenate([tracks, born])
            self._texts += [readings[box] for box in new]
            self._latest_readings += [readings[box] for box in new]
        return ids

    def _new_ids(self, count: int) -> np.ndarray:
        self._next_id += count
        return np.arange(self._next_id - count, self._next_id)

    def _advance(self, frame: int) -> int:
        """Forget old tracks and move the rest. Times count in the least step between two calls."""
        if self._frame is not None and frame <= self._frame:
            raise InputError(
                f"frame {frame + 1} comes after frame {self._frame + 1}: update needs frames in "
                "order, and reset() before a new video"
            )
        elapsed = 0 if self._frame is None else frame - self._frame
        self._frame, self._stride = frame, min(self._stride or elapsed, elapsed)
        alive = self._tracks["seen"] >= frame - max(self._memory, 2 * self._stride)
        if not alive.all():
            kept = np.flatnonzero(alive).tolist()
            self._tracks = self._tracks[alive]
            self._texts = [self._texts[track] for track in kept]
            self._latest_readings = [self._latest_readings[track] for track in kept]
        self._tracks["centre"] += self._tracks["velocity"] * elapsed
        return elapsed

    def _expected_place(
        self, frame: int, shapes: Shapes, size: np.ndarray, likeness: np.ndarray
    ) -> np.ndarray:
        """How well each box fits each track's size and course, with or without a camera jolt."""
        tracks = self._tracks
        same_size = np.exp(_square(size - tracks["size"][:, None]) * -0.5)
        miss = shapes.centre - tracks["centre"][:, None]
        missed = _square(miss)
        age = (frame - tracks["seen"])[:, None] / self._stride
        jolt, trust = _camera_jolt(
            miss, missed, same_size * (0.05 + likeness**2) / age, shapes.short**2
        )

        travel = np.abs(tracks["velocity"]) * (_REACH_PER_SPEED * self._stride)
        reach = (_REACH * shapes.short + travel[:, None]) ** 2
        standing = _square(shapes.centre - tracks["last_centre"][:, None]) + reach * (age > 3)
        on_course = reach / (reach + np.minimum(missed, standing))
        jolted = min(trust, 1) * reach / (reach + _square(miss - jolt))
        place: np.ndarray = np.maximum(on_course, jolted) * same_size / (1 + _FADING * (age - 1))
        return place

    def _forbid_new_captions(
        self,
        place: np.ndarray,
        frame: int,
        likeness: np.ndarray,
        readings: list[str],
        weight: np.ndarray,
    ) -> None:
        """A caption has ended once it is gone for a while, or a sure reading has nothing of it."""
        tracks = self._tracks
        height = np.exp(tracks["size"].imag * _SIZE_SPREAD)
        still = (np.abs(tracks["drift"]) < _STILL_SPEED * height) & (
            tracks["hits"] >= LASTING_FRAMES
        )
        if still.any():
            place[still & (frame - tracks["seen"] > (LONGEST_DROPOUT + 1) * self._stride)] = 0
            sure = (weight >= 0.9 * tracks["confidence"][:, None]) & np.array(
                list(map(bool, readings))
            )
            place[(still & tracks["settled"])[:, None] & sure & (likeness < 0.3)] = 0

    def _follow_readings(
        self,
        matched: np.ndarray,
        boxes: np.ndarray,
        readings: list[str],
        weight: np.ndarray,
        shapes: Shapes,
    ) -> None:
        """A track reads as its surest recent box. A still one ends at a lasting change."""
        tracks = self._tracks
        repeats = np.array(
            [self._latest_readings[t] == readings[b] for t, b in zip(matched, boxes)]
        )
        streak = tracks["streak"][matched] * repeats + 1
        hits, drift = tracks["hits"][matched], tracks["drift"][matched]
        step = (shapes.centre[boxes] - tracks["last_centre"][matched]) / (
            self._frame - tracks["seen"][matched]
        )
        settled = tracks["settled"][matched]
        drift += (step - drift) * np.maximum(1 / hits, 0.1) * (repeats | ~settled)
        held = settled & (np.abs(drift) < _STILL_SPEED * shapes.short[boxes]) & self._motion
        remembered = tracks["confidence"][matched] * 0.97
        lasting = streak >= LASTING_FRAMES
        adopts = lasting | (~held & (weight[boxes] >= remembered))
        for track, box, adopt, was_held in zip(
            matched.tolist(), boxes.tolist(), adopts.tolist(), held.tolist()
        ):
            reading = self._latest_readings[track] = readings[box]
            if adopt and reading and reading != self._texts[track]:
                self._texts[track] = reading
                if was_held:
                    tracks["id"][track] = self._new_ids(1)[0]
        tracks["streak"][matched], tracks["drift"][matched] = streak, drift
        tracks["settled"][matched] = settled | lasting
        tracks["confidence"][matched] = np.maximum(remembered, weight[boxes])

    def _follow_motion(
        self, matched: np.ndarray, frame: int, elapsed: int, centre: np.ndarray, size: np.ndarray
    ) -> None:
        tracks = self._tracks
        miss, unseen = centre - tracks["centre"][matched], frame - tracks["seen"][matched]
        gain = np.where(tracks["hits"][matched] == 1, 1, _VELOCITY_GAIN)
        velocity = tracks["velocity"][matched] + miss * gain / unseen
        self._camera = velocity.sum() / len(velocity)
        if len(matched) < len(tracks):  # what is out of sight moves as what is in sight does
            followed = unseen == elapsed
            jolt = miss @ followed / max(followed.sum(), 1)
            tracks["centre"] += jolt
            tracks["velocity"] += jolt * _VELOCITY_GAIN / elapsed
            tracks["velocity"] += (self._camera - tracks["velocity"]) * 0.2
        tracks["velocity"][matched] = velocity
        tracks["centre"][matched] = tracks["last_centre"][matched] = centre
        tracks["size"][matched] = (tracks["size"][matched] + size) / 2
        tracks["seen"][matched] = frame
        tracks["hits"][matched] += 1

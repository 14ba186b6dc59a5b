"""From looks at a few frames to each line's quad on every frame, and its true first and last."""

from __future__ import annotations

from collections import deque
from itertools import compress
from typing import Iterator

import numpy as np
from rapidfuzz.fuzz import partial_ratio

from mmvtext_plugins.core.geometry import Hulls, measure, side_lengths, upright_bounds
from mmvtext_plugins.core.text import normalize
from mmvtext_plugins.spotting.appearance import Change, Strokes, Template, without_signs
from mmvtext_plugins.spotting.lines import GONE, NOTICEABLE, Line
from mmvtext_plugins.spotting.looks import CLOSE_LOOK_INTERVAL, LOOK_INTERVAL, Window
from mmvtext_plugins.spotting.models import Models, Reading
from mmvtext_plugins.video.stream import Picture

_HISTORY = CLOSE_LOOK_INTERVAL + LOOK_INTERVAL
_LONGEST_ABSENCE = 15
_READS_OF_A_MOVING_LINE, _MOST_READS = 2, 4
_SURE = 0.9
# One character's strokes are this much lost when another takes its place.
_REPLACED = 0.25


class Follower:
    def __init__(self, models: Models) -> None:
        self._models = models
        self._history: deque[Picture] = deque(maxlen=_HISTORY)
        self._cuts: deque[int] = deque(maxlen=_HISTORY)
        self._live: list[Line] = []
        self._ended: list[Line] = []
        self._camera = np.zeros(2)
        self.found_late: list[Line] = []

    def advance(self, window: Window) -> Iterator[Line]:
        """Follow through the window, and give up the lines that are over for good."""
        self._cuts += window.cuts
        for picture in window.pictures:
            self._history.append(picture)
            self._step(picture)
        picture = window.pictures[-1]
        self._check_standing(picture)
        if window.quads is not None:
            self._take_detections(window)
        over = [line for line in self._ended if line.last < picture.number - _HISTORY]
        self._ended = [line for line in self._ended if line not in over]
        yield from over

    def finish(self) -> list[Line]:
        return self._ended + self._live

    def _end(self, line: Line) -> None:
        self._live.remove(line)
        if line.path:
            self._ended.append(line)

    def _step(self, picture: Picture) -> None:
        cut = picture.number in self._cuts
        for line in list(self._live):
            if not line.step(picture, self._camera):
                self._end(line)
            elif cut and not line.moving and line.changes[-1].lost < GONE / 2:
                line.outlasts_cut = True
        velocities = [line.velocity for line in self._live if line.moving]
        self._camera = np.median(velocities, axis=0) if velocities else np.zeros(2)

    def _check_standing(self, picture: Picture) -> None:
        """Pixels say where a standing line may have changed; the recogniser says whether it has."""
        doubted = [
            line
            for line in self._live
            if not line.moving and max((c.at_worst for c in line.changes), default=0) > NOTICEABLE
        ]
        present = [line for line in doubted if max(c.lost for c in line.changes) < GONE]
        readings = dict(zip(present, self._read(picture, [line.quad for line in present])))
        for line in doubted:
            reading = readings.get(line)
            if reading is not None and not _is_another(line, reading, line.changes[-1]):
                line.add_reading(reading, line.quad)
                line.remember(picture)
                continue
            index, jump = _largest_jump(line.changes)
            number = line.last - len(line.changes) + 1 + index
            line.sudden |= jump > _REPLACED and number not in self._cuts
            line.end_before(number)
            self._end(line)

    def _read(self, picture: Picture, quads: list[np.ndarray]) -> list[Reading]:
        return self._models.read(picture.color, np.array(quads)) if quads else []

    def _take_detections(self, window: Window) -> None:
        picture, quads = window.pictures[-1], window.quads
        assert quads is not None
        quads = self._apart_from_signs(quads, window)
        iou, covered = _overlaps([line.quad for line in self._live], quads)
        lines, fresh, to_read = list(self._live), [], []
        for line in lines:
            line.unconfirmed_looks += window.close
        for index, quad in enumerate(quads):
            # A box around scenery, or a large sign, must not hide a line that appears inside it.
            height = min(side_lengths(quad))
            alike = [
                fit > 0.5
                or (share > 0.1 and line.best.confidence > 0.5 and line.height < 1.6 * height)
                for line, fit, share in zip(lines, iou[:, index], covered[:, index])
            ]
            touching = list(compress(lines, alike))
            line = lines[(iou[:, index] * alike).argmax()] if touching else None
            for other in touching:
                other.unconfirmed_looks = 0
            fit = iou[lines.index(line)] if line else None
            if line and line.moving and fit is not None and fit[index] == fit.max() > 0.3:
                if fit[index] < 0.7 and self._stands_before(line, quad, window):
                    fresh.append(quad)  # a caption, with the moving line behind it
                elif _refit(line, picture, quad, len(touching) == 1):
                    to_read.append(line)
            elif not _is_explained(quad, touching, covered[:, index] @ alike):
                fresh.append(quad)
        for line, reading in zip(to_read, self._read(picture, [line.quad for line in to_read])):
            line.add_reading(reading, line.quad)
        for line in lines:
            if line.unconfirmed_looks > 1 and line.best.confidence < _SURE:
                self._end(line)
        self.found_late = []
        for quad, reading in zip(fresh, self._read(picture, fresh)):
            self._start(Line(picture, quad, reading), window)
        self._drop_doubles()

    def _apart_from_signs(self, quads: np.ndarray, window: Window) -> np.ndarray:
        now = window.pictures[-1].number
        lines = [
            line
            for line in self._live + self._ended  # the caption may be what ended it
            if line.moving and line.best.confidence > 0.5 and now - line.last <= LOOK_INTERVAL
        ]
        signs = [line.quad + line.velocity * (now - line.last) for line in lines]
        _, covered = _overlaps(signs, quads)
        quads = quads.copy()
        for index in np.flatnonzero((covered.sum(0) > 0.04) & (covered.sum(0) < 0.65)):
            trimmed = without_signs(window.pictures[-1], quads[index], signs)
            passing = lines[covered[:, index].argmax()]
            if self._stands_before(passing, trimmed, window):
                quads[index] = trimmed
        return quads

    def _stands_before(self, sign: Line, quad: np.ndarray, window: Window) -> bool:
        """Whether what is in ``quad`` stays where it is while ``sign`` moves."""
        picture = window.pictures[-1]
        template = Template(picture, quad)
        for other in (*window.pictures[:-1], window.following):
            if other is not None:
                travel = np.hypot(*sign.velocity) * abs(other.number - picture.number)
                shift, fit = template.find(other, quad, 0.5)
                if fit > 0.8:
                    return bool(travel > 0.5 and np.hypot(*shift) < 0.35 * travel)
        return False

    def _drop_doubles(self) -> None:
        """A moving line is found twice when it is seen first in part and then whole."""
        lines = sorted((line for line in self._live if line.moving), key=lambda line: line.first)
        _, covered = _overlaps(*[[line.quad for line in lines]] * 2)
        for old, new in np.argwhere(np.triu(np.maximum(covered, covered.T) > 0.6, 1)):
            kept, double = lines[old], lines[new]
            alike = (
                partial_ratio(normalize(kept.text), normalize(double.text)) >= 60 or not double.text
            )
            if alike and kept in self._live and double in self._live:
                self._live.remove(double)
                if covered[new, old] > covered[old, new]:
                    kept.absorb(double)
                    kept.template = double.template

    def _start(self, line: Line, window: Window) -> None:
        picture = window.pictures[-1]
        steady = self._is_steady(line.strokes, window)
        if steady:
            line = self._with_missed_ends(line, picture)
        standing = [other for other in self._live if not other.moving]
        _, inside = _overlaps([line.quad], [other.quad for other in standing])
        rivals = [other for other, share in zip(standing, inside[0]) if share > 0.5]
        if rivals:
            known = normalize("".join(r.text for r in sorted(rivals, key=lambda r: r.quad[0, 0])))
            one_row = all(line.height < 1.5 * rival.height for rival in rivals)
            if (
                not (steady and one_row)
                or line.best.weakest < 0.6
                or normalize(line.best.text) in known
            ):
                return
        self._trace_back(line, rivals)
        if rivals and line.moving:
            return
        for rival in rivals:  # the line has grown, or was found only in part
            rival.end_before(line.first)
            rival.sudden |= line.sudden
            self._end(rival)
        earlier = self._same_line_earlier(line)
        if earlier:
            self._ended.remove(earlier)
            earlier.outlasts_cut |= line.first in self._cuts and not (line.moving or earlier.moving)
            earlier.absorb(line)
            earlier.remember(picture)
        elif window.close and line.first < picture.number - LOOK_INTERVAL:
            self.found_late.append(line)
        self._live.append(earlier or line)

    def _is_steady(self, strokes: Strokes, window: Window) -> bool:
        """Whether the frame before or the frame after has the same strokes in the same place."""
        neighbours = [window.following, *list(self._history)[-2:-1]]
        return any(
            strokes.change(other).lost_at_worst < NOTICEABLE * 2 for other in neighbours if other
        )

    def _with_missed_ends(self, line: Line, picture: Picture) -> Line:
        """Detectors leave out a thin first or last character, such as 一."""
        for side, corners in ((-1, [0, 3]), (1, [1, 2])):
            if line.best.confidence > 0.7 and line.strokes.goes_on(picture, side):
                quad = line.quad.copy()
                quad[corners, 0] = np.clip(
                    quad[corners, 0] + side * 0.8 * line.height, 0, picture.gray.shape[1]
                )
                (reading,) = self._read(picture, [quad])
                longer = Line(picture, quad, reading)
                known, found = normalize(line.best.text), normalize(reading.text)
                grew = known in found and len(found) > len(known)
                if (
                    grew
                    and reading.weakest > 0.7
                    and not _overlaps([o.quad for o in self._live], [quad])[0].any()
                ):
                    line = longer
        return line

    def _trace_back(self, line: Line, rivals: list[Line]) -> None:
        """Extend a new line to the frame where it truly starts."""
        _, covered = _overlaps([other.quad for other in self._ended], [line.quad])
        before = [
            o
            for o, share in zip(self._ended, covered[:, 0])
            if share > 0.3 and not o.moving and o.best.confidence > 0.5
        ]
        floor = max((other.last for other in before), default=-1)
        quad, velocity, path = line.quad, -self._camera, []
        changed = 0.0
        for picture in list(self._history)[-2::-1]:
            if line.moving:
                moved = line.seek(picture, quad, velocity, -self._camera)
                if moved is None or picture.number + 1 in self._cuts:
                    break
            else:
                change = line.strokes.change(picture)
                moved = line.moved_from_rest(picture, quad, change, -self._camera)
                if moved is not None:
                    line.moving, line.velocity = True, (quad - moved)[0]
                elif (
                    picture.number <= floor
                    or change.lost > GONE
                    or change.lost_at_worst - changed > (_REPLACED if rivals else GONE)
                ):
                    line.sudden = (
                        (change.lost > GONE or picture.number == floor or bool(rivals))
                        and change.lost_at_worst - changed > _REPLACED
                        and picture.number + 1 not in self._cuts
                    )
                    break
                else:
                    moved, changed = quad, change.lost_at_worst
                    line.outlasts_cut |= picture.number + 1 in self._cuts
            velocity, quad = (moved - quad)[0], moved
            path.append(quad)
        line.path[:0] = path[::-1]
        line.first -= len(path)

    def _same_line_earlier(self, line: Line) -> Line | None:
        for other in reversed(self._ended):
            gap = line.first - other.last
            if line.last <= other.last or gap > _LONGEST_ABSENCE:
                continue
            if line.moving or other.moving:
                index = max(-gap, 0)
                expected = other.quad + (other.velocity + line.velocity) / 2 * max(gap, 0)
                likeness = partial_ratio(normalize(line.text), normalize(other.text))
                across_cut = any(other.last < cut <= line.first for cut in self._cuts)
                was_caption = other.sudden and not other.moving and other.best.weakest > _SURE
                same = likeness >= (90 if was_caption else 60) and not across_cut
            else:
                index, expected = 0, other.quad
                same = gap <= 1 and other.reads_as(line.best)
            if (
                same
                and _overlaps([expected], [line.path[min(index, len(line.path) - 1)]])[0][0, 0]
                > 0.25
            ):
                return other
        return None


def _overlaps(
    a: list[np.ndarray], b: list[np.ndarray] | np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Matrices of each pair's IoU, and of the share of the ``b`` that lies inside the ``a``."""
    hulls = (Hulls.of(np.reshape(quads, (-1, 4, 2))) for quads in (a, b))
    pairs = measure(*hulls, *np.indices((len(a), len(b))).reshape(2, -1))
    return pairs.iou.reshape(len(a), len(b)), pairs.b_covered.reshape(len(a), len(b))


def _largest_jump(changes: list[Change]) -> tuple[int, float]:
    """The first frame at which the line is gone, else the one where most changes at once."""
    jumps = np.diff([0, *(change.at_worst for change in changes)])
    gone = [index for index, change in enumerate(changes) if change.lost > GONE]
    losses = np.diff([0, *(change.lost_at_worst for change in changes)])
    index = int(
        (losses if losses.max() > _REPLACED else jumps)[: gone[0] + 1 if gone else None].argmax()
    )
    return index, float(jumps[index])


def _is_another(line: Line, reading: Reading, change: Change) -> bool:
    """A different reading alone may be the recogniser's slip, so the strokes must bear it out."""
    if change.lost_at_worst > _REPLACED:
        return not line.reads_as(reading)
    sure = min(reading.weakest, line.best.weakest) > _SURE
    return sure and not line.reads_as(reading)


def _refit(line: Line, picture: Picture, quad: np.ndarray, alone: bool) -> bool:
    """Move a moving line onto its detection. True if it is now worth another reading."""
    (width, height), (old_width, old_height) = side_lengths(quad), side_lengths(line.quad)
    if not alone and width * height > 1.4 * old_width * old_height:
        return False  # the detector has run two lines together
    correction = quad - line.quad
    recent = min(LOOK_INTERVAL, len(line.path))
    for back in range(recent):
        line.path[-1 - back] = line.path[-1 - back] + correction * (1 - back / LOOK_INTERVAL)
    line.remember(picture)
    longer = max(width, height) / max(min(width, height), 1) > line.read_shape + 0.5
    unsure = line.reads < (_READS_OF_A_MOVING_LINE if line.best.weakest > _SURE else _MOST_READS)
    return bool(longer or unsure)


def _is_explained(quad: np.ndarray, touching: list[Line], covered: float) -> bool:
    """Whether a detection is only lines that are already followed, or a part of one."""
    left, top, right, bottom = upright_bounds(quad[None])[0]
    height = min(side_lengths(quad))
    level = [line for line in touching if top < line.quad[:, 1].mean() < bottom or covered > 0.8]
    if covered < 0.4 or not level:
        return False
    bounds = upright_bounds(np.array([line.quad for line in level]))
    return bool(
        bounds[:, 0].min() - left < 0.5 * height and right - bounds[:, 2].max() < 0.5 * height
    )

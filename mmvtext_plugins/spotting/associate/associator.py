"""Data association: assigns each detection to a known line, or starts a new line from it."""

from __future__ import annotations

from itertools import compress

import numpy as np

from mmvtext_plugins.core.geometry import Shapes, overlap_matrices
from mmvtext_plugins.core.words import parts_of_quads
from mmvtext_plugins.ocr.maps import Detections
from mmvtext_plugins.ocr.models import Models
from mmvtext_plugins.spotting.associate.continuity import (
    link_rivals,
    match_ended_lines,
    match_scrolled_lines,
    shared_areas,
    text_similarities,
)
from mmvtext_plugins.spotting.associate.pieces import with_pieces_joined
from mmvtext_plugins.spotting.associate.proposals import PROPOSAL_LOOK
from mmvtext_plugins.spotting.changes import Frame, Moment
from mmvtext_plugins.spotting.line import Detection, Line, quads_of
from mmvtext_plugins.spotting.propagate.propagator import Propagator
from mmvtext_plugins.spotting.propagate.tracing import trace_back
from mmvtext_plugins.spotting.reading import SCORE_TO_TURN, read_any_way_up, read_turned
from mmvtext_plugins.spotting.schedule.looks import Look
from mmvtext_plugins.spotting.settings import Settings
from mmvtext_plugins.tracking.association import UNASSIGNED, associate

# In line heights. A box that ends this near the picture's edge may be cut off by it.
_EDGE = 0.5
# A line is read again once it is this many times as tall as in any earlier reading.
_GROWTH_TO_READ = 1.2
# One look is finer than another if it shows a line this many times as tall.
_FINER = 1.2
# An illegible place is read again if the detector's score there rises by this much.
_RISE_TO_READ = 0.08
# After these numbers of misses in a row, a line is read to check that it is still there.
_MISSES_TO_READ_AT = 2, 8, 32, 128
# A detection holds no new text if confidently read lines cover this share of it.
_ALL_KNOWN = 0.85
# A detection holds an onset if this share of the onset lies inside it.
_HOLDS_AN_ONSET = 0.42
# In line heights. A shorter box holds only a character or two.
_SHORT = 2.0
# In line heights. A longer box holds a sentence.
_LONG = 4.0
# A detection repeats a known false detection if that covers this share of it.
_ON_SCENERY = 0.4


class Associator:
    """Assigns each detection to the line that it confirms, or reads it and starts a new line.

    Args:
        models: The detector and the recogniser.
        propagator: Holds the live lines and those that have ended.
        settings: The engine's settings.
    """

    def __init__(self, models: Models, propagator: Propagator, settings: Settings) -> None:
        self._models, self._propagator = models, propagator
        self._settings, self._sure = settings.association, settings.propagation.sure
        self._longest_gap = settings.finish.longest_filled_gap

    def update(self, frame: Frame, look: Look, found: Detections, onsets: np.ndarray) -> list[Line]:
        """Update the lines with the detections of one look.

        Args:
            frame: The latest frame, to which the lines have been propagated.
            look: The look that was taken at that frame.
            found: The look's detections.
            onsets: Quads around whatever has appeared since the previous window.

        Returns:
            The new lines that are being tracked. A line that was found again is not among them.
        """
        seen: set[Line] = set()
        lines = list(self._propagator.live)
        fresh = self._match(frame, look, found, onsets, seen) if len(found.quads) else []
        started = self._start(fresh, frame, seen, look is PROPOSAL_LOOK) if fresh else []
        for line in lines:
            if line not in seen and line.followed and self._could_be_seen(line, look):
                self._miss(line, frame)
        return started

    def link_successors(self) -> None:
        """Find the rivals of the lines that have just replaced other lines in place."""
        if self._propagator.successors:
            link_rivals(self._propagator.successors, self._propagator, self._settings)
            self._propagator.successors.clear()

    def _match(
        self, frame: Frame, look: Look, found: Detections, onsets: np.ndarray, seen: set[Line]
    ) -> list[Detection]:
        """Add the lines that the detections confirm to ``seen``, and return the ones to read."""
        onsets = onsets[:0] if self._propagator.fine_print else onsets
        detections = _detections(frame, look, with_pieces_joined(found, onsets))
        lines, settings = list(self._propagator.live), self._settings
        known, quads = quads_of(lines), quads_of(detections)
        partners = associate(known, quads, self._same_extent(known, quads), settings.same_place)
        fresh = []
        with_onset = overlap_matrices(quads, onsets)[1].max(1, initial=0) > _HOLDS_AN_ONSET
        covered = overlap_matrices(known, quads)[1].T
        for detection, row, shares, has_onset in zip(detections, partners, covered, with_onset):
            if row != UNASSIGNED and self._confirm(lines[row], detection, frame, has_onset):
                seen.add(lines[row])
            elif not has_onset and (
                explaining := self._covering_lines(detection, look, lines, shares)
            ):
                seen.update(explaining)
            elif settings.captions_only and not (
                has_onset or _has_subtitle_position(detection, frame)
            ):
                continue
            elif self._is_worth_reading(detection, look, lines, shares * (not has_onset)):
                fresh.append(detection)
        return fresh

    def _same_extent(self, known: np.ndarray, quads: np.ndarray) -> np.ndarray:
        """Which pairs have the same ends and height. A box with one more character does not."""
        line, box, settings = Shapes.of(known), Shapes.of(quads), self._settings
        apart = np.abs(line.long[:, None] - box.long) / 2 + np.abs(
            line.centre[:, None] - box.centre
        )
        ends_alike = apart < settings.same_ends * np.maximum(line.short[:, None], box.short)
        ratio = np.abs(np.log(line.short[:, None] / box.short))
        same: np.ndarray = ends_alike & (ratio < np.log(settings.same_height))
        return same

    def _is_worth_reading(
        self, detection: Detection, look: Look, lines: list[Line], shares: np.ndarray
    ) -> bool:
        """Whether a new detection may be text, given how much of it each line covers."""
        shape, settings = Shapes.of(detection.quad[None]), self._settings
        short = shape.long[0] < _SHORT * shape.short[0] and look is not PROPOSAL_LOOK
        scenery = [line for line in compress(lines, shares > _ON_SCENERY) if not line.followed]
        scenery = [
            one for one in scenery if one.follower.height < settings.same_height * shape.short
        ]
        if any(detection.score < line.detections[-1].score + _RISE_TO_READ for line in scenery):
            return False
        if short and detection.seen_height < settings.least_seen_height:
            return False
        return detection.score >= (settings.least_score_if_short if short else settings.least_score)

    def _confirm(self, line: Line, detection: Detection, frame: Frame, has_onset: bool) -> bool:
        """Add a detection to the line that it matches.

        Args:
            line: The matched line.
            detection: The detection.
            frame: The latest frame.
            has_onset: Whether something has just appeared in the detection.

        Returns:
            False if the line only marked a false detection, and this detection may be real text.
        """
        if not line.followed:
            if has_onset or detection.score > _RISE_TO_READ + line.detections[-1].score:
                self._propagator.end(line)
                return False
            line.detections.append(detection._replace(score=line.detections[-1].score))
            del line.detections[:-1]
            return True
        wanted = self._wants_reading(line, detection)
        if not line.looks:  # until now it has used the box of the line that it replaced
            line.detections, line.votes = [], []
        line.add_detection(detection)
        if wanted:
            reading = read_turned(self._models, frame.picture.color, detection.quad, line.turns)
            line.add_reading(reading, detection.quad, detection.whole)
        if len(line.detections) == 1 or (not line.follower.strokes and detection.whole):
            line.follower.anchor(frame.picture)
        return True

    def _wants_reading(self, line: Line, detection: Detection) -> bool:
        settings, votes = self._settings, line.votes
        if not line.looks or (detection.whole and not any(vote.whole for vote in votes)):
            return True
        if line.follower.height > _GROWTH_TO_READ * max(vote.height for vote in votes):
            return True
        # A standing line looks the same each time, so another reading gains less.
        if line.follower.strokes or self._propagator.fine_print:
            unsure = line.best.confidence < self._sure
            return settings.reads_always or (unsure and len(votes) < settings.reads_if_standing)
        agreed = len(votes) > 1 and votes[1].reading.text == line.best.text
        settled = agreed and line.best.weakest >= self._sure
        return settings.reads_always or (not settled and len(votes) < settings.reads_if_moving)

    def _covering_lines(
        self, detection: Detection, look: Look, lines: list[Line], shares: np.ndarray
    ) -> list[Line]:
        """The known lines that a detection only repeats, with no better view of their text."""
        settings, height = self._settings, detection.seen_height / look.scale
        inside = [
            (line, share)
            for line, share in zip(compress(lines, shares > 0), shares[shares > 0])
            if line.legible and line.follower.height < settings.same_height * height
        ]
        better = [pair for pair in inside if _was_seen_better(pair[0], detection, look.scale)]
        if sum(share for _, share in better) > settings.explained:
            return [line for line, _ in better]
        # A confidently read standing line is kept, however the detector splits it.
        certain = [
            (line, share)
            for line, share in inside
            if line.follower.settled and line.looks and line.best.confidence > self._sure
        ]
        least = settings.explained if height < self._propagator.fine_print else _ALL_KNOWN
        longer = len(certain) == 1 and height >= self._propagator.fine_print
        if (
            longer
            and Shapes.of(detection.quad[None]).long > Shapes.of(certain[0][0].quad[None]).long
        ):
            return []
        return [line for line, _ in certain] if sum(share for _, share in certain) > least else []

    def _start(
        self, fresh: list[Detection], frame: Frame, seen: set[Line], proposed: bool
    ) -> list[Line]:
        """Read unmatched detections. Match each to a live line by its text, or start a line."""
        propagator, settings, quads = self._propagator, self._settings, quads_of(fresh)
        crowded = propagator.fine_print or len(fresh) >= settings.crowd
        scrolled = match_scrolled_lines(propagator.ended, quads, frame.picture) if crowded else {}
        unread = [one for index, one in enumerate(fresh) if index not in scrolled]
        worth_turning = [
            one.score > SCORE_TO_TURN and one.whole and not (crowded or settings.captions_only)
            for one in unread
        ]
        read = iter(
            read_any_way_up(self._models, frame.picture.color, quads_of(unread), worth_turning)
        )
        readings = [
            (scrolled[index].best, scrolled[index].turns) if index in scrolled else next(read)
            for index in range(len(fresh))
        ]
        others = [line for line in propagator.live if line.legible and line not in seen]
        same_text = text_similarities(others, [reading for reading, _ in readings]) == 1
        partners = associate(quads_of(others), quads, same_text, settings.min_affinity)
        started, earlier = [], {}
        for index, (detection, (reading, turns)) in enumerate(zip(fresh, readings)):
            if partners[index] == UNASSIGNED:
                line = propagator.new_line(detection.quad)
                line.turns = turns
                started.append(line)
                if index in scrolled:
                    earlier[line] = scrolled[index]
            else:
                line = others[partners[index]]
                seen.add(line)
            line.add_detection(detection)
            line.add_reading(reading, detection.quad, detection.whole)
        for line in started:
            line.followed = line.legible or self._may_be_a_caption(line, frame)
            if proposed and not line.followed:
                propagator.end(line)  # a wrong proposal must not block later text in its place
        started = [line for line in started if line.followed]
        return self._trace_and_merge(started, earlier) if started else []

    def _may_be_a_caption(self, line: Line, frame: Frame) -> bool:
        settings, (height, width) = line.follower.settings, frame.picture.gray.shape
        fits = line.follower.height < settings.tallest_caption * max(min(height, width), width / 4)
        return fits and line.detections[0].score >= settings.promising

    def _trace_and_merge(self, lines: list[Line], earlier: dict[Line, Line]) -> list[Line]:
        """Track new lines backwards, merge those found again, and return the others."""
        propagator, picture = self._propagator, self._propagator.history.frames[-1].picture
        replaced = [line for line in propagator.ended if line.replaced and line.legible]
        old, new = quads_of(replaced), quads_of(lines)
        in_place = shared_areas(old, new) > self._settings.rival_overlap
        in_place &= Shapes.of(old).short[:, None] < 2 * np.ptp(new[..., 1], axis=1)
        for line, there in zip(lines, in_place.T):
            freed = max((other.stop for other in compress(replaced, there)), default=Moment(0, 0))
            trace_back(line, propagator.history, freed)
            if line.follower.strokes and not line.has_moved:
                line.color = line.follower.strokes.color(picture)
        earlier = {**match_ended_lines(lines, propagator, self._settings), **earlier}
        for line, past in earlier.items():
            if past in propagator.ended:
                propagator.ended.remove(past)
                in_view = past.follower.template.in_view(picture, past.follower.pose) == 1
                line.merge_earlier(past, self._longest_gap * in_view)
        link_rivals(lines, propagator, self._settings)
        return [line for line in lines if line not in earlier]

    def _could_be_seen(self, line: Line, look: Look) -> bool:
        rows, height = line.quad[:, 1], line.follower.height
        inside = look.top <= max(rows.min() - height / 2, 0) and rows.mean() + height <= look.bottom
        inside = inside and not look.columns
        return bool(inside and height * look.scale >= self._settings.least_seen_height)

    def _miss(self, line: Line, frame: Frame) -> None:
        """Count a look that missed a line, and end the line if it is probably gone."""
        line.looks, line.misses = line.looks + 1, line.misses + 1
        may_be_adrift = line.legible and not line.sudden_start and not self._propagator.fine_print
        if (
            may_be_adrift
            and line.misses in _MISSES_TO_READ_AT
            and _is_whole(line.quad[None], frame)
        ):
            reading = read_turned(self._models, frame.picture.color, line.quad, line.turns)
            if text_similarities([line], [reading]).item() < self._settings.same_text:
                self._propagator.end(line)
                return
            line.add_reading(reading, line.quad, whole=True)
        beaten = any(not rival.misses and rival in self._propagator.live for rival in line.rivals)
        doubtful = beaten or (line.best.confidence < self._sure and not line.sudden_start)
        if doubtful and line.misses >= self._settings.most_misses:
            self._propagator.end(line)


def _has_subtitle_position(detection: Detection, frame: Frame) -> bool:
    """Whether a box crosses the picture's vertical centre line, or is too long for a sign."""
    (left, top), (right, bottom) = detection.quad.min(0), detection.quad.max(0)
    crosses = left < frame.picture.gray.shape[1] / 2 < right
    return bool(
        crosses or max(right - left, bottom - top) > _LONG * min(right - left, bottom - top)
    )


def _was_seen_better(line: Line, detection: Detection, scale: float) -> bool:
    """Whether a line recently had a better detection: whole, or at a higher resolution."""
    finer = _FINER * scale * line.follower.height
    return any(
        one.whole and (not detection.whole or one.seen_height > finer)
        for one in line.detections[-8:]
    ) or not (detection.whole or line.votes[0].whole)


def _detections(frame: Frame, look: Look, found: Detections) -> list[Detection]:
    heights = Shapes.of(found.quads).short * look.scale
    columns = (
        np.nan_to_num(found.scores, nan=1.0),
        heights,
        _is_whole(found.quads, frame),
        found.caption,
    )
    return [
        Detection(frame.moment, *row) for row in zip(found.quads, *(c.tolist() for c in columns))
    ]


def _is_whole(quads: np.ndarray, frame: Frame) -> np.ndarray:
    """Whether each box's ends are clear of the picture's edges. Its long sides may touch them."""
    ends = np.stack([parts_of_quads(quads, np.array([at, at])).mean(1) for at in (0, 1)], 1)
    size = np.array(frame.picture.gray.shape[::-1])
    # A detector leaves out a character that the edge cuts through.
    way = ends[:, 1] - ends[:, 0]
    way *= (_EDGE * Shapes.of(quads).short / (np.hypot(*way.T) + 1e-9))[:, None]
    beyond = ends + np.stack([-way, way], 1)
    whole: np.ndarray = ((beyond > 0) & (beyond < size)).all((1, 2))
    return whole

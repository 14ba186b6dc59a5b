"""Making subtitle cues, each with a start, an end and a text, from the subtitle lines."""

from __future__ import annotations

from typing import NamedTuple, Sequence

import numpy as np

from mmvtext_plugins.formats.subtitles import Cue
from mmvtext_plugins.spotting.changes import Moment
from mmvtext_plugins.spotting.subtitles.captions import TOGETHER, Caption, lay_out

# A cue is doubtful if any of its characters has a lower confidence than this.
_SURE_OF_A_CHARACTER = 0.75
# In line heights. Lines that are nearer to each other than this share their cues.
_NEXT_TO = 1.5


class _Interval(NamedTuple):
    """An interval in which the same lines show."""

    first: Moment
    stop: Moment
    shown: list[Caption]

    def is_transition_to(self, other: _Interval) -> bool:
        """Whether this is a brief interval beside ``other`` that has only some of its lines."""
        brief = self.stop.time - self.first.time < TOGETHER
        adjoins = self.first == other.stop or self.stop == other.first
        return brief and adjoins and set(self.shown) < set(other.shown)


def make_cues(captions: Sequence[Caption]) -> list[Cue]:
    """Make a cue for each interval in which the same subtitle lines show.

    Lines that come and go on their own in another part of the picture get cues of their own, which
    overlap the others in time.

    Args:
        captions: The subtitle lines.

    Returns:
        The cues in order of start time, each with its lines in reading order.
    """
    return sorted(cue for group in _groups(captions) for cue in _cues_of_group(group))


def _groups(captions: Sequence[Caption]) -> list[list[Caption]]:
    """Group the captions that start and end together, or that show next to each other."""
    groups: list[list[Caption]] = []
    showing: list[tuple[Caption, list[Caption]]] = []
    for caption in sorted(captions, key=lambda caption: caption.start):
        showing = [pair for pair in showing if pair[0].end > caption.start]
        group = next((own for other, own in showing if _belong_together(other, caption)), [])
        groups += [] if group else [group]
        group.append(caption)
        showing.append((caption, group))
    return groups


def _belong_together(one: Caption, other: Caption) -> bool:
    at_once = max(abs(one.start - other.start), abs(one.end - other.end)) < TOGETHER
    gap = np.maximum(one.box[:2] - other.box[2:], other.box[:2] - one.box[2:]).max()
    return bool(at_once or gap < _NEXT_TO * max(one.size, other.size))


def _cues_of_group(captions: Sequence[Caption]) -> list[Cue]:
    stretches: list[_Interval] = []
    for stretch in _stretches(captions):
        while stretches and stretches[-1].is_transition_to(stretch):
            stretch = stretch._replace(first=stretches.pop().first)
        if stretches and stretch.is_transition_to(stretches[-1]):
            stretches[-1] = stretches[-1]._replace(stop=stretch.stop)
        else:
            stretches.append(stretch)
    return [
        Cue(
            first.number,
            stop.number - 1,
            first.time,
            stop.time,
            lay_out(shown),
            any(
                one.final.weakest < _SURE_OF_A_CHARACTER or one.final.lacks_letters for one in shown
            ),
        )
        for first, stop, shown in stretches
    ]


def _stretches(captions: Sequence[Caption]) -> list[_Interval]:
    span_of = {caption: _span(caption) for caption in captions}
    waiting = sorted(captions, key=span_of.__getitem__, reverse=True)
    edges = sorted({edge for span in span_of.values() for edge in span})
    shown: list[Caption] = []
    stretches: list[_Interval] = []
    for first, stop in zip(edges, edges[1:]):
        while waiting and span_of[waiting[-1]][0] <= first:
            shown = [*shown, waiting.pop()]
        shown = [caption for caption in shown if span_of[caption][1] > first]
        leaving = [one for one in shown if span_of[one][1] == stop and span_of[one][0] < first]
        arriving = [one for one in shown if span_of[one][0] == first and span_of[one][1] > stop]
        # While one cue fades into the next, both are there. The overlap goes to the next.
        if leaving and arriving and stop.time - first.time < TOGETHER:
            shown = [caption for caption in shown if caption not in leaving]
        if stretches and stretches[-1].shown == shown:
            stretches[-1] = stretches[-1]._replace(stop=stop)
        else:
            stretches.append(_Interval(first, stop, shown))
    return [stretch for stretch in stretches if stretch.shown]


def _span(caption: Caption) -> tuple[Moment, Moment]:
    first, last = caption.stages[0], caption.stages[-1]
    return Moment(first.first, first.start), Moment(last.last + 1, last.end)

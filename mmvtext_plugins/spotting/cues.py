"""Which tracks are subtitles, and the cues that they make."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from typing import Sequence

from mmvtext_plugins.core.text import has_chinese
from mmvtext_plugins.formats.subtitles import Cue
from mmvtext_plugins.spotting.tracks import Track

_LEAST_SCORE = 0.7
_SHORTEST_CUE = 3
# Lines that start or end within this many frames of each other belong to one cue.
_TOGETHER = 2
_STRIP_RATIO = 3.5


def _middle(track: Track) -> tuple[float, float]:
    left, top, right, bottom = track.bounds
    return (left + right) / 2, (top + bottom) / 2


def _height(track: Track) -> float:
    return track.bounds[3] - track.bounds[1]


def _same_row(a: Track, b: Track) -> bool:
    return abs(_middle(a)[1] - _middle(b)[1]) < 0.5 * min(_height(a), _height(b))


def mark_subtitles(tracks: Sequence[Track], frames: int, aspect_ratio: float) -> None:
    """Subtitles stand still, and are centred low in the picture or cut in and out in one place."""
    candidates = [
        track
        for track in tracks
        if track.still
        and track.score >= _LEAST_SCORE
        and (
            track.last - track.first + 1 >= _SHORTEST_CUE
            or track.first == 0
            or track.last == frames - 1
        )
        and any(map(str.isalnum, track.text))
    ]
    # A place is a row of the picture, with the lines there that share a centre or a left edge.
    places = defaultdict(list)
    for track in candidates:
        if track.sudden and not track.text.replace(":", "").replace(".", "").isdigit():
            for key in _places(track):
                places[key].append(track)
    for group in _side_by_side(candidates):
        left, right = min(t.bounds[0] for t in group), max(t.bounds[2] for t in group)
        centred = abs((left + right) / 2 - 0.5) < 0.06
        for track in group:
            low = _middle(track)[1] > 0.66 or aspect_ratio > _STRIP_RATIO
            laid_over = track.sudden or track.outlasts_cut
            # Scenery is often read as one letter or digit.
            wordy = len(track.text) > 1 or has_chinese(track.text)
            in_corner = (right < 0.3 or left > 0.7) and not low
            one_of_several = any(
                other.text != track.text and (other.last < track.first or other.first > track.last)
                for key in _places(track, nearby=True)
                for other in places.get(key, ())[:50]
            )
            track.subtitle = (
                (centred and low and (laid_over or wordy))
                or (centred and track.sudden and wordy)
                or (one_of_several and not in_corner and (laid_over or low))
                or (low and track.sudden and left < 0.5 < right)
            )
    _unmark_fixtures([track for track in candidates if track.subtitle], frames)


def _places(track: Track, nearby: bool = False) -> list[tuple[str, int, int]]:
    x, y = _middle(track)
    steps = (-1, 0, 1) if nearby else (0,)
    return [
        (edge, round(value * 80) + across, round(y * 80) + down)
        for edge, value in (("centre", x), ("left", track.bounds[0]))
        for across in steps
        for down in steps
    ]


def _side_by_side(tracks: Sequence[Track]) -> list[list[Track]]:
    """A detector breaks a line at a wide space. Its parts share a row and their frames."""
    groups: list[list[Track]] = []
    for track in sorted(tracks, key=lambda track: (track.first, track.bounds[0])):
        for group in groups[:-20:-1]:
            other = group[-1]
            together = (
                max(abs(other.first - track.first), abs(other.last - track.last)) <= _TOGETHER
            )
            gap = max(track.bounds[0] - other.bounds[2], other.bounds[0] - track.bounds[2])
            if together and gap < 0.1 and _same_row(other, track):
                group.append(track)
                break
        else:
            groups.append([track])
    return groups


def _unmark_fixtures(subtitles: list[Track], frames: int) -> None:
    """A title, watermark or sign stays while subtitles come and go."""
    by_start = sorted(subtitles, key=lambda track: track.first)
    starts = [track.first for track in by_start]
    whole = [track.first == 0 and track.last == frames - 1 for track in by_start]
    for track, throughout in zip(by_start, whole):
        during = by_start[
            bisect_left(starts, track.first + _TOGETHER + 1) : bisect_left(
                starts, track.last - _TOGETHER
            )
        ]
        changes = len({other.first // (_TOGETHER + 1) for other in during})
        if (throughout and not all(whole)) or changes >= (
            3 if track.sudden else 1 + track.outlasts_cut
        ):
            track.subtitle = False


def make_cues(tracks: Sequence[Track], times: Sequence[float]) -> list[Cue]:
    """A cue for each stretch in which the same lines show, read from the top left."""
    waiting = sorted((track for track in tracks if track.subtitle), key=lambda track: -track.first)
    edges = sorted({edge for track in waiting for edge in (track.first, track.last + 1)})
    shown: list[Track] = []
    cues = []
    for first, stop in zip(edges, edges[1:]):
        while waiting and waiting[-1].first <= first:
            shown.append(waiting.pop())
        shown = [track for track in shown if track.last >= first]
        # Two lines of one cue may be found to start or end a frame apart.
        brief = stop - first < _TOGETHER and any(track.last > track.first for track in shown)
        if shown and not brief:
            cues.append(Cue(first, stop - 1, times[first], times[stop], _layout(shown)))
    return cues


def _layout(lines: list[Track]) -> str:
    rows: list[list[Track]] = []
    for track in sorted(lines, key=lambda track: _middle(track)[1]):
        if rows and _same_row(rows[-1][0], track):
            rows[-1].append(track)
        else:
            rows.append([track])
    return "\n".join(
        " ".join(t.text for t in sorted(row, key=lambda t: t.bounds[0])) for row in rows
    )

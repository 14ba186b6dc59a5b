"""Where one caption ends and the next begins, in a place that both occupy."""

from __future__ import annotations

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mmvtext_plugins.core.assignment import heaviest_matching
from mmvtext_plugins.core.geometry import Hulls, Shapes, measure, nearby_pairs
from mmvtext_plugins.core.groups import run_starts, runs
from mmvtext_plugins.core.table import TextTable
from mmvtext_plugins.core.text import normalize
from mmvtext_plugins.tracking.stillness import Motion
from mmvtext_plugins.tracking.voting import confidence

# A reading that holds this long is more than a flicker.
LASTING_FRAMES = 3
# A detector may lose a caption for this long; after longer, the line is being shown anew.
LONGEST_DROPOUT = 3
# In frames that read otherwise: a change at a track's end needs 3 of them, and one inside it 5.
_COST_OF_A_CHANGE = 2.2


def frame_stride(table: TextTable) -> int:
    """More than 1 where only every n-th frame was looked at."""
    steps = np.diff(table.labelled_frames)
    return int(steps.min()) if len(steps) else 1


def with_lines_apart(table: TextTable) -> TextTable:
    """Join tracks that take over each other's place, then cut still ones at each new line."""
    stride = frame_stride(table)
    chain = _chains(table, stride)
    order = np.argsort(chain, kind="stable")
    rows, chain, original = table[order], chain[order], table.track[order]
    shapes = Shapes.of(rows.quad)
    starts = run_starts(chain)
    cuts = starts | (np.diff(rows.frame, prepend=0) > (LONGEST_DROPOUT + 1) * stride)

    line = rows.text.map(lambda text: normalize(text) or None).codes
    if (line < 0).all():
        line = _width_levels(shapes)
    weight, new_run = confidence(rows.score), cuts | run_starts(line)
    run_firsts = np.flatnonzero(new_run)
    lasts = (np.diff(run_firsts, append=len(line)) >= LASTING_FRAMES) & (line[run_firsts] >= 0)
    piece = np.cumsum(cuts) - 1
    on_one_row = Motion(piece, rows.frame, shapes).wander[1] < 0.5
    may_change = (np.bincount(piece[run_firsts], lasts) > 1) & on_one_row
    for part, changing in zip(runs(piece), may_change.tolist()):
        if changing:
            cuts[part.start + _changes(line[part], weight[part])] = True

    # Moving text is lost and misread for long stretches, and is still the same text.
    piece = np.cumsum(cuts) - 1
    motion = Motion(piece, rows.frame, shapes)
    still = (motion.still & (motion.rows >= LASTING_FRAMES))[piece]
    between_stills = still & np.roll(still, 1)
    beside_still = still | np.roll(still, 1)
    moved_on = run_starts(original) & ~beside_still
    track = np.empty(len(table), np.int64)
    track[order] = np.cumsum(starts | (cuts & between_stills) | moved_on)
    return table.replace(track=track)


def _chains(table: TextTable, stride: int) -> np.ndarray:
    """One number for all tracks that follow each other in one place without a break."""
    track = table.track_index()
    order = np.argsort(track, kind="stable")
    firsts = order[run_starts(track[order])]
    lasts = order[run_starts(track[order][::-1])[::-1]]
    ends, beginnings = Hulls.of(table.quad[lasts]), Hulls.of(table.quad[firsts])
    previous = np.arange(len(firsts))
    batches = list(nearby_pairs(ends, beginnings, table.frame[lasts] + stride, table.frame[firsts]))
    pairs = measure(ends, beginnings, *map(np.concatenate, zip(*batches)))
    pairs = pairs.take(pairs.iou > 0.5)
    pairs = pairs.take(heaviest_matching(pairs.a, pairs.b, pairs.iou))
    previous[pairs.b] = pairs.a
    while (previous[previous] != previous).any():
        previous = previous[previous]
    chains: np.ndarray = previous[track]
    return chains


def _width_levels(shapes: Shapes) -> np.ndarray:
    """Stands in for readings where there are none: a new level at each lasting change of length."""
    length = np.median(sliding_window_view(np.pad(shapes.long, 2, "edge"), 5), axis=1)
    return np.cumsum(np.abs(np.diff(length, prepend=length[0])) > 0.7 * shapes.short)


def _changes(line: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """The rows where a new line starts: the split that explains most readings, less its changes."""
    stretches = runs(line)
    lasting = {int(line[run.start]) for run in stretches if run.stop - run.start >= LASTING_FRAMES}
    flickers = sum(run.stop - run.start < LASTING_FRAMES for run in stretches)
    # A recogniser that often flickers here also errs for longer at a time.
    cost = _COST_OF_A_CHANGE * (1 + 10 * max(flickers - 2, 0) / len(line))
    worth = np.minimum(weight / np.median(weight) / 0.95, 1) ** 2
    # Each state is (total, the row where its line starts, the state before that).
    best: tuple = (0.0, 0, None)
    state_of = dict.fromkeys(lasting - {-1}, best)
    for run in stretches:
        code = int(line[run.start])
        if code in state_of:
            total, start, before = state_of[code]
            if best[0] - cost > total:
                total, start, before = best[0] - cost, run.start, best
            state_of[code] = total + worth[run].sum(), start, before
            best = max(best, state_of[code], key=lambda state: state[0])
    starts = []
    while best[2] is not None:
        starts.append(best[1])
        best = best[2]
    return np.array(starts, np.int64)

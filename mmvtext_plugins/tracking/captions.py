"""Splitting tracks where one line of text replaces another in the same place."""

from __future__ import annotations

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mmvtext_plugins.core.assignment import max_weight_matching
from mmvtext_plugins.core.geometry import Hulls, Shapes, measure, nearby_pairs
from mmvtext_plugins.core.groups import run_starts, runs
from mmvtext_plugins.core.strings import Strings
from mmvtext_plugins.core.table import TextTable
from mmvtext_plugins.core.text import normalize
from mmvtext_plugins.tracking.contradiction import PLAUSIBLE_SCORE, SURE_SCORE, contradict
from mmvtext_plugins.tracking.sampling import Sampling
from mmvtext_plugins.tracking.stillness import Motion
from mmvtext_plugins.tracking.voting import confidence

# A reading that holds this long is more than a flicker.
LASTING_FRAMES = 3
# A detector may lose a caption for this long; after longer, the line is being shown anew.
LONGEST_DROPOUT = 3
# In frames that read otherwise: a change at a track's end needs 3 of them, and one inside it 5.
_COST_OF_A_CHANGE = 2.2
# A text that is back after fewer frames of another was misread. Higher loses more brief signs.
_LONGEST_MISREADING = 8
# On sparse input a look counts as this many frames, so a reading lasts if two looks agree on it.
_FRAMES_IN_A_SPARSE_LOOK = 1.5


def with_lines_apart(table: TextTable) -> TextTable:
    """Give each line of text its own track, where several follow each other in one place.

    Tracks that take over each other's place are joined first, and then cut at each new line.

    Args:
        table: One video's linked boxes.

    Returns:
        The table with new track ids.
    """
    chain = _chains(table)
    order = np.argsort(chain, kind="stable")
    rows, chain, original = table[order], chain[order], table.track[order]
    shapes, sampling = Shapes.of(rows.quad), Sampling.of(rows)
    readings = rows.text.map(lambda text: normalize(text) or None)
    starts = run_starts(chain)
    starts |= _shown_again(rows, shapes, sampling)
    starts[_contradictions(rows, readings, np.cumsum(starts), sampling)] = True
    cuts = starts | (np.diff(rows.frame, prepend=0) > (LONGEST_DROPOUT + 1) * sampling.stride)

    line = readings.codes if readings.present.any() else _width_levels(shapes)
    frames = np.where(sampling.sparse, _FRAMES_IN_A_SPARSE_LOOK, 1)
    weight, new_run = confidence(rows.score), cuts | run_starts(line)
    run_firsts = np.flatnonzero(new_run)
    lasts = (np.add.reduceat(frames, run_firsts) >= LASTING_FRAMES) & (line[run_firsts] >= 0)
    piece = np.cumsum(cuts) - 1
    on_one_row = Motion(piece, rows.frame, shapes).wander[1] < 0.5
    may_change = (np.bincount(piece[run_firsts], lasts) > 1) & on_one_row
    for part, changing in zip(runs(piece), may_change.tolist()):
        if changing:
            cuts[part.start + _changes(line[part], weight[part], frames[part].min())] = True

    # Moving text is lost and misread for long stretches, and is still the same text.
    piece = np.cumsum(cuts) - 1
    motion = Motion(piece, rows.frame, shapes)
    still = (motion.still & (np.bincount(piece, frames) >= LASTING_FRAMES))[piece]
    between_stills = still & np.roll(still, 1)
    beside_still = still | np.roll(still, 1)
    moved_on = run_starts(original) & ~beside_still
    track = np.empty(len(table), np.int64)
    track[order] = np.cumsum(starts | (cuts & between_stills) | moved_on)
    return table.replace(track=track)


def _chains(table: TextTable) -> np.ndarray:
    """Give one number to the rows of all tracks that follow each other in one place unbroken."""
    track = table.track_index()
    order = np.argsort(track, kind="stable")
    firsts = order[run_starts(track[order])]
    lasts = order[run_starts(track[order][::-1])[::-1]]
    ends, beginnings = Hulls.of(table.quad[lasts]), Hulls.of(table.quad[firsts])
    next_looks = Sampling.of(table[lasts]).next_look
    batches = list(nearby_pairs(ends, beginnings, next_looks, table.frame[firsts]))
    pairs = measure(ends, beginnings, *map(np.concatenate, zip(*batches)))
    pairs = pairs.take(pairs.iou > 0.5)
    pairs = pairs.take(max_weight_matching(pairs.a, pairs.b, pairs.iou))
    chains: np.ndarray = chain_heads(len(firsts), pairs.a, pairs.b)[track]
    return chains


def chain_heads(count: int, before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Find the first track of each chain of linked tracks.

    Args:
        count: The number of tracks.
        before, after: The links. The track ``after[i]`` follows the track ``before[i]``.

    Returns:
        For each track, the first track of its chain.
    """
    previous = np.arange(count)
    previous[after] = before
    while (previous[previous] != previous).any():
        previous = previous[previous]
    return previous


def _shown_again(rows: TextTable, shapes: Shapes, sampling: Sampling) -> np.ndarray:
    """Mark the rows of sampled input that return to a place where another line was seen."""
    missed_on = np.roll(sampling.next_look, 1)
    in_place = np.abs(shapes.centre - np.roll(shapes.centre, 1)) < shapes.short
    away = rows.frame - missed_on >= _LONGEST_MISREADING
    back = np.flatnonzero((sampling.stride >= LASTING_FRAMES) & away & in_place)
    others = np.flatnonzero(np.isin(rows.frame, missed_on[back]))
    hulls = Hulls.of(rows.quad[back]), Hulls.of(rows.quad[others])
    again = np.zeros(len(rows), bool)
    for nearby in nearby_pairs(*hulls, missed_on[back], rows.frame[others]):
        pairs = measure(*hulls, *nearby)
        shared = pairs.b_covered * hulls[1].area[pairs.b]
        smaller = np.minimum(hulls[0].area[pairs.a], hulls[1].area[pairs.b])
        again[back[pairs.a[shared > smaller / 2]]] = True
    return again


def _contradictions(
    rows: TextTable, readings: Strings, chain: np.ndarray, sampling: Sampling
) -> list[int]:
    """Find the rows where a chain's trusted readings change lastingly to another text."""
    line, stride, sparse = readings.codes, sampling.stride, sampling.sparse

    def differ(first: int, second: int) -> bool:
        texts = readings.values[line[first]], readings.values[line[second]]
        return chain[first] == chain[second] and contradict(*texts, bool(sparse[second]))

    believed = _believed_rows(rows.score, readings, chain, sampling)
    new_text = run_starts(chain[believed])
    changes = np.flatnonzero(run_starts(line[believed]) & ~new_text)
    new_text[changes] = list(
        map(differ, believed[changes - 1].tolist(), believed[changes].tolist())
    )
    stretches = [believed[part] for part in runs(np.cumsum(new_text))]
    lasting = [part for part in stretches if len(part) * stride[part[0]] >= LASTING_FRAMES]
    cuts = []
    while len(lasting) > 1:
        later = lasting.pop()
        earlier = lasting[-1]
        last, first = earlier[-1], later[0]
        if not differ(last, first):
            continue
        if len(lasting) > 1 and len(earlier) * stride[last] < _LONGEST_MISREADING:
            before = lasting[-2][-1]
            if chain[before] == chain[first] and not differ(before, first):
                lasting.pop()
                continue
        # The unsure rows between the two texts part where the linker parted them, if it did.
        parted = np.flatnonzero(np.diff(rows.track[last : first + 1]))
        cuts.append(last + 1 + parted[0] if len(parted) else first)
    return cuts


def _believed_rows(
    score: np.ndarray, readings: Strings, chain: np.ndarray, sampling: Sampling
) -> np.ndarray:
    """Find the rows whose reading is confident enough to contradict another in its chain."""
    run = np.cumsum(run_starts(chain) | run_starts(readings.codes)) - 1
    lasts = sampling.sparse | (np.bincount(run)[run] >= LASTING_FRAMES)
    is_sure = (score >= SURE_SCORE) | (lasts & (confidence(score) >= PLAUSIBLE_SCORE))
    sure = np.flatnonzero(is_sure & readings.present)
    # Blurred text gets sure readings too, but seldom the same one again and again.
    keys = chain[sure] * len(readings.values) + readings.codes[sure]
    _, reading, times = np.unique(keys, return_inverse=True, return_counts=True)
    believed: np.ndarray = sure[times[reading] * sampling.stride[sure] >= LASTING_FRAMES]
    return believed


def _width_levels(shapes: Shapes) -> np.ndarray:
    """Number the lines by lasting changes of their length, for boxes without readings."""
    length = np.median(sliding_window_view(np.pad(shapes.long, 2, "edge"), 5), axis=1)
    return np.cumsum(np.abs(np.diff(length, prepend=length[0])) > 0.7 * shapes.short)


def _changes(line: np.ndarray, weight: np.ndarray, frames_in_a_row: float) -> np.ndarray:
    """Find the rows where a new line starts, by dynamic programming.

    The best split explains the most readings, minus a cost for each change of line.
    """
    stretches = runs(line)
    least_rows = LASTING_FRAMES / frames_in_a_row
    lasting = {int(line[run.start]) for run in stretches if run.stop - run.start >= least_rows}
    flickers = sum(run.stop - run.start < least_rows for run in stretches)
    # A recogniser that often flickers here also errs for longer at a time.
    cost = _COST_OF_A_CHANGE * (1 + 10 * max(flickers - 2, 0) / len(line))
    worth = frames_in_a_row * np.minimum(weight / np.median(weight) / 0.95, 1) ** 2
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

"""One-to-one matching on a list of weighted pairs."""

from __future__ import annotations

import lap
import numpy as np

from mmvtext_plugins.core.groups import first_of_each, run_starts


def uncontested(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """A mask of the pairs that share neither their row nor their column with another."""
    return (np.bincount(rows)[rows] == 1) & (np.bincount(columns)[columns] == 1)


def heaviest_matching(rows: np.ndarray, columns: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """A mask of the distinct pairs that give the greatest total of their positive weights."""
    # A pair that outweighs its best rivals in row and column together is in some best matching.
    # That settles nearly all of real data and leaves the solver little.
    sure = np.flatnonzero(weights >= _best_rival(rows, weights) + _best_rival(columns, weights))
    sure = sure[first_of_each(rows[sure])]
    sure = sure[first_of_each(columns[sure])]
    chosen = np.zeros(len(rows), bool)
    chosen[sure] = True
    rest = ~np.isin(rows, rows[sure]) & ~np.isin(columns, columns[sure])
    if rest.any():
        chosen[rest] = _solve_sparse(rows[rest], columns[rest], weights[rest])
    return chosen


def _best_rival(keys: np.ndarray, weights: np.ndarray) -> np.ndarray:
    order = np.lexsort((-weights, keys))
    ranked, first = weights[order], run_starts(keys[order])
    runner_up = np.append(ranked[1:] * ~first[1:], 0)[: len(keys)]
    rival = np.empty(len(keys))
    rival[order] = np.where(first, runner_up, ranked[first][np.cumsum(first) - 1])
    return rival


def _solve_sparse(rows: np.ndarray, columns: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The solver wants a perfect matching, so each row and column gets a stand-in partner."""
    rows = np.unique(rows, return_inverse=True)[1]
    columns = np.unique(columns, return_inverse=True)[1]
    height, width = int(rows.max()) + 1, int(columns.max()) + 1
    each_row, each_column = np.arange(height), np.arange(width)
    i = np.concatenate([rows, each_row, height + each_column, height + columns])
    j = np.concatenate([columns, width + each_row, each_column, width + rows])
    cost = np.full(len(i), 2.0)
    cost[: len(rows)] -= weights / weights.max()
    order = np.lexsort((j, i))
    offsets = np.searchsorted(i[order], np.arange(height + width + 1))
    partner, _ = lap.lapmod(height + width, cost[order], offsets, j[order], return_cost=False)
    return partner[rows] == columns

"""Maximum-weight bipartite matching on a sparse list of weighted pairs."""

from __future__ import annotations

import lap
import numpy as np

from mmvtext_plugins.core.groups import first_of_each, run_starts


def uncontested(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Find the pairs that share neither their row nor their column with another pair.

    Args:
        rows: The row index of each pair.
        columns: The column index of each pair.

    Returns:
        A boolean mask of the pairs.
    """
    return (np.bincount(rows)[rows] == 1) & (np.bincount(columns)[columns] == 1)


def max_weight_matching(rows: np.ndarray, columns: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Choose the one-to-one matching that has the greatest total weight.

    Args:
        rows: The row index of each candidate pair. No pair may be listed twice.
        columns: The column index of each candidate pair.
        weights: The positive weight of each candidate pair.

    Returns:
        A boolean mask of the chosen pairs.
    """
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
    """For each pair, return the greatest weight of the other pairs with its key, or 0."""
    order = np.lexsort((-weights, keys))
    ranked, first = weights[order], run_starts(keys[order])
    runner_up = np.append(ranked[1:] * ~first[1:], 0)[: len(keys)]
    rival = np.empty(len(keys))
    rival[order] = np.where(first, runner_up, ranked[first][np.cumsum(first) - 1])
    return rival


def _solve_sparse(rows: np.ndarray, columns: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Solve the matching with LAPMOD, and return a mask of the chosen pairs.

    The solver needs a perfect matching, so each row and each column gets a dummy partner.
    """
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

"""Vectorised group-by operations on rows that share a key."""

from __future__ import annotations

import numpy as np


def run_starts(keys: np.ndarray) -> np.ndarray:
    """Return a mask of the rows whose key differs from the key of the previous row."""
    starts = np.ones(len(keys), bool)
    starts[1:] = keys[1:] != keys[:-1]
    return starts


def runs(keys: np.ndarray) -> list[slice]:
    """Return one slice for each run of equal, consecutive ``keys``."""
    edges = [*np.flatnonzero(run_starts(keys)).tolist(), len(keys)]
    return list(map(slice, edges, edges[1:]))


def first_of_each(keys: np.ndarray) -> np.ndarray:
    """Return a mask that selects the first row with each distinct key."""
    first = np.zeros(len(keys), bool)
    first[np.unique(keys, return_index=True)[1]] = True
    return first


def expand_ranges(starts: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """List every integer of several ranges.

    Args:
        starts: The first integer of each range.
        lengths: The number of integers in each range.

    Returns:
        Two arrays of equal length: the index of each integer's range, and the integer.
    """
    owner = np.repeat(np.arange(len(lengths)), lengths)
    return owner, np.arange(len(owner)) + (starts - np.cumsum(lengths) + lengths)[owner]


def commonest(group: np.ndarray, code: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Take a weighted vote in each group. A tie goes to the code that appears first.

    Args:
        group: The group index of each row, from 0.
        code: The value that each row votes for, -1 or more.
        weight: The weight of each row's vote.

    Returns:
        The winning code of each group, in order of group.
    """
    span = int(code.max(initial=0)) + 2
    _, first_row, pair = np.unique(group * span + code + 1, return_index=True, return_inverse=True)
    ranked = first_row[np.lexsort((first_row, -np.bincount(pair, weight), group[first_row]))]
    return code[ranked[run_starts(group[ranked])]]

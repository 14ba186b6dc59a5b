"""Operations on rows that share a key, without a Python loop over rows."""

from __future__ import annotations

import numpy as np


def run_starts(keys: np.ndarray) -> np.ndarray:
    """A mask of the rows whose key differs from the row before."""
    starts = np.ones(len(keys), bool)
    starts[1:] = keys[1:] != keys[:-1]
    return starts


def runs(keys: np.ndarray) -> list[slice]:
    """The stretches of equal, neighbouring keys."""
    edges = [*np.flatnonzero(run_starts(keys)).tolist(), len(keys)]
    return list(map(slice, edges, edges[1:]))


def first_of_each(keys: np.ndarray) -> np.ndarray:
    """A mask of the first row that has each key."""
    first = np.zeros(len(keys), bool)
    first[np.unique(keys, return_index=True)[1]] = True
    return first


def expand_ranges(starts: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every number of the given ranges, as (which range, number)."""
    owner = np.repeat(np.arange(len(lengths)), lengths)
    return owner, np.arange(len(owner)) + (starts - np.cumsum(lengths) + lengths)[owner]


def commonest(group: np.ndarray, code: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """For each group from 0 up, the code (-1 or more) with most weight; ties go to the earliest."""
    span = int(code.max(initial=0)) + 2
    _, first_row, pair = np.unique(group * span + code + 1, return_index=True, return_inverse=True)
    ranked = first_row[np.lexsort((first_row, -np.bincount(pair, weight), group[first_row]))]
    return code[ranked[run_starts(group[ranked])]]

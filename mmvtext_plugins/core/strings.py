"""A column of text that stores each distinct value once."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Callable, Iterable, Iterator, Sequence, overload

import numpy as np
from numpy.typing import DTypeLike

ABSENT = -1


@dataclass(eq=False)
class Strings:
    """A dictionary-encoded column of text. It reads like a list of strings.

    Row ``i`` holds ``values[codes[i]]``. A row with no value reads as ``""``. An integer index
    gives a string, and a slice, a mask or an index array gives another column.

    Attributes:
        codes: For each row, an index into ``values``, or -1 if the row has no value.
        values: The distinct strings.
    """

    codes: np.ndarray
    values: Sequence[str]

    @classmethod
    def of(cls, items: Iterable[str | None]) -> Strings:
        """Build a column from ``items``, in which None stands for a row with no value."""
        items = items if isinstance(items, list) else list(items)
        values = [value for value in dict.fromkeys(items) if value is not None]
        if not values:
            return cls.absent(len(items))
        code_of: dict[str | None, int] = {value: code for code, value in enumerate(values)}
        code_of[None] = ABSENT
        return cls(np.fromiter(map(code_of.__getitem__, items), np.int32, len(items)), values)

    @classmethod
    def absent(cls, length: int) -> Strings:
        """Build a column of ``length`` rows that have no value."""
        return cls(np.full(length, ABSENT, np.int32), ())

    @classmethod
    def concatenate(cls, columns: Sequence[Strings]) -> Strings:
        """Join ``columns`` end to end. Equal strings get equal codes, which can be compared."""
        code_of: dict[str, int] = {}
        parts = [
            column._per_row(
                [code_of.setdefault(value, len(code_of)) for value in column.values],
                ABSENT,
                np.int32,
            )
            for column in columns
        ]
        return cls(np.concatenate(parts), list(code_of))

    def __len__(self) -> int:
        return len(self.codes)

    def __iter__(self) -> Iterator[str]:
        return iter(self.tolist())

    @overload
    def __getitem__(self, index: int | np.integer) -> str: ...

    @overload
    def __getitem__(self, index: slice | np.ndarray) -> Strings: ...

    def __getitem__(self, index: Any) -> str | Strings:
        codes = self.codes[index]
        if codes.ndim:
            return Strings(codes, self.values)
        return "" if codes == ABSENT else self.values[codes]

    @property
    def present(self) -> np.ndarray:
        """A mask of the rows that have a value."""
        return self.codes != ABSENT

    def tolist(self, absent: Any = "") -> list[Any]:
        """Return the rows as a list, with ``absent`` for each row that has no value."""
        values = self.values
        return [absent if code == ABSENT else values[code] for code in self.codes.tolist()]

    def test(self, predicate: Callable[[str], bool]) -> np.ndarray:
        """Return a mask of the rows that satisfy ``predicate``, calling it once per value."""
        return self._per_row([predicate(value) for value in self.values], predicate(""), bool)

    def map(self, change: Callable[[str], str | None], absent: str | None = None) -> Strings:
        """Transform each distinct value.

        Args:
            change: Gives the new string for an old one, or None to remove the value.
            absent: The new value of the rows that have none.

        Returns:
            A new column of the same length.
        """
        return Strings.of([*map(change, self.values), absent])[self.codes]

    def where(self, keep: np.ndarray, other: Strings) -> Strings:
        """Take this column's values where the mask ``keep`` is true, and ``other``'s elsewhere."""
        return Strings.concatenate([self, other])[np.arange(len(self)) + len(self) * ~keep]

    def filled(self, other: Strings) -> Strings:
        """Return this column, with ``other``'s value in each row that has none."""
        return self.where(self.present, other)

    def _per_row(self, per_value: list[Any], absent: Any, dtype: DTypeLike) -> np.ndarray:
        return np.array([*per_value, absent], dtype)[self.codes]

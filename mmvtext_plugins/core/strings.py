"""A column of text that stores each distinct value once."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Callable, Iterable, Iterator, Sequence, overload

import numpy as np
from numpy.typing import DTypeLike

ABSENT = -1


@dataclass(eq=False)
class Strings:
    """Row ``i`` holds ``values[codes[i]]``. A row with no value reads as ``""``."""

    codes: np.ndarray
    values: Sequence[str]

    @classmethod
    def of(cls, items: Iterable[str | None]) -> Strings:
        items = items if isinstance(items, list) else list(items)
        values = [value for value in dict.fromkeys(items) if value is not None]
        if not values:
            return cls.absent(len(items))
        code_of: dict[str | None, int] = {value: code for code, value in enumerate(values)}
        code_of[None] = ABSENT
        return cls(np.fromiter(map(code_of.__getitem__, items), np.int32, len(items)), values)

    @classmethod
    def absent(cls, length: int) -> Strings:
        return cls(np.full(length, ABSENT, np.int32), ())

    @classmethod
    def concatenate(cls, columns: Sequence[Strings]) -> Strings:
        """Join columns. Equal values get equal codes, so the result also compares them."""
        code_of: dict[str, int] = {}
        parts = [
            column._spread(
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
        return self.codes != ABSENT

    def tolist(self, absent: Any = "") -> list[Any]:
        values = self.values
        return [absent if code == ABSENT else values[code] for code in self.codes.tolist()]

    def test(self, predicate: Callable[[str], bool]) -> np.ndarray:
        """A mask of rows, from one call of ``predicate`` for each distinct value."""
        return self._spread([predicate(value) for value in self.values], predicate(""), bool)

    def map(self, change: Callable[[str], str | None], absent: str | None = None) -> Strings:
        """Change each distinct value, and give the rows that have none the value ``absent``."""
        return Strings.of([*map(change, self.values), absent])[self.codes]

    def where(self, keep: np.ndarray, other: Strings) -> Strings:
        """This column's value on the rows of ``keep``, and ``other``'s on the rest."""
        return Strings.concatenate([self, other])[np.arange(len(self)) + len(self) * ~keep]

    def filled(self, other: Strings) -> Strings:
        return self.where(self.present, other)

    def _spread(self, per_value: list[Any], absent: Any, dtype: DTypeLike) -> np.ndarray:
        return np.array([*per_value, absent], dtype)[self.codes]

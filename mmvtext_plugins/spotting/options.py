"""The user's options for ``spot``, and their validation."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Sequence

from mmvtext_plugins.core.errors import InputError


@dataclass(frozen=True)
class Options:
    """The options that change what is found. :func:`mmvtext_plugins.spot` documents each."""

    every_frame: bool = False
    words: bool = False
    subtitles: bool = False
    region: Sequence[float] | None = None
    start: float | None = None
    stop: float | None = None

    def __post_init__(self) -> None:
        if self.region is not None:
            left, top, right, bottom = self.region if len(self.region) == 4 else (0, 0, 0, 0)
            if not (0 <= left < right <= 1 and 0 <= top < bottom <= 1):
                raise InputError(
                    "the region is left, top, right and bottom as fractions of the picture, such "
                    f"as 0,0.7,1,1, not {','.join(f'{edge:g}' for edge in self.region)}"
                )
        if self.stop is not None and not self.stop > (self.start or 0):
            raise InputError(f"the end ({self.stop:g} s) must come after the start")

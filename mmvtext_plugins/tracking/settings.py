"""The tracker's settings and presets."""

from __future__ import annotations

from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Iterable

import numpy as np

from mmvtext_plugins.core.errors import InputError
from mmvtext_plugins.core.limits import MAX_FRAME_NUMBER
from mmvtext_plugins.tracking.association import TEXT_WEIGHT

WEIGHTS = "place_weight", "text_weight", "embed_weight"


@dataclass(frozen=True)
class Settings:
    """The settings of the tracker, which decide how it links boxes.

    Each cue gives a similarity from 0 to 1, and scales the affinity of a box to a track by ``1 -
    weight * (1 - similarity)``. So a weight of 0 ignores the cue, and 1 lets it forbid a link.
    docs/tracking.md lists the values of each preset.

    Attributes:
        memory: The number of frames for which an unseen track is kept. More bridges longer
            occlusions, and gives more chances of a wrong link.
        min_affinity: The lowest affinity, from 0 to 1, that links a box to a track. A higher value
            breaks more tracks, and a lower one joins more unrelated boxes.
        motion: Compare boxes with where a track is heading, given its own and the camera's
            motion. Otherwise the place is the quad IoU with its last box.
        second_pass: Split captions, fill gaps, drop doubtful tracks and vote by character.
            Otherwise boxes stay as they are, and a track's text is its commonest reading.
        place_weight: The weight of a box's position and size.
        text_weight: The weight of the edit distance between readings.
        embed_weight: The weight of the cosine between embeddings, for boxes that have them.
        embed_threshold: The cosine at which two embeddings are as likely to be of one text as of
            two. It depends on the model that gives them.
        long_memory: The number of frames within which the second pass gives returning text its old
            id, by its embeddings. With 0, text that returns is a new track.
    """

    memory: int = 12
    min_affinity: float = 0.1
    motion: bool = True
    second_pass: bool = True
    place_weight: float = 1.0
    text_weight: float = TEXT_WEIGHT
    embed_weight: float = 0.9
    embed_threshold: float = 0.5
    long_memory: int = 250

    def __post_init__(self) -> None:
        for name in ("motion", "second_pass"):
            if not isinstance(getattr(self, name), (bool, np.bool_)):
                raise self._refusal(name, "true or false")
        for name in ("memory", "long_memory"):
            if not is_within(getattr(self, name), Integral, MAX_FRAME_NUMBER):
                raise self._refusal(name, f"a whole number from 0 to {MAX_FRAME_NUMBER:,}")
        for name in ("min_affinity", "embed_threshold", *WEIGHTS):
            if not is_within(getattr(self, name), Real, 1):
                raise self._refusal(name, "a number from 0 to 1")
        if not any(getattr(self, name) for name in WEIGHTS):
            raise NoCueError(f"the tracker needs a cue: one of {', '.join(WEIGHTS)} above 0")

    def _refusal(self, name: str, wanted: str) -> InputError:
        return InputError(f"the tracker's {name} is {wanted}, not {getattr(self, name)!r:.40}")


class NoCueError(InputError):
    """The error for settings in which the weight of every cue is 0."""


def check_setting_names(names: Iterable[str]) -> None:
    """Raise an InputError if one of the ``names`` is not a field of :class:`Settings`."""
    known = [field.name for field in fields(Settings)]
    for name in names:
        if name not in known:
            raise InputError(f"the tracker's settings are {', '.join(known)}, not {name!r}")


def is_within(value: object, kind: type, most: float) -> bool:
    """Check that a setting is a number in its range.

    Args:
        value: The setting. A bool does not count as a number.
        kind: The type that it must have, such as ``Real`` or ``Integral``.
        most: Its greatest allowed value. The lowest is 0.

    Returns:
        Whether the setting is valid.
    """
    return isinstance(value, kind) and not isinstance(value, bool) and 0 <= value <= most  # type: ignore[operator]


PRESETS = {
    "default": Settings(),
    "paper": Settings(memory=10, min_affinity=0.2, motion=False, second_pass=False, embed_weight=0),
}

"""Building the tracker that a user names, with the settings that they give."""

from __future__ import annotations

import inspect
from importlib import import_module
from typing import Any, Callable, Mapping, Sequence, Union

from mmvtext_plugins.core.errors import InputError
from mmvtext_plugins.runtime.extras import needs_extra
from mmvtext_plugins.tracking.run import Tracker, import_tracker
from mmvtext_plugins.tracking.settings import PRESETS, check_setting_names
from mmvtext_plugins.tracking.tracker import TextTracker

TrackerKind = Union[str, Callable[..., Tracker]]

# Loaded by name, as a user's tracker is, since only this choice needs OpenMMLab.
_MMDET_ADAPTER = "mmvtext_plugins.mm.models.track_head"


def make_tracker(
    kind: TrackerKind, settings: Mapping[str, Any], lexicon: Sequence[str] | None = None
) -> Tracker:
    """Build a tracker from its name or its class.

    Args:
        kind: A preset, ``mmdet.ByteTracker`` or its like, ``module:Class``, ``file.py:Class``,
            or a class.
        settings: The tracker's keyword arguments.
        lexicon: Words for a preset's tracker. The others take none.

    Returns:
        The new tracker.
    """
    if isinstance(kind, str) and kind in PRESETS:
        check_setting_names(settings)
        return TextTracker(kind, lexicon, **settings)
    if isinstance(kind, str) and ":" not in kind:
        if not kind.startswith("mmdet."):
            raise InputError(
                f"the tracker is {', '.join(PRESETS)}, mmdet.ByteTracker, mmdet.OCSORTTracker, "
                f"module:Class or file.py:Class, not {kind!r}"
            )
        with needs_extra("mm"):
            adapter = import_module(_MMDET_ADAPTER)
        tracker: Tracker = adapter.MMDetTracker(kind, settings)
        return tracker
    make = import_tracker(kind) if isinstance(kind, str) else kind
    try:
        inspect.signature(make).bind(**settings)
    except TypeError as error:
        raise InputError(f"the settings do not fit the tracker {name_of(kind)}: {error}") from None
    return make(**settings)


def name_of(kind: TrackerKind) -> str:
    """Return the name of a tracker, for a table or a message."""
    return kind if isinstance(kind, str) else getattr(kind, "__name__", repr(kind))

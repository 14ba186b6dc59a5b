"""Models and their parts."""

from mmvtext_plugins.mm.models.dictionary import MMVTextDictionary
from mmvtext_plugins.mm.models.slim import ResidualLSTMEncoder, SlimVGG
from mmvtext_plugins.mm.models.spotter import VideoTextSpotter
from mmvtext_plugins.mm.models.track_head import TextTrackHead

__all__ = [
    "MMVTextDictionary",
    "ResidualLSTMEncoder",
    "SlimVGG",
    "TextTrackHead",
    "VideoTextSpotter",
]

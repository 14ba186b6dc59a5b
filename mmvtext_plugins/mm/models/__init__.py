"""Models and their parts."""

from mmvtext_plugins.mm.models import detection, embedding, ppocr, recognition
from mmvtext_plugins.mm.models.dictionary import MMVTextDictionary
from mmvtext_plugins.mm.models.saved import SavedDetections
from mmvtext_plugins.mm.models.spotter import VideoTextSpotter
from mmvtext_plugins.mm.models.track_head import TextTrackHead

__all__ = [
    "MMVTextDictionary",
    "SavedDetections",
    "TextTrackHead",
    "VideoTextSpotter",
    "detection",
    "embedding",
    "ppocr",
    "recognition",
]

"""The kinds of synthetic video. Each has its own class folder."""

from __future__ import annotations

from typing import NamedTuple


class Scenario(NamedTuple):
    """One kind of synthetic video.

    Attributes:
        folder: The name of its class folder in the dataset.
        signs: About how many signs are in view.
        pace: The camera's speed, in frame widths per second.
        subtitles: Whether it has subtitles.
        logo: Whether it has a logo.
        ticker: Whether it has a ticker.
        shake: The amplitude of the camera's shake, in frame widths.
    """

    folder: str
    signs: float
    pace: float
    subtitles: bool
    logo: bool = False
    ticker: bool = False
    shake: float = 0


SCENARIOS = {
    "drama": Scenario("Cls1_Drama", signs=1.5, pace=0.03, subtitles=True),
    "street": Scenario("Cls2_Street", signs=9, pace=0.2, subtitles=False),
    "news": Scenario("Cls3_News", signs=2, pace=0.02, subtitles=True, logo=True, ticker=True),
    "vlog": Scenario("Cls4_Vlog", signs=5, pace=0.12, subtitles=True, logo=True),
    "handheld": Scenario(
        "Cls5_Handheld", signs=6, pace=0.12, subtitles=True, logo=True, shake=0.008
    ),
}
DEFAULT_SCENARIOS = "drama", "street", "news", "vlog"
# Photographs bring their own text, and footage is there to have captions laid over it.
PHOTO_SCENARIOS, FOOTAGE_SCENARIOS = ("street",), ("drama", "news", "vlog")
FRAME_RATE = 25

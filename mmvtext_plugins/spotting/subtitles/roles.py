"""Assigning each line a role, such as subtitle or watermark, from the whole video."""

from __future__ import annotations

import re
from collections import defaultdict
from typing import Sequence

import numpy as np

from mmvtext_plugins.core.text import CAPTION, SCENE, normalize
from mmvtext_plugins.ocr.models import is_text
from mmvtext_plugins.spotting.subtitles.captions import TOGETHER, Caption, blocks_of, captions_of
from mmvtext_plugins.spotting.subtitles.run import find_subtitles, without_furigana_or_fragments
from mmvtext_plugins.spotting.tracks import CLOCK, SUBTITLE, TICKER, TITLE, WATERMARK, Track
from mmvtext_plugins.tracking.tagging import is_caption

_TIME = re.compile(r"\d{1,2}\s?[:：]\s?\d\d(?:\s?[:：]\s?\d\d)?")
_DATE = re.compile(r"\d{4}[-/.年]\d\d?[-/.月]\d|\d\d?[-/.]\d\d?[-/.]\d{4}")
_ADDRESS = re.compile(r"^@|www\.|https?:|\w\.(?:com|net|org|cn|tv)\b|抖音号|快手号", re.IGNORECASE)
# A line may be a static overlay if it shows in one place for this share of the video.
_OVERLAY_SHARE = 0.6
# It may also be one if it shows without a break for this many seconds.
_OVERLAY_SECONDS = 20
# An overlay that comes and goes shows at least this many times.
_LEAST_SHOWINGS = 3
# The video must then have at least this many different standing texts.
_LEAST_TEXTS = 5
# A centred overlay is a title if its characters exceed this share of the picture's shorter side.
_HEADING_SIZE = 0.04
# A line is centred if it is within this share of the picture's width from the middle.
_CENTRED = 0.06


def assign_roles(
    lines: Sequence[Track], duration: float, aspect: float, anywhere: bool = False
) -> list[Caption]:
    """Set each line's ``role`` and ``category``.

    Args:
        lines: The finished lines. They are changed in place.
        duration: The seconds of video that the lines come from.
        aspect: The picture's width over its height.
        anywhere: Whether the user chose a region, so that subtitles need not be near the bottom.

    Returns:
        The subtitle lines that could be read.
    """
    standing = [line for line in lines if line.evidence.still and line.evidence.level]
    captions = captions_of(standing, aspect)
    role_of = {
        **_static_overlays(captions, duration, aspect),
        **dict.fromkeys(_clocks(captions), CLOCK),
    }
    free = [one for one in captions if one not in role_of and _could_be_subtitle(one.final)]
    blocks = find_subtitles(
        blocks_of(without_furigana_or_fragments(free)), captions, aspect, anywhere
    )
    subtitles = [caption for block in blocks for caption in block.captions]
    role_of.update(dict.fromkeys(subtitles, SUBTITLE))
    roles = {id(stage): role for caption, role in role_of.items() for stage in caption.stages}
    for line in lines:
        role = roles.get(id(line))
        line.evidence = line.evidence._replace(in_run=role in (SUBTITLE, CLOCK))
        if is_caption(line.evidence):
            usual = TICKER if line.evidence.scrolls else TITLE
            line.category = CAPTION
            line.role = role or (WATERMARK if _ADDRESS.search(line.text) else usual)
        else:
            line.category = line.role = SCENE
    return [caption for caption in subtitles if not caption.final.unread]


def _could_be_subtitle(line: Track) -> bool:
    """Whether a line's text could be a subtitle: it is no web address or stray symbol."""
    text = line.text
    if line.unread or not is_text(text, line.score):
        return line.unread
    is_address = _ADDRESS.match(text) or (_ADDRESS.search(text) and text.count(" ") < 2)
    return not is_address and any(char.isalnum() or char in "♪♫…" for char in text)


def _clocks(captions: Sequence[Caption]) -> list[Caption]:
    """The lines that are mostly a date or a time, or whose time goes up as the seconds pass."""
    clocks, by_row = [], defaultdict(list)
    for caption in captions:
        text = caption.final.text
        time = _TIME.search(text)
        in_full = _DATE.search(text) or (time and len(normalize(time[0])) > 4)
        if in_full and sum(map(str.isdigit, text)) > len(normalize(text)) / 2:
            clocks.append(caption)
        if time:
            count = int(normalize(time[0])[-2:])
            by_row[re.sub(r"\d", "", normalize(text))].append((caption, count))
    for row in by_row.values():
        for (earlier, old), (later, new) in zip(row, row[1:]):
            in_place = np.abs(earlier.box - later.box).max() < later.size
            if in_place and later.start - earlier.end < TOGETHER and (new - old) % 60 in (1, 59):
                clocks += earlier, later
    return clocks


def _static_overlays(
    captions: Sequence[Caption], duration: float, aspect: float
) -> dict[Caption, str]:
    """Find the lines that stay while others come and go, and label them watermark or title."""
    by_place = defaultdict(list)
    for caption in captions:
        x, y = (caption.box[:2] + caption.box[2:]) / 2
        by_place[caption.identity, round(x * 8), round(y * 16)].append(caption)
    sudden = np.sort([one.start for one in captions if one.final.evidence.sudden])
    roles = {}
    for showings in by_place.values():
        longest = max(showings, key=lambda one: one.end - one.start)
        lasts = longest.end - longest.start
        mostly_there = sum(one.end - one.start for one in showings) > _OVERLAY_SHARE * duration
        centred = abs((longest.box[0] + longest.box[2]) / 2 / aspect - 0.5) < _CENTRED
        inside = np.searchsorted(sudden, [longest.start + TOGETHER, longest.end - TOGETHER])
        throughout = lasts > duration - TOGETHER / 2
        outlasts_others = bool(np.ptp(inside) or (throughout and len(sudden)))
        # A centred line may be the only subtitle of a short video.
        stays = (
            mostly_there and not longest.final.evidence.sudden and (outlasts_others or not centred)
        )
        stays_long = lasts > _OVERLAY_SECONDS and (outlasts_others or throughout)
        keeps_returning = (
            mostly_there and len(showings) >= _LEAST_SHOWINGS and len(by_place) >= _LEAST_TEXTS
        )
        if stays or stays_long or keeps_returning:
            heading = centred and longest.size > _HEADING_SIZE * min(aspect, 1)
            is_title = heading and not _ADDRESS.search(longest.final.text)
            roles.update(dict.fromkeys(showings, TITLE if is_title else WATERMARK))
    return roles

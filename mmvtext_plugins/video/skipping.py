"""Skipping the start of a video without decoding it, while keeping exact frame numbers.

A container's own seek does not say how many frames lie before the place where it lands. So the
packets are read and counted, which takes little time, and works on a pipe too.
"""

from __future__ import annotations

import math
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any, Iterator

import av

# If a group of pictures is larger than this, skipping stops and plain decoding takes over.
_MOST_HELD_BYTES = 64 << 20
# The wait for a first keyframe or a first frame ends after this many packets.
_MOST_LEADING_PACKETS = 600
# An MPEG-4 packet this short may only say that the frame is not coded.
_EMPTY_MPEG4_BYTES = 8


@dataclass
class _GroupOfPictures:
    """A group of pictures: the packets from one keyframe to the next, and the frames before."""

    before: int
    packets: list[Any] = field(default_factory=list)
    stamps: set[int] = field(default_factory=set)  # of those that give a frame
    size: int = 0


def from_first_keyframe(packets: Iterator[Any]) -> Iterator[Any]:
    """Yield ``packets`` from the first keyframe on. Earlier ones refer to missing frames."""
    for packet in islice(packets, _MOST_LEADING_PACKETS):
        if packet.is_keyframe:
            yield packet
            break
    yield from packets


def peek(decoder: Any, packets: Iterator[Any]) -> tuple[Any, Iterator[Any]]:
    """Decode the first frame without using up any packets.

    Args:
        decoder: The packets' decoder, which is flushed afterwards.
        packets: The video stream's packets.

    Returns:
        The first frame, or None if it takes too many packets, and all the packets to decode again.
    """
    used, first = [], None
    for packet in islice(packets, _MOST_LEADING_PACKETS):
        used.append(packet)
        with suppress(av.FFmpegError):
            first = next(iter(decoder.decode(packet)), None)
        if first is not None:
            break
    decoder.flush_buffers()
    return first, chain(iter(used), packets)


def skip_to(
    wanted: float, packets: Iterator[Any], first: Any, decoder: Any
) -> tuple[int, Iterator[Any]]:
    """Drop the packets before the last keyframe that shows at or before ``wanted``.

    Skipping ends early at any sign that packets and frames do not match one for one, or that the
    clock starts again, since only decoding then gives the numbers and times of a whole run.

    Args:
        wanted: A timestamp, in the stream's time base.
        packets: The video stream's packets, from its start.
        first: The first frame that they decode to, which must have a timestamp.
        decoder: Their decoder, which is left ready to start afresh.

    Returns:
        The number of frames dropped, and the packets from the keyframe on.
    """
    if decoder.name == "h264" and first.interlaced_frame:  # a packet may be one field
        return 0, packets
    groups, packets = _last_groups(wanted, packets, first.pts, decoder.name)
    # A keyframe of a gradual refresh gives whole frames only later, so the one before may serve.
    for chosen in (groups[-1:], groups):
        held = [packet for group in chosen for packet in group.packets]
        if not chosen[0].before:
            return 0, chain(iter(held), packets)
        # In an open GOP, frames stored after the keyframe show before it, and need earlier ones.
        keyframe = held[0].pts
        held = [packet for packet in held if packet.pts >= keyframe]
        landed, replay = peek(decoder, chain(held, packets))
        stamp = keyframe if landed is None or landed.pts is None else landed.pts
        if stamp == keyframe or chosen is groups:
            break
        packets = islice(replay, len(held), None)
    missed = sum(other < stamp for group in chosen for other in group.stamps)
    return chosen[0].before + missed, replay


def _last_groups(
    wanted: float, packets: Iterator[Any], first: int, codec: str
) -> tuple[list[_GroupOfPictures], Iterator[Any]]:
    """The last two groups that start at or before ``wanted``, and the packets after them."""
    groups, earlier = [_GroupOfPictures(0)], -math.inf  # the latest timestamp before the last group
    for packet in packets:
        group, stamp = groups[-1], packet.pts
        if packet.is_keyframe:
            earlier = max(group.stamps, default=earlier)
        is_next = stamp is not None and earlier < stamp <= wanted and stamp not in group.stamps
        if not (is_next and _is_one_frame(packet, codec) and group.size < _MOST_HELD_BYTES):
            return groups, chain([packet], packets)
        if packet.is_keyframe and group.stamps:
            groups = [group, _GroupOfPictures(group.before + len(group.stamps))]
        groups[-1].packets.append(packet)
        groups[-1].size += packet.size
        # An edit list hides frames, and so does the lack of a keyframe before them.
        if stamp >= first and not getattr(packet, "is_discard", False):
            groups[-1].stamps.add(stamp)
    return groups, packets


def _is_one_frame(packet: Any, codec: str) -> bool:
    if packet.is_corrupt:
        return False
    if codec == "vp8":  # this bit is clear on a frame that serves only as a reference
        return bool(memoryview(packet)[0] & 0x10)
    return codec != "mpeg4" or packet.size > _EMPTY_MPEG4_BYTES

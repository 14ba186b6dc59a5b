"""The benchmarks' conventions for names, and pairing results with ground truth by name."""

from __future__ import annotations

import re
from collections import defaultdict
from typing import NamedTuple, Protocol, Sequence

_CLASS_FOLDER = re.compile(r"cls\d+_.+", re.IGNORECASE)
_CLASS_IN_NAME = re.compile(r"(cls\d+_.+?)(?:_\1)?_(?:video.*|[\d-]+)", re.IGNORECASE)
_FOLDER_SUFFIX = re.compile(r"_(?:GtTxts\w*|Frames)$", re.IGNORECASE)
_NOT_A_SCENARIO = re.compile(r"(?:(?:train|test|val)_?)?(?:annotations?|gt)?", re.IGNORECASE)
_ICDAR_NAME = re.compile(r"video_?(\d+)(?:_\d+)*")


class Named(Protocol):
    """Anything that has a video's name and scenario, such as a label file or a table."""

    @property
    def name(self) -> str: ...

    @property
    def scenario(self) -> str: ...


class Pairing(NamedTuple):
    """Which results belong to which ground truth videos.

    Attributes:
        results_of: For each ground truth video, the indices of the results that are named after it.
        unmatched: The indices of the other results.
    """

    results_of: list[list[int]]
    unmatched: list[int]


def video_name(stem: str) -> str:
    """Return the video's name for a file's ``stem``, without ICDAR's ``res_`` or ``_GT``."""
    return re.sub(r"^res_(?=.)|(?<=.)_GT$", "", stem, flags=re.IGNORECASE)


def scenario_of(name: str, subfolder: str, root: str) -> str:
    """Find a video's scenario from its folder, or else from a class at the start of its name.

    Args:
        name: The video's name.
        subfolder: The name of the subfolder that holds its label file, or ``""``.
        root: The name of the folder that was searched. It counts only if it is a class's name.

    Returns:
        The scenario, such as ``Cls1_Drama``, or ``""`` if there is none.
    """
    if not _NOT_A_SCENARIO.fullmatch(subfolder):
        return without_folder_suffix(subfolder)
    if _CLASS_FOLDER.fullmatch(root):
        return without_folder_suffix(root)
    in_name = _CLASS_IN_NAME.fullmatch(name)
    return without_folder_suffix(in_name[1]) if in_name else ""


def without_folder_suffix(folder: str) -> str:
    """Return a class folder's name without a suffix such as ``_GtTxtsR2Frames`` or ``_Frames``."""
    return _FOLDER_SUFFIX.sub("", folder)


def icdar_number(name: str) -> str | None:
    """Return the 11 of ``Video_11_4_1``, by which ICDAR's server identifies a video, or None."""
    match = _ICDAR_NAME.fullmatch(_normalized_name(name))
    return str(int(match[1])) if match else None


def _normalized_name(name: str) -> str:
    name = re.sub(r"[\s-]", "_", name.casefold()).replace("cls32_unknow_", "cls32_unknown_")
    name = re.sub(r"_gttxts[a-z0-9]*|\.(?:mp4|avi|mkv|mov)$", "", name)
    return re.sub(r"^(cls\d+_.+_)\1", r"\1", name)


def _keys(video: Named) -> list[str]:
    """Return the keys by which a video can be matched, with the most exact first."""
    keys = [
        f"={video.name}",
        _normalized_name(f"{video.scenario}_{video.name}"),
        _normalized_name(video.name),
    ]
    number = icdar_number(video.name)
    return keys if number is None else [*keys, f"#{number}"]


def pair_by_name(truths: Sequence[Named], results: Sequence[Named]) -> Pairing:
    """Pair results with ground truth videos by name, in any benchmark's spelling.

    A match by ICDAR's number is used only for a video that no result matches by name.

    Args:
        truths: The ground truth videos.
        results: The results.

    Returns:
        The results of each video, and the results that match no video.
    """
    owners = defaultdict(set)
    for index, truth in enumerate(truths):
        for key in _keys(truth):
            owners[key].add(index)
    claims = defaultdict(list)
    for index, result in enumerate(results):
        for key in _keys(result):
            if len(owners[key]) == 1:
                claims[min(owners[key])].append((key.startswith("#"), index))
                break
    results_of = []
    for truth_index in range(len(truths)):
        claimed = claims[truth_index]
        by_name = [index for by_number, index in claimed if not by_number]
        results_of.append(by_name or [index for _, index in claimed])
    used = {index for indices in results_of for index in indices}
    return Pairing(results_of, [index for index in range(len(results)) if index not in used])


def without_class(name: str, scenario: str) -> str:
    """Remove ``scenario`` from the start of ``name``, as often as it appears there.

    ``Cls10_Program_Cls10_Program_video11`` gives ``video11``.
    """
    return re.sub(f"^(?:{re.escape(scenario)}_)+(?=.)", "", name) if scenario else name

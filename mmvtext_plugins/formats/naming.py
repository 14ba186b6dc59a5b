"""How the benchmarks name videos, scenarios and result files."""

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
    @property
    def name(self) -> str: ...

    @property
    def scenario(self) -> str: ...


class Pairing(NamedTuple):
    """For each true video, the indices of the results named after it; and the other results."""

    results_of: list[list[int]]
    unmatched: list[int]


def video_name(stem: str) -> str:
    return re.sub(r"^res_(?=.)|(?<=.)_GT$", "", stem, flags=re.IGNORECASE)


def scenario_of(name: str, subfolder: str, root: str) -> str:
    """From the folder that holds a file, else from a class at the start of its name."""
    if not _NOT_A_SCENARIO.fullmatch(subfolder):
        return plain_folder(subfolder)
    if _CLASS_FOLDER.fullmatch(root):
        return plain_folder(root)
    in_name = _CLASS_IN_NAME.fullmatch(name)
    return plain_folder(in_name[1]) if in_name else ""


def plain_folder(folder: str) -> str:
    return _FOLDER_SUFFIX.sub("", folder)


def icdar_number(name: str) -> str | None:
    """The 11 of ``Video_11_4_1``, which alone identifies a video to the competition server."""
    match = _ICDAR_NAME.fullmatch(_plain(name))
    return str(int(match[1])) if match else None


def _plain(name: str) -> str:
    name = re.sub(r"[\s-]", "_", name.casefold()).replace("cls32_unknow_", "cls32_unknown_")
    name = re.sub(r"_gttxts[a-z0-9]*|\.(?:mp4|avi|mkv|mov)$", "", name)
    return re.sub(r"^(cls\d+_.+_)\1", r"\1", name)


def _keys(video: Named) -> list[str]:
    """What a video answers to, the most exact first."""
    keys = [f"={video.name}", _plain(f"{video.scenario}_{video.name}"), _plain(video.name)]
    number = icdar_number(video.name)
    return keys if number is None else [*keys, f"#{number}"]


def pair_by_name(truths: Sequence[Named], results: Sequence[Named]) -> Pairing:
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
    """``video11`` from ``Cls10_Program_Cls10_Program_video11``."""
    return re.sub(f"^(?:{re.escape(scenario)}_)+(?=.)", "", name) if scenario else name

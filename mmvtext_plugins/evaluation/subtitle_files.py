"""Finding the true subtitles and the results in files, folders or zips, and pairing them."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple, Sequence

from mmvtext_plugins.core.errors import InputError, located
from mmvtext_plugins.formats.naming import pair_by_name, video_name
from mmvtext_plugins.formats.sources import Source, list_sources
from mmvtext_plugins.formats.subtitles import SUBTITLE_SUFFIXES
from mmvtext_plugins.runtime.files import VIDEO_SUFFIXES, PathLike
from mmvtext_plugins.runtime.ownership import Owner

SPOT = Owner("spot")

# What `spot` adds to a name that a user's file has taken: .mmvtext, .mmvtext2 and so on.
_RENAMED = re.compile(r"\.mmvtext(\d{0,2})(?=\.|$)")
_LANGUAGE = re.compile(r"(?<=.)\.[a-z]{2}(?:[-_][a-z]{2,4})?$", re.IGNORECASE)
# A row of labels starts with a box's numbers, or in ICDAR's list of tracks with a quoted id.
_LABEL_ROW = re.compile(r'"\d+",|\W*(?:\d[\d.]*[-\s,;|"]+){3}\d')
_KINDS = ", ".join(SUBTITLE_SUFFIXES)


class SubtitleFile(NamedTuple):
    """One video's subtitles, not yet read. ``scenario`` is the subfolder that holds them."""

    name: str
    scenario: str
    source: Source


class PairedSubtitles(NamedTuple):
    """Each true file with its result if it has one, and the names of the other results."""

    videos: list[tuple[SubtitleFile, SubtitleFile | None]]
    unmatched: list[str]


def true_subtitle_files(truth: PathLike, result: PathLike, encoding: str | None) -> list[Source]:
    """Find the files that could be true subtitles.

    Labels, word lists and notes are ``.txt`` files too. So one counts only if it has no rows of
    labels and the results hold subtitles. In a folder, it must be named after a result or a video.

    Args:
        truth: A file, folder or zip.
        result: The same, for the results.
        encoding: That of the truth.

    Returns:
        The files, of which several may be for one video.
    """
    sources = list_sources(Path(truth), (*SUBTITLE_SUFFIXES, ".txt", *VIDEO_SUFFIXES))
    texts = [source for source in sources if source.suffix == ".txt"]
    results = _timed_files(result) if texts else []
    if not _is_one_file(truth):
        videos = [source for source in sources if source.suffix in VIDEO_SUFFIXES]
        names = {_without_language(_name(source)).casefold() for source in (*results, *videos)}
        texts = [text for text in texts if _without_language(_name(text)).casefold() in names]
    untimed = [text for text in texts if results and not _holds_labels(text, encoding)]
    return [source for source in sources if source.suffix in SUBTITLE_SUFFIXES] + untimed


def pair_subtitles(truth: PathLike, result: PathLike, encoding: str | None) -> PairedSubtitles:
    """Pair each video's true subtitles with the result of the same name.

    Args:
        truth: A file, folder or zip.
        result: The same. Two single files are a pair whatever their names.
        encoding: That of the truth.

    Returns:
        The pairs, and the results that belong to no true video.
    """
    found = _timed_files(result)
    if not found:
        raise InputError(f"{result}: the truth is subtitles, but this holds none ({_KINDS})")
    true = true_subtitle_files(truth, result, encoding)
    if not true:
        raise InputError(
            f"{truth}: holds no subtitles ({_KINDS}, or a .txt of lines named after its video)"
        )
    if _is_one_file(truth) and _is_one_file(result):
        return PairedSubtitles([(_videos(true)[0], _videos(found)[0])], [])
    truths, results = map(_videos, _told_apart(true, found))
    chosen = _results_of(truths, results)
    if not any(chosen):
        examples = [f"{side[0].name!r} ({side[0].source})" for side in (results, truths) if side]
        raise InputError(
            "no result is named after a true video: the results have names such as "
            + ", and the truth such as ".join(examples)
        )
    used = {_without_language(file.name) for file in chosen if file}
    unmatched = [file.name for file in results if _without_language(file.name) not in used]
    return PairedSubtitles(list(zip(truths, chosen)), unmatched)


def _is_one_file(path: PathLike) -> bool:
    return not Path(path).is_dir() and Path(path).suffix.lower() != ".zip"


def _timed_files(path: PathLike) -> list[Source]:
    sources = list_sources(Path(path), SUBTITLE_SUFFIXES)
    return [source for source in sources if source.suffix in SUBTITLE_SUFFIXES]


def _holds_labels(text: Source, encoding: str | None) -> bool:
    """Whether half of the rows are labels, so that damaged labels are not taken for subtitles."""
    with located(text):
        rows = [row for row in text.opening(encoding).replace("\0", "").splitlines() if row.strip()]
    return bool(rows) and 2 * sum(bool(_LABEL_ROW.match(row)) for row in rows) >= len(rows)


def _name(source: Source) -> str:
    return video_name(_RENAMED.sub("", source.relative.stem))


def _without_language(name: str) -> str:
    return _LANGUAGE.sub("", name)


def _generation(source: Source) -> int:
    """0 for a plain name, 1 for ``.mmvtext``, 2 for ``.mmvtext2``. The highest is the newest."""
    renamed = _RENAMED.search(source.relative.stem)
    return int(renamed[1] or 1) if renamed else 0


def _told_apart(true: list[Source], found: list[Source]) -> tuple[list[Source], list[Source]]:
    """Put each file on one side only, where ``spot`` wrote beside the true subtitles."""

    def place(source: Source) -> tuple[Path, str | None]:
        return source.path.resolve(), source.member

    if not any(map(_generation, found)):
        return true, found
    results = set(map(place, found))
    true = [
        source
        for source in true
        if place(source) not in results or not (_generation(source) or SPOT.owns(source.path))
    ]
    truths = set(map(place, true))
    return true, [source for source in found if place(source) not in truths]


def _videos(sources: Sequence[Source]) -> list[SubtitleFile]:
    """One file for each name in each folder: the newest, in the first of the formats."""
    suffixes = (*SUBTITLE_SUFFIXES, ".txt")
    groups = defaultdict(list)
    for source in sources:
        groups[source.relative.parent, _name(source)].append(source)
    uses = Counter(name for _, name in groups)
    videos: dict[str, SubtitleFile] = {}
    for (folder, name), group in sorted(groups.items()):
        best = min(group, key=lambda source: (-_generation(source), suffixes.index(source.suffix)))
        if uses[name] > 1:
            name = "_".join([*folder.parts, name])
        if name in videos:
            raise InputError(f"{videos[name].source} and {best} are the same video; keep one")
        videos[name] = SubtitleFile(name, folder.name, best)
    return list(videos.values())


def _results_of(
    truths: Sequence[SubtitleFile], results: Sequence[SubtitleFile]
) -> list[SubtitleFile | None]:
    """Find each truth's result by its whole name, or else without one side's language code."""

    def plain(file: SubtitleFile) -> SubtitleFile:
        return file._replace(name=_without_language(file.name))

    attempts = [
        pair_by_name(truths, results).results_of,
        pair_by_name(list(map(plain, truths)), results).results_of,
        pair_by_name(truths, list(map(plain, results))).results_of,
    ]
    chosen: list[SubtitleFile | None] = []
    for truth, *candidates in zip(truths, *attempts):
        indices: list[int] = next(filter(None, candidates), [])
        if len(indices) > 1:
            first, second = (results[index].source for index in indices[:2])
            raise InputError(f"{first} and {second} are both results for {truth.name}; keep one")
        chosen.append(results[indices[0]] if indices else None)
    return chosen

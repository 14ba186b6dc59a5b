"""Tracking files of detections."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Any, Iterator, Mapping

from mmvtext_plugins.core.errors import located
from mmvtext_plugins.core.table import TextTable
from mmvtext_plugins.core.words import as_words
from mmvtext_plugins.formats import bovtext
from mmvtext_plugins.formats.catalog import LabelFile, paths_of
from mmvtext_plugins.formats.embeddings import find_embeds, read_with_embeds
from mmvtext_plugins.formats.layout import find_inputs
from mmvtext_plugins.formats.lexicon import find_lexicons, read_lexicon
from mmvtext_plugins.formats.sources import Source
from mmvtext_plugins.runtime.files import PathLike
from mmvtext_plugins.runtime.ownership import Owner
from mmvtext_plugins.runtime.parallel import map_videos
from mmvtext_plugins.tracking.choice import TrackerKind, make_tracker
from mmvtext_plugins.tracking.run import track_video
from mmvtext_plugins.tracking.tracker import TextTracker
from mmvtext_plugins.tracking.voting import Lexicon, vote_tracks


def track(
    detections: PathLike,
    out: PathLike | None = None,
    *,
    lexicon: PathLike | None = None,
    tracker: TrackerKind = "default",
    encoding: str | None = None,
    workers: int | None = None,
    force: bool = False,
    words: bool = False,
    settings: Mapping[str, Any] | None = None,
) -> list[TextTable]:
    """Link each video's detections into tracks, and save them as ``out/<name>.json``.

    Args:
        detections: A file, a folder or a zip in any supported format, or MMOCR's per-frame files.
            Embeddings are read from ``<name>.embeds.npy`` beside each file.
        out: The folder for the results. By default nothing is saved.
        lexicon: A word list, or a folder with a ``<name>.txt`` for each video.
        tracker: ``default``, ``paper``, ``mmdet.ByteTracker``, ``mmdet.OCSORTTracker``,
            ``module:Class``, ``file.py:Class``, or a class.
        encoding: The encoding of the input files, if it is not UTF-8.
        workers: The greatest number of processes to use.
        force: Also replace files that ``track`` did not write, or that were changed since.
        words: Split each box at the spaces of its reading first, and track the words.
        settings: The tracker's settings, such as ``{"text_weight": 0}``. Those of ``default`` and
            ``paper`` are the fields of :class:`Settings`.

    Returns:
        Each video's tracks.
    """
    return list(
        track_each(detections, out, lexicon, tracker, encoding, workers, force, words, settings)
    )


def track_each(
    detections: PathLike,
    out: PathLike | None,
    lexicon: PathLike | None,
    tracker: TrackerKind,
    encoding: str | None,
    workers: int | None,
    force: bool = False,
    words: bool = False,
    settings: Mapping[str, Any] | None = None,
) -> Iterator[TextTable]:
    """Track videos as :func:`track` does, with its arguments, and yield each when it is done."""
    owner, settings = Owner("track", force), settings or {}
    files = find_inputs(detections, out, owner, encoding)
    lexicons = find_lexicons(Path(lexicon), files) if lexicon else [None] * len(files)
    targets = [Path(out, f"{file.name}.json") if out else None for file in files]
    owner.claim(filter(None, targets), paths_of(files))
    if not isinstance(tracker, str):
        workers = 1  # a class made on the spot cannot be sent to another process
    work = partial(_track_file, owner, tracker, settings, encoding, words)
    return map_videos(
        work, list(zip(files, find_embeds(files), lexicons, targets)), "tracking", workers
    )


def _track_file(
    owner: Owner,
    kind: TrackerKind,
    settings: Mapping[str, Any],
    encoding: str | None,
    by_word: bool,
    job: tuple[LabelFile, Source | None, Source | None, Path | None],
) -> TextTable:
    file, embeds, word_list, target = job
    words = read_lexicon(word_list, encoding) if word_list else None
    detections = read_with_embeds(file, embeds)
    tracker = make_tracker(kind, settings, words)
    with located(file.source):
        tracks = track_video(tracker, as_words(detections) if by_word else detections)
    if words and not isinstance(tracker, TextTracker):
        tracks = tracks.replace(text=vote_tracks(tracks, Lexicon(words))[0])
    if target:
        owner.write(target, bovtext.write(tracks))
    return tracks

"""The Python functions that spot text: detect, track and read it in a video.

This module lies above ``mm`` in the import order, because the models may come from a spotter's
MMOCR config.
"""

from __future__ import annotations

import os
import uuid
from functools import lru_cache, partial
from pathlib import Path
from typing import Callable, Iterator, Sequence

from mmvtext_plugins.core.errors import InputError
from mmvtext_plugins.runtime.extras import needs_extra
from mmvtext_plugins.runtime.files import PathLike

with needs_extra("spot"):
    from mmvtext_plugins.ocr.exported import RECIPE_FILE, ExportedModels
    from mmvtext_plugins.ocr.languages import script_of
    from mmvtext_plugins.ocr.model_files import chosen_source
    from mmvtext_plugins.ocr.models import Models
    from mmvtext_plugins.ocr.ppocr import PPOCR
    from mmvtext_plugins.spotting.batch import Batch, Outcome
    from mmvtext_plugins.spotting.options import Options
    from mmvtext_plugins.spotting.tracks import Track
    from mmvtext_plugins.spotting.video import Spotted, Spotting
    from mmvtext_plugins.spotting.writers import LANGUAGE_KINDS
    from mmvtext_plugins.video.sources import Source


def load_models(source: PathLike | None = None, lang: str | None = None) -> Models:
    """Load a text detector and a recogniser, so that many calls of :func:`spot` can share them.

    Args:
        source: A folder of ONNX files, two Hugging Face repositories (``owner/det,owner/rec``), or
            a spotter's config file. The default is ``$MMVTEXT_MODELS`` if that is set, and
            otherwise PP-OCR's small models, which are downloaded once.
        lang: A language code such as ``ko``, which selects PP-OCR's recogniser for that script.

    Returns:
        The loaded models, to pass as ``models`` to :func:`spot` or :func:`iter_tracks`.

    Raises:
        InputError: The models cannot be found or run, or ``lang`` is given for a config or an
            exported pair, which has its own recogniser.
    """
    source, script = chosen_source(source), script_of(lang)
    folder = Path(source).expanduser()
    is_config, is_exported = source.endswith(".py"), (folder / RECIPE_FILE).is_file()
    if script and (is_config or is_exported):
        raise InputError(f"{source}: has its own recogniser, so --lang {lang} cannot choose one")
    if is_config:
        from mmvtext_plugins.mm.inference import TrainedModels

        return TrainedModels(source)
    with needs_extra("spot"):
        return ExportedModels(folder) if is_exported else PPOCR(source, script)


def spot(
    video: Source,
    models: Models | PathLike | None = None,
    *,
    every_frame: bool = False,
    words: bool = False,
    subtitles: bool = False,
    lang: str | None = None,
    region: Sequence[float] | None = None,
    start: float | None = None,
    stop: float | None = None,
    fps: float | None = None,
) -> Spotted:
    """Detect, track and read all the text in one video, and return it without writing results.

    Example:
        >>> found = spot("film.mp4")
        >>> [(cue.start, cue.end, cue.text) for cue in found.cues]

    Args:
        video: The path of a video, a photograph or a folder of frames; ``"-"`` for standard input;
            a URL; or an iterable of BGR arrays or of ``(seconds, array)`` pairs.
        models: Models from :func:`load_models`, or a source for it to load.
        every_frame: Detect and read on all of every frame. This is many times slower.
        words: Give a track to each word instead of each line.
        subtitles: Look only for subtitles, which is quicker.
        lang: A language code such as ``ko``, which selects PP-OCR's recogniser for that script.
            Models that are already loaded do not accept it.
        region: The only part of the picture to read: left, top, right and bottom, as fractions of
            its width and height.
        start: The time in seconds at which to start reading. The results keep the video's own times
            and frame numbers.
        stop: The time in seconds at which to stop reading.
        fps: The frame rate of arrays without times, or of a folder of frames. The default is 25.

    Returns:
        A ``Spotted``, with the text ``tracks``, the subtitle ``cues``, and a ``table()`` of every
        frame's boxes. For a damaged video it holds what could be decoded, and its ``problem`` says
        where the damage is.

    Raises:
        InputError: The video has no frame that can be read, or an argument is not valid.
    """
    options = Options(every_frame, words, subtitles, region, start, stop)
    spotted = Spotting(video, _loaded(models, lang), options, fps).run()
    if spotted.interrupted:
        raise KeyboardInterrupt
    return spotted


def iter_tracks(
    video: Source,
    models: Models | PathLike | None = None,
    *,
    every_frame: bool = False,
    words: bool = False,
    subtitles: bool = False,
    lang: str | None = None,
    region: Sequence[float] | None = None,
    start: float | None = None,
    stop: float | None = None,
    fps: float | None = None,
) -> Iterator[Track]:
    """Spot a video or a live stream, and yield each track within about three seconds of its end.

    Memory does not grow with the video's length. After Ctrl-C, damage or a lost connection, the
    tracks that were still open are yielded first, and the exception is raised after them.

    Example:
        >>> for track in iter_tracks("film.mp4"):
        ...     print(track.start, track.end, track.text)

    Args:
        video: A path, ``"-"``, a URL or an iterable of frames, as for :func:`spot`.
        models: Models from :func:`load_models`, or a source for it to load.
        every_frame: Detect and read on all of every frame. This is many times slower.
        words: Give a track to each word instead of each line.
        subtitles: Look only for subtitles, which is quicker.
        lang: A language code such as ``ko``, which selects PP-OCR's recogniser for that script.
            Models that are already loaded do not accept it.
        region: The only part of the picture to read: left, top, right and bottom, as fractions of
            its width and height.
        start: The time in seconds at which to start reading. The results keep the video's own times
            and frame numbers.
        stop: The time in seconds at which to stop reading.
        fps: The frame rate of arrays without times, or of a folder of frames. The default is 25.

    Yields:
        Each ``Track``, in order of end time, with its ``quads``. Its ``role`` is decided only from
        the text that came before it.

    Raises:
        InputError: The video cannot be read or is damaged, or the connection was lost.
    """
    options = Options(every_frame, words, subtitles, region, start, stop)
    return Spotting(video, _loaded(models, lang), options, fps).tracks()


def spot_files(
    videos: PathLike | Sequence[PathLike],
    out: PathLike,
    models: PathLike | None = None,
    *,
    formats: Sequence[str] = (),
    every_frame: bool = False,
    words: bool = False,
    subtitles: bool = False,
    lang: str | None = None,
    region: Sequence[float] | None = None,
    start: float | None = None,
    stop: float | None = None,
    split_languages: bool = False,
    workers: int | None = None,
    ray: str | None = None,
) -> list[Outcome]:
    """Spot many videos and write their results into a folder, as ``mmvtext spot`` does.

    A video that fails does not stop the others. One that an earlier run finished with the same
    models and options is skipped.

    Args:
        videos: One path or several: videos, photographs, folders of either or of frames, URLs, or
            ``"-"``.
        out: The folder that receives ``<stem>.json`` and ``<stem>.srt`` for each video.
        models: A source for :func:`load_models`. Each worker loads the models itself.
        formats: Further files to write: any of ``vtt``, ``ass``, ``csv`` and ``jsonl``.
        every_frame: Detect and read on all of every frame. This is many times slower.
        words: Give a track to each word instead of each line.
        subtitles: Look only for subtitles, which is quicker.
        lang: A language code such as ``ko``, which selects PP-OCR's recogniser for that script.
        region: The only part of the picture to read: left, top, right and bottom, as fractions of
            its width and height.
        start: The time in seconds at which to start reading. The results keep the video's own times
            and frame numbers.
        stop: The time in seconds at which to stop reading.
        split_languages: Also write ``<stem>.zh.srt`` and ``<stem>.en.srt``.
        workers: How many videos to spot at a time. The default is one, or as many as the Ray
            cluster has room for.
        ray: The address of a Ray cluster to work on.

    Returns:
        One ``Outcome`` per video, with the ``files`` that were written and any ``error``.
    """
    options = Options(every_frame, words, subtitles, region, start, stop)
    formats = [*formats, *LANGUAGE_KINDS * split_languages]
    return list(iter_spot_files(videos, out, models, lang, formats, options, workers, ray))


def iter_spot_files(
    videos: PathLike | Sequence[PathLike],
    out: PathLike | None,
    models: PathLike | None,
    lang: str | None,
    formats: Sequence[str],
    options: Options,
    workers: int | None,
    ray: str | None,
    on_track: Callable[[Track], None] | None = None,
) -> Iterator[Outcome]:
    """Do the work of :func:`spot_files`, and yield each video's outcome as it is known.

    Args:
        videos: As for :func:`spot_files`.
        out: The folder for the results. It may be None if all the videos are streams.
        models: A source for :func:`load_models`.
        lang: A language code for :func:`load_models`.
        formats: The kinds of file to write besides ``json`` and ``srt``.
        options: The options that change what is found.
        workers: How many videos to spot at a time, or None for the default.
        ray: The address of a Ray cluster to work on, or None.
        on_track: Called with each track of a stream soon after the track ends.

    Yields:
        One ``Outcome`` per video.
    """
    videos = [videos] if isinstance(videos, (str, os.PathLike)) else videos
    get_models = partial(_models_of_batch, os.fspath(models or ""), script_of(lang), uuid.uuid4())
    batch = Batch(None if out is None else Path(out), get_models, formats, options)
    try:
        yield from batch.run(videos, workers, ray, on_track)
    finally:
        _models_of_batch.cache_clear()


def _loaded(models: Models | PathLike | None, lang: str | None) -> Models:
    if models is None or isinstance(models, (str, os.PathLike)):
        return load_models(models, lang)
    if lang:
        raise InputError("these models are loaded already; give the language to load_models")
    return models


@lru_cache(maxsize=1)
def _models_of_batch(source: str, lang: str | None, batch: uuid.UUID) -> Models:
    """Load the models once per process and batch. A cluster's worker may outlive a batch."""
    return load_models(source, lang)

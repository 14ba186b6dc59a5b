"""Finding the videos' label files in a file, folder or zip, and reading them in any format."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Iterable, Sequence

from mmvtext_plugins.core.errors import InputError, located
from mmvtext_plugins.core.files import PathLike, write_atomically
from mmvtext_plugins.core.strings import Strings
from mmvtext_plugins.core.table import TextTable
from mmvtext_plugins.formats import bovtext, icdar, mmocr_frames, mmvtext
from mmvtext_plugins.formats.fields import TrackIds, check_text_lengths, with_small_ids
from mmvtext_plugins.formats.naming import scenario_of, video_name
from mmvtext_plugins.formats.sources import Source, decode, list_sources

_OUR_SCORES = re.compile(rb'\{\s*"protocol"|.*\(protocol: ')
_FIRST_BOX = re.compile(r"\[\s*([\[{])")


@dataclass(frozen=True)
class LabelFile:
    """One video's truth or result, found but not yet read."""

    name: str
    scenario: str
    source: Source
    track_texts: Source | None = None
    encoding: str | None = None
    frame_files: tuple[Source, ...] = ()

    @property
    def paths(self) -> list[Path]:
        return [
            source.path for source in (self.source, self.track_texts, *self.frame_files) if source
        ]

    def read(self) -> TextTable:
        if self.frame_files:
            table = mmocr_frames.read(self.frame_files, self.encoding)
            return table.replace(name=self.name, scenario=self.scenario)
        ids = TrackIds()
        with located(self.source):
            table = _parse(self.source.read(), self.source.suffix, self.encoding, ids)
        if self.track_texts and table.track.size:
            with located(self.track_texts):
                texts = icdar.read_track_texts(decode(self.track_texts.read(), self.encoding), ids)
            # The empty value marks a list that exists, even if it names none of these tracks.
            listed = Strings.of([*map(texts.get, table.track.tolist()), ""])
            table = table.replace(track_text=listed[:-1])
        with located(self.source):
            check_text_lengths(table)
        return with_small_ids(table).replace(name=self.name, scenario=self.scenario)


def _parse(data: bytes, suffix: str, encoding: str | None, ids: TrackIds) -> TextTable:
    if suffix == ".xml":
        return icdar.read(data, encoding, ids)
    text = decode(data, encoding)
    first_box = _FIRST_BOX.search(text)
    return (mmvtext if first_box and first_box[1] == "[" else bovtext).read(text)


def find_label_files(path: PathLike, encoding: str | None = None) -> list[LabelFile]:
    """One entry a video. A name that several scenario folders use gets its folder in front."""
    path = Path(path)
    sources = list_sources(path)
    if len(sources) == 1 and sources[0].suffix == ".zip" and path.is_dir():
        return find_label_files(sources[0].path, encoding)
    folder = path.absolute().name
    if path.is_file() and path.suffix.lower() != ".zip":
        if sources[0].suffix not in (".json", ".xml"):
            raise InputError(f"{path}: expected a .json, .xml or .zip file, or a folder")
        folder = path.absolute().parent.name
        beside = (path.with_suffix(suffix) for suffix in (".txt", ".TXT"))
        sources += [Source.of(file) for file in beside if file.is_file()]
    by_place = {str(source.relative).lower(): source for source in sources}
    found = _videos_in_frame_files(sources, path, encoding)
    frame_files = {source for file in found for source in file.frame_files}
    for source in sources:
        if source.suffix not in (".json", ".xml") or source in frame_files:
            continue
        name = video_name(source.relative.stem)
        scenario = scenario_of(name, source.relative.parent.name, folder)
        texts = by_place.get(str(source.relative.with_suffix(".txt")).lower())
        texts = texts if source.suffix == ".xml" else None
        found.append(LabelFile(name, scenario, source, texts, encoding))
    return _with_distinct_names(found)


def _videos_in_frame_files(
    sources: list[Source], root: Path, encoding: str | None
) -> list[LabelFile]:
    """Numbered files of one folder are one video, named by their prefix or else by that folder."""
    groups = defaultdict(list)
    for source in sources:
        parts = mmocr_frames.split_name(source)
        if parts:
            groups[source.relative.parent, parts[0]].append(source)
    found = []
    for (folder, prefix), files in groups.items():
        if mmocr_frames.is_frame_file(files[0]):
            base = root.absolute().with_suffix("") if root.is_file() else root.absolute()
            place = [part for part in (base / folder).parts if part != "preds"]
            name = place[-1] if prefix.lower() in ("", "frame", "img", "image") else prefix
            scenario = scenario_of(name, "", place[-2])
            found.append(LabelFile(name, scenario, files[0], None, encoding, tuple(files)))
    return found


def _with_distinct_names(files: list[LabelFile]) -> list[LabelFile]:
    uses = Counter(file.name.casefold() for file in files)
    named: dict[str, LabelFile] = {}
    for file in files:
        if uses[file.name.casefold()] > 1 and file.scenario:
            file = replace(file, name=f"{file.scenario}_{file.name}")
        other = named.setdefault(file.name.casefold(), file)
        if other is not file:
            raise InputError(f"{other.source} and {file.source} are the same video; keep one")
    return list(named.values())


def read_labels(path: PathLike, encoding: str | None = None) -> list[TextTable]:
    """Every video's truth or result at ``path``: a file, a folder or a zip, in any format."""
    return [file.read() for file in find_label_files(path, encoding)]


def refuse_overwriting_labels(outputs: Iterable[PathLike], inputs: Sequence[PathLike]) -> None:
    """An earlier run's scores may lie among the inputs and be replaced; a video's file may not."""
    for output in map(Path, outputs):
        if output.is_file() and any(
            Path(path).resolve() in output.resolve().parents for path in inputs
        ):
            start = Source.of(output).head()
            if output.suffix.lower() in (".json", ".xml", ".txt") and not _OUR_SCORES.match(start):
                raise InputError(
                    f"{output}: is one of the inputs; choose another place for the output"
                )


def write_result(table: TextTable, path: PathLike) -> None:
    """Save one video as BOVText's result JSON, with scores and categories where it has them."""
    write_atomically(path, bovtext.write(table))

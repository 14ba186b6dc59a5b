"""Saving scores and comparisons as JSON and as tables, over no one else's files."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any, Protocol, Sequence

from mmvtext_plugins.core.errors import InputError
from mmvtext_plugins.evaluation.comparison import Comparison
from mmvtext_plugins.evaluation.evaluate import label_paths, pair_inputs
from mmvtext_plugins.evaluation.scores import Scores
from mmvtext_plugins.evaluation.subtitle_files import PairedSubtitles
from mmvtext_plugins.formats.sources import Source
from mmvtext_plugins.runtime.files import PathLike
from mmvtext_plugins.runtime.ownership import Owner, record_path

_STYLE_OF_SUFFIX = {".txt": "text", ".csv": "csv", ".md": "markdown", ".tex": "latex"}
_OUTCOME_OF = {"eval": Scores, "compare": Comparison}


class Outcome(Protocol):
    """What can be saved as JSON and as a table, such as scores or a comparison."""

    def as_dict(self) -> dict[str, Any]: ...

    def table(self, style: str) -> str: ...


class ScoreFiles:
    """The files that one run of ``eval`` or ``compare`` is to write.

    Args:
        command: ``eval``, ``compare`` or ``ablate``.
        json_file: For every score, if wanted.
        table_files: For the tables, each in the style that its suffix names.
        force: Replace any file but an input.
    """

    def __init__(
        self, command: str, json_file: PathLike | None, table_files: Sequence[PathLike], force: bool
    ) -> None:
        self._outputs: list[tuple[Path, str, Owner]] = []
        if json_file:
            path = Path(json_file)
            owner = Owner(command, force or _is_unrecorded_output(path, command))
            self._outputs.append((path, "json", owner))
        for path in map(Path, table_files):
            if path.suffix.lower() not in _STYLE_OF_SUFFIX:
                raise InputError(f"{path}: a table's name ends in {', '.join(_STYLE_OF_SUFFIX)}")
            style = _STYLE_OF_SUFFIX[path.suffix.lower()]
            self._outputs.append((path, style, Owner(command, force)))

    def claim(
        self,
        truth: PathLike,
        results: Sequence[PathLike],
        protocol: str | None,
        encoding: str | None,
    ) -> None:
        """Raise an InputError if any of the files is an input or may not be replaced."""
        inputs = [truth, *results]
        # Finding the labels can mean reading them, so it is left for when one could be at risk.
        if any(path.is_file() and not owner.owns(path) for path, _, owner in self._outputs):
            for result in results:
                paired = pair_inputs(truth, result, protocol, encoding)
                if isinstance(paired, PairedSubtitles):
                    inputs += [file.source.path for pair in paired.videos for file in pair if file]
                else:
                    inputs += label_paths(paired.videos)
        for path, _, owner in self._outputs:
            owner.claim([path], inputs)

    def write(self, outcome: Outcome) -> None:
        """Save the outcome to every file."""
        for path, style, owner in self._outputs:
            text = _as_json(outcome.as_dict()) if style == "json" else outcome.table(style)
            owner.write(path, text)


def _as_json(scores: object) -> str:
    return json.dumps(scores, indent=1) + "\n"


def _is_unrecorded_output(path: Path, command: str) -> bool:
    """Whether ``path`` is the command's JSON from before outputs had records, in its exact form."""
    if command not in _OUTCOME_OF or not path.is_file() or record_path(path).exists():
        return False
    if not Source.of(path).head().startswith(b'{\n "protocol": '):
        return False
    written = path.read_bytes()
    try:
        saved = json.loads(written)
        _OUTCOME_OF[command](**saved)  # refuses missing and unknown keys
        return _as_json(saved).encode() == written
    except (TypeError, ValueError):
        return False

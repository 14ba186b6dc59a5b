"""Finding PP-OCR's model files and character lists, in a folder or on Hugging Face."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import List, Mapping

import msgspec

from mmvtext_plugins.core.errors import InputError, located
from mmvtext_plugins.formats.sources import decode
from mmvtext_plugins.ocr.languages import SCRIPTS, repository_of
from mmvtext_plugins.ocr.runtimes import cached_on_disk, open_session
from mmvtext_plugins.runtime.files import PathLike
from mmvtext_plugins.runtime.hub import download

DEFAULT_SOURCE = "PaddlePaddle/PP-OCRv6_small_det_onnx,PaddlePaddle/PP-OCRv6_small_rec_onnx"

CHARACTERS_KEY = "character"

_TWO_REPOSITORIES = re.compile(r"(?P<det>[\w.-]+/[\w.-]+), *(?P<rec>[\w.-]+/[\w.-]+)")
_LISTING = "inference.yml"
_HOW_TO_DOWNLOAD = (
    "Set HF_ENDPOINT to a mirror, or download the detector's and the recogniser's repositories "
    "into FOLDER/det and FOLDER/rec, then give --models FOLDER or set MMVTEXT_MODELS"
)


def chosen_source(source: PathLike | None) -> str:
    """Return ``source`` if it is given, else ``$MMVTEXT_MODELS``, else PP-OCR's small models."""
    return os.fspath(source or os.environ.get("MMVTEXT_MODELS") or DEFAULT_SOURCE)


def find_model_file(source: str, kind: str) -> Path:
    """Find a detector's or a recogniser's ONNX file, and download it if necessary.

    Args:
        source: A folder, or two Hugging Face repositories as ``owner/det,owner/rec``.
        kind: ``det`` or ``rec``.

    Returns:
        The local path of the file.
    """
    folder = Path(source).expanduser()
    if folder.is_dir():
        return _only_model(folder, kind)
    repositories = _TWO_REPOSITORIES.fullmatch(source)
    if repositories is None:
        raise InputError(
            f"{source}: PP-OCR's models are a folder, or two hub repositories such as "
            f"{DEFAULT_SOURCE}"
        )
    return _downloaded(repositories[kind], kind, _HOW_TO_DOWNLOAD)


def find_recognizer(source: str, script: str) -> Path:
    """Find the recogniser for a script in a folder, or else download PaddlePaddle's.

    Args:
        source: The models' source. If it is a folder, a model in it that is named after the script
            is used.
        script: A name from :func:`script_of`.

    Returns:
        The local path of the ONNX file.
    """
    folder, repository = Path(source).expanduser(), repository_of(script)
    local = [path for path in models_in(folder, "rec") if _script_in(path, folder) == script]
    advice = (
        f"Set HF_ENDPOINT to a mirror, or download it into FOLDER/{script}_rec beside the other "
        "models, then give --models FOLDER"
    )
    return local[0] if local else _downloaded(repository, "rec", advice)


def _downloaded(repository: str, kind: str, advice: str) -> Path:
    if kind == "rec":
        download(repository, _LISTING, advice)
    return download(repository, "inference.onnx", advice)


def _script_in(model: Path, folder: Path) -> str | None:
    """The script that a model's name, or its folder's, starts with."""
    first_word = re.split("[^a-z]", model.relative_to(folder).parts[0].lower())[0]
    return first_word if first_word in SCRIPTS else None


def models_in(folder: Path, kind: str) -> list[Path]:
    """List the ONNX files in ``folder``, or one level down, with ``kind`` in their subpath."""
    models = [*folder.glob("*.onnx"), *folder.glob("*/*.onnx")]
    named = re.compile(f"(?<![a-z]){kind}", re.IGNORECASE)
    return sorted(path for path in models if named.search(str(path.relative_to(folder))))


def _only_model(folder: Path, kind: str) -> Path:
    found = models_in(folder, kind)
    found = [path for path in found if not _script_in(path, folder)] or found
    if len(found) != 1:
        raise InputError(
            f"{folder}: needs exactly one .onnx file with {kind!r} in its name or its folder's, "
            f"and has {len(found)}"
        )
    return found[0]


def read_metadata(model: Path) -> dict[str, str]:
    """Return the custom metadata of the ONNX file ``model``."""

    def from_session() -> dict[str, str]:
        return dict(open_session(model, optimise=False).get_modelmeta().custom_metadata_map)

    return dict(cached_on_disk(model, "metadata", from_session))


def read_characters(recognizer: Path, metadata: Mapping[str, str] | None = None) -> list[str]:
    """Read a recogniser's characters from the ``inference.yml`` beside it, or from its metadata.

    Args:
        recognizer: The recogniser's ONNX file.
        metadata: Its metadata, if the caller has that already. ONNX Runtime is then not needed.

    Returns:
        The characters in the order of the output classes, without CTC's blank.
    """
    listing = recognizer.with_name(_LISTING)

    def from_listing() -> list[str]:
        import yaml

        with located(listing):
            try:
                listed = yaml.load(decode(listing.read_bytes()), yaml.BaseLoader)  # all as text
                return msgspec.convert(listed["PostProcess"]["character_dict"], List[str])
            except (yaml.YAMLError, msgspec.ValidationError, KeyError, TypeError, RecursionError):
                raise InputError("has no list under PostProcess.character_dict") from None

    if listing.is_file():
        return list(cached_on_disk(listing, "characters", from_listing))
    metadata = read_metadata(recognizer) if metadata is None else metadata
    if CHARACTERS_KEY not in metadata:
        raise InputError(f"{recognizer}: names no characters, and has no {_LISTING} beside it")
    return metadata[CHARACTERS_KEY].rstrip("\n").split("\n")

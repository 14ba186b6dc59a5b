"""The characters that a recogniser can write."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from mmocr.models.common.dictionary import Dictionary
from mmocr.registry import TASK_UTILS

from mmvtext_plugins.core.errors import InputError

_SHIPPED = Path(__file__).parents[1] / "dicts"


@TASK_UTILS.register_module()
class MMVTextDictionary(Dictionary):
    """MMOCR's dictionary, where ``dict_file`` may also name one of ours.

    ``chinese_english`` is printable ASCII with the space, GB 2312's 6,763 characters, and
    Chinese punctuation. ``synth`` holds only what ``mmvtext synth`` writes.
    """

    def __init__(self, dict_file: str = "chinese_english", **settings: Any) -> None:
        shipped = {file.stem: file for file in _SHIPPED.glob("*.txt")}
        path = shipped.get(dict_file, Path(dict_file))
        if not path.is_file():
            raise InputError(
                f"{dict_file}: is neither a file nor one of {', '.join(sorted(shipped))}"
            )
        super().__init__(str(path), **settings)


def characters_of(recognizer: Any) -> list[str] | None:
    """What each output of a recogniser stands for; None for any other model."""
    dictionary = getattr(getattr(recognizer, "decoder", None), "dictionary", None)
    return None if dictionary is None else list(dictionary.dict)


def check_characters(recognizer: Any, checkpoint: dict[str, Any], source: object) -> None:
    saved, own = checkpoint.get("meta", {}).get("characters"), characters_of(recognizer)
    if saved and own and saved != own:
        raise InputError(
            f"{source}: was trained for another dictionary ({len(saved)} characters, where this "
            f"config's has {len(own)}); use the config that it was trained with"
        )

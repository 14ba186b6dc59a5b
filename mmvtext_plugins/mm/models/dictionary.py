"""The characters that a recogniser can write."""

from __future__ import annotations

from typing import Any

from mmocr.models.common.dictionary import Dictionary
from mmocr.registry import TASK_UTILS

from mmvtext_plugins.core.dictionaries import dictionary_path
from mmvtext_plugins.core.errors import InputError


@TASK_UTILS.register_module()
class MMVTextDictionary(Dictionary):
    """MMOCR's dictionary, where ``dict_file`` may also name one of ours.

    ``chinese_english`` is printable ASCII with the space, GB 2312's 6,763 characters, and
    Chinese punctuation. ``synth`` holds only what ``mmvtext synth`` writes.
    """

    def __init__(self, dict_file: str = "chinese_english", **settings: Any) -> None:
        super().__init__(str(dictionary_path(dict_file)), **settings)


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

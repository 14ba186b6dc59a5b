"""A recogniser's dictionary of characters, and matching it with that of a checkpoint."""

from __future__ import annotations

import os
from typing import Any

from mmocr.models.common.dictionary import Dictionary
from mmocr.registry import TASK_UTILS

from mmvtext_plugins.core.errors import InputError
from mmvtext_plugins.formats.lexicon import read_dictionary
from mmvtext_plugins.runtime.dictionaries import dictionary_path


@TASK_UTILS.register_module()
class MMVTextDictionary(Dictionary):
    """A dictionary of characters that is read from a file or shipped with this package.

    Three are shipped. ``chinese_english`` has printable ASCII with the space, the 6,763 characters
    of GB 2312, and Chinese punctuation. ``synth`` has only the characters that ``mmvtext synth``
    writes. ``lower_english_digits`` has those of MMOCR's own CRNN.

    Args:
        dict_file: The name of a shipped dictionary, or the path of a file with one character per
            line.
        settings: The other arguments of MMOCR's ``Dictionary``, such as ``with_padding`` and
            ``with_unknown``.
    """

    def __init__(self, dict_file: str = "chinese_english", **settings: Any) -> None:
        # MMOCR's own reading stops at a BOM, and names no file.
        super().__init__(os.devnull, **settings)
        self._dict = read_dictionary(dictionary_path(dict_file))
        self._update_dict()


def characters_of(recognizer: Any) -> list[str] | None:
    """Return the character for each output of a recogniser, or None for any other model."""
    dictionary = getattr(getattr(recognizer, "decoder", recognizer), "dictionary", None)
    return None if dictionary is None else list(dictionary.dict)


def check_characters(recognizer: Any, checkpoint: dict[str, Any], source: object) -> None:
    """Raise an InputError if a checkpoint was trained for another dictionary.

    Args:
        recognizer: The model that is to load the checkpoint.
        checkpoint: The checkpoint's dict.
        source: The checkpoint's name, for the message.
    """
    saved, own = checkpoint.get("meta", {}).get("characters"), characters_of(recognizer)
    if saved and own and saved != own:
        raise InputError(
            f"{source}: was trained for another dictionary ({len(saved)} characters, where this "
            f"config's has {len(own)}); use the config that it was trained with"
        )


def adopt_dictionary(recognizer: Any, checkpoint: dict[str, Any]) -> int | None:
    """Convert a checkpoint of another dictionary to the recogniser's dictionary.

    A character that is new keeps the recogniser's fresh weights.

    Args:
        recognizer: The model that is to load the checkpoint.
        checkpoint: The checkpoint's dict, which is changed in place.

    Returns:
        The number of characters in both dictionaries, or None if nothing needed converting.
    """
    saved, own = checkpoint.get("meta", {}).get("characters"), characters_of(recognizer)
    if not saved or not own or saved == own:
        return None
    if not hasattr(recognizer, "decoder"):  # PP-OCR's dictionary comes with its network
        check_characters(recognizer, checkpoint, "load_from")
    saved_row = {character: row for row, character in enumerate(saved)}
    shared = [row for row, character in enumerate(own) if character in saved_row]
    weights = checkpoint["state_dict"]
    for key, fresh in recognizer.decoder.state_dict(prefix="decoder.").items():
        if (
            key in weights
            and weights[key].shape == (len(saved), *fresh.shape[1:])
            and len(fresh) == len(own)
        ):
            merged = fresh.to(weights[key]).clone()
            merged[shared] = weights[key][[saved_row[own[row]] for row in shared]]
            weights[key] = merged
    return len(shared)

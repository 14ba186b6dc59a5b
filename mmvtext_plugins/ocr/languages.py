"""The mapping from language codes to PP-OCR's recognisers."""

from __future__ import annotations

from mmvtext_plugins.core.errors import InputError

# The default recogniser has Chinese, kana, Greek and the Latin letters of western Europe.
_READ_BY_DEFAULT = "zh ch en ja fr de es it pt nl sv da no fi id ms".split()
_LANGUAGES_OF_SCRIPT = {
    "korean": "ko",
    "eslav": "ru uk be",
    "cyrillic": "bg sr mk kk ky mn tg",
    "arabic": "ar fa ur ug ps",
    "latin": "vi pl cs sk hu ro tr hr sl lt lv et",
    "devanagari": "hi mr ne sa",
    "th": "",
    "el": "",
    "te": "",
    "ta": "",
}
SCRIPTS = tuple(_LANGUAGES_OF_SCRIPT)
_SCRIPT_OF = {
    **dict.fromkeys(_READ_BY_DEFAULT),
    **{
        code: script
        for script, codes in _LANGUAGES_OF_SCRIPT.items()
        for code in (*codes.split(), script)
    },
}


def script_of(language: str | None) -> str | None:
    """Choose the PP-OCR recogniser for a language.

    Args:
        language: A code such as ``ko`` or ``zh-TW``, or the name of a script such as ``cyrillic``.

    Returns:
        PaddlePaddle's name for the recogniser's script, or None for the default recogniser.
    """
    code = (language or "zh").lower().replace("_", "-").partition("-")[0]
    if code not in _SCRIPT_OF:
        raise InputError(
            f"the language is one of {', '.join(sorted(_SCRIPT_OF))}, not {language!r}"
        )
    return _SCRIPT_OF[code]


def repository_of(script: str) -> str:
    """Return PaddlePaddle's Hugging Face repository with the recogniser for ``script``."""
    return f"PaddlePaddle/{script}_PP-OCRv5_mobile_rec_onnx"

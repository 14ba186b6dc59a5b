"""Downloading pretrained weights from the Hugging Face hub."""

from __future__ import annotations

from pathlib import Path

from mmvtext_plugins.core.errors import InputError


def download(repository: str, name: str, advice: str) -> Path:
    """Download a file from the hub. Once it is in the hub's cache, the network is not used.

    Args:
        repository: The repository, such as ``owner/model``.
        name: The file's name in the repository.
        advice: What a user can do if the download fails. It ends the error message.

    Returns:
        The path of the cached file.
    """
    from huggingface_hub import constants, hf_hub_download, try_to_load_from_cache

    # The client would tell the hub about other software on this machine.
    disabled, constants.HF_HUB_DISABLE_TELEMETRY = constants.HF_HUB_DISABLE_TELEMETRY, True
    try:
        cached = try_to_load_from_cache(repository, name)
        return Path(cached if isinstance(cached, str) else hf_hub_download(repository, name))
    except Exception as error:  # the hub's client lets its HTTP library's errors through
        raise InputError(
            f"cannot get {name} from {constants.ENDPOINT}/{repository} ({_cause(error)}). {advice}"
        ) from None
    finally:
        constants.HF_HUB_DISABLE_TELEMETRY = disabled


def _cause(error: BaseException) -> str:
    """Describe why a download failed.

    The client reports most failures as a missing local file, and chains the real error to it.
    """
    while error.__cause__ is not None and not hasattr(error, "response"):
        error = error.__cause__
    status = getattr(getattr(error, "response", None), "status_code", None)
    if status:
        return f"it answered with HTTP status {status}"
    return str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__

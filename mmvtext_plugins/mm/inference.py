"""Loading a spotter from its config and checkpoints, for ``spot`` and ``export``."""

from __future__ import annotations

from mmengine.config import Config
from mmengine.model import revert_sync_batchnorm
from mmengine.registry import init_default_scope
from mmocr.registry import MODELS

from mmvtext_plugins.core.errors import InputError, located
from mmvtext_plugins.mm.configs import read_config
from mmvtext_plugins.mm.devices import usable_device
from mmvtext_plugins.mm.models.engine import SpotterModels
from mmvtext_plugins.mm.models.spotter import VideoTextSpotter
from mmvtext_plugins.runtime.files import PathLike


def load_spotter(
    path: PathLike,
    checkpoint: PathLike | None = None,
    detector: PathLike | None = None,
    recognizer: PathLike | None = None,
) -> tuple[Config, VideoTextSpotter]:
    """Read a spotter's config, and build the spotter with its weights.

    Weights that are not given here come from the config's ``load_from``, or from the checkpoints
    that it names for each part.

    Args:
        path: The config file.
        checkpoint, detector, recognizer: A checkpoint or a work folder, of the whole spotter or of
            that part.

    Returns:
        The config, and the spotter in evaluation mode.
    """
    given = {
        "load_from": checkpoint,
        "model.detector_weights": detector,
        "model.recognizer_weights": recognizer,
    }
    config = read_config(path, {key: str(value) for key, value in given.items() if value})
    with located(path):
        return config, build_spotter(config)


def build_spotter(config: Config) -> VideoTextSpotter:
    """Build a spotter for inference, with the weights that its config names.

    Args:
        config: A config whose model is a ``VideoTextSpotter`` with a recogniser.

    Returns:
        The spotter in evaluation mode.
    """
    init_default_scope("mmocr")
    model = config.get("model", {})
    if model.get("type") != "VideoTextSpotter" or not model.get("recognizer"):
        raise InputError("is not a spotter's config, with a detector and a recogniser")
    spotter: VideoTextSpotter = revert_sync_batchnorm(MODELS.build(model))
    if config.get("load_from"):
        spotter.load_checkpoint(config.load_from)
    spotter.load_missing_weights()
    spotter.eval()
    return spotter


class TrainedModels(SpotterModels):
    """A trained spotter as the models of ``spot``, on the best device that is available.

    Args:
        path: The spotter's config file, which must name its weights.
    """

    def __init__(self, path: str) -> None:
        config, spotter = load_spotter(path)
        pipeline = config.test_dataloader.dataset.pipeline
        super().__init__(spotter.to(usable_device()), pipeline, config.pretty_text)

"""A dataset of lines for pre-training, which is the first of a recogniser's two stages."""

from __future__ import annotations

import logging
import os
from typing import Any, Sequence

import cv2
import numpy as np
from mmengine.dataset import BaseDataset
from mmengine.logging import print_log
from mmocr.registry import DATASETS

from mmvtext_plugins.core.errors import InputError
from mmvtext_plugins.formats.lexicon import read_dictionary
from mmvtext_plugins.formats.line_images import open_line_images
from mmvtext_plugins.mm.datasets.loading import with_video_loader
from mmvtext_plugins.mm.datasets.recognition import jittered
from mmvtext_plugins.runtime.dictionaries import dictionary_path
from mmvtext_plugins.runtime.extras import needs_extra

_RATIO_OF_A_LETTER = 0.5


@DATASETS.register_module()
class PretrainingLines(BaseDataset):
    """A dataset of rendered Chinese and English lines, and of the user's own line images.

    Args:
        pipeline: The transforms. MMOCR's image loaders are replaced by ``LoadVideoFrame``.
        dict_file: The characters to render: the name of a shipped dictionary, or a file.
        rendered: How many lines to render. Each is drawn when it is needed, and none is stored.
        sources: LMDB or MJSynth folders. In training, by default those in ``$MMVTEXT_LINES``.
        jitter: Move each edge of a rendered line at random by up to this share of its height.
        test_mode: Render other lines than in training, without jitter, and raise an error for a
            damaged image instead of skipping it.
    """

    def __init__(
        self,
        pipeline: Sequence[Any],
        dict_file: str = "chinese_english",
        rendered: int = 3_600_000,
        sources: str | Sequence[str] | None = None,
        jitter: float = 0.1,
        test_mode: bool = False,
    ) -> None:
        if sources is None:
            sources = "" if test_mode else os.environ.get("MMVTEXT_LINES", "")
        names = sources.split(os.pathsep) if isinstance(sources, str) else sources
        self._sets = [open_line_images(name) for name in names if name]
        self._rendered: Any = ()
        if rendered:
            with needs_extra("synth"):
                from mmvtext_plugins.synth.lines import RenderedLines
            characters = read_dictionary(dictionary_path(dict_file))
            self._rendered = RenderedLines(characters, rendered, seed=int(test_mode))
        self._ends = np.cumsum([rendered, *map(len, self._sets)])
        if not self._ends[-1]:
            raise InputError("there are no lines to pre-train on: set MMVTEXT_LINES, or `rendered`")
        self.jitter, self._reported = 0 if test_mode else jitter, False
        super().__init__(pipeline=with_video_loader(list(pipeline)), test_mode=test_mode)

    def full_init(self) -> None:
        self._fully_initialized = True

    def __len__(self) -> int:
        return int(self._ends[-1])

    def aspect_ratios(self) -> np.ndarray:
        """Estimate each line's aspect ratio from its text. Decoding all images takes hours."""
        letters = [len(lines.text(index)) for lines in self._sets for index in range(len(lines))]
        rendered = self._rendered.aspect_ratios() if len(self._rendered) else []
        return np.concatenate([rendered, np.multiply(letters, _RATIO_OF_A_LETTER)])

    def get_data_info(self, idx: int) -> dict[str, Any]:
        part = int(np.searchsorted(self._ends, idx, "right"))
        if not part:
            text, image, quad = self._rendered[idx]
            pixels = {"img": image, "quad": jittered(quad, self.jitter), "img_path": f"{idx}.png"}
        else:
            lines, index = self._sets[part - 1], idx - self._ends[part - 1]
            text, encoded = lines.text(index), lines.encoded_image(index)
            image = cv2.imdecode(np.frombuffer(encoded, np.uint8), 1) if encoded else None
            pixels = {"img": image, "img_path": f"{lines.path}: image {index + 1}"}
        return {"sample_idx": idx, "instances": [{"text": text}], **pixels}

    def prepare_data(self, idx: int) -> Any:
        """Load a line. In training, a damaged image gives None. MJSynth has a few."""
        info = self.get_data_info(idx)
        if info["img"] is not None:
            return self.pipeline(info)
        if self.test_mode:
            raise InputError(f"{info['img_path']} is missing or damaged")
        if not self._reported:
            self._reported = True
            message = f"Left out of training: {info['img_path']}, and any other damaged image"
            print_log(message, "current", logging.WARNING)
        return None

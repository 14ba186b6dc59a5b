"""PP-OCR's recogniser: a CTC network with a dictionary of thousands of characters."""

from __future__ import annotations

from typing import Any, Sequence

import numpy as np
import torch
from mmengine.structures import LabelData
from mmocr.models.textrecog.recognizers import BaseRecognizer
from mmocr.registry import MODELS
from torch import Tensor
from torch.nn import functional

from mmvtext_plugins.mm.models.onnx_graph import OnnxGraph
from mmvtext_plugins.mm.models.ppocr.files import add_metadata, metadata_in, open_model
from mmvtext_plugins.mm.models.precision import check_precision, mixed_precision
from mmvtext_plugins.mm.models.recognition.losses import LineCTCLoss
from mmvtext_plugins.mm.samples import as_array
from mmvtext_plugins.ocr import ppocr_recognition
from mmvtext_plugins.ocr.model_files import CHARACTERS_KEY, read_characters
from mmvtext_plugins.ocr.synthetic_lines import draw_lines


@MODELS.register_module()
class PPOCRRecognizer(BaseRecognizer):
    """PP-OCR's text recogniser, starting from its pretrained weights and its whole dictionary.

    Two things keep it from forgetting the characters that the labels do not hold. Its last layer,
    which says what each character looks like, is never trained. And each step also rehearses a few
    made-up lines, on which it must agree with the pretrained network.

    Args:
        source: A folder of ONNX files or two hub repositories, as for ``spot --models``. The
            default is ``$MMVTEXT_MODELS`` if that is set, and otherwise PP-OCR's small models.
        frozen_layers: How many of the first convolutions are not trained.
        rehearsed_lines: The number of made-up lines in each step. 0 learns the labels fastest, and
            forgets most.
        precision: ``bf16``, ``float32``, or ``auto`` for bf16 where the hardware has it.
        data_preprocessor: Its config. The default is the normalisation that ``spot`` uses.
    """

    is_pretrained = True

    def __init__(
        self,
        source: str | None = None,
        frozen_layers: int = 5,
        rehearsed_lines: int = 6,
        precision: str = "auto",
        data_preprocessor: dict[str, Any] | None = None,
    ) -> None:
        check_precision(precision)
        normalisation = {"mean": [ppocr_recognition.MEAN], "std": [ppocr_recognition.STD]}
        super().__init__(
            data_preprocessor or {"type": "mmocr.TextRecogDataPreprocessor", **normalisation}
        )
        path, model = open_model(source, "rec")
        self.precision, self.graph = precision, OnnxGraph(model, path)
        self.graph.freeze_first(frozen_layers)
        self.graph.freeze_last()
        self.rehearsed_lines = rehearsed_lines
        self._teachers: dict[torch.device, OnnxGraph] = {}  # a plain dict stays out of checkpoints
        self._listed = read_characters(path, metadata_in(model))
        self._decode = ppocr_recognition.LineDecoder(self._listed, path)
        self.module_loss = LineCTCLoss(
            {"type": _Dictionary, "characters": self._decode.characters}, reads_padding=True
        )
        self.dictionary = self.module_loss.dictionary
        self.to(memory_format=torch.channels_last)

    def extract_feat(self, inputs: Tensor) -> Tensor:
        """Return the logits, of shape (lines, columns, characters)."""
        return _logits(self.graph, inputs)

    def _forward(self, inputs: Tensor, data_samples: Any = None) -> Tensor:
        return self.extract_feat(inputs).softmax(2)

    def loss(self, inputs: Tensor, data_samples: Sequence[Any]) -> Any:
        with mixed_precision(self.precision, inputs.device):
            logits = self.extract_feat(inputs)
        losses = self.module_loss(logits, self.module_loss.get_targets(data_samples))
        if self.rehearsed_lines:
            losses["loss_rehearsal"] = self._rehearsal_loss(inputs.device)
        return losses

    def _rehearsal_loss(self, device: torch.device) -> Tensor:
        """The Kullback-Leibler divergence from the pretrained network, for each character."""
        if device not in self._teachers:
            teacher = self.graph.as_built().requires_grad_(False)
            self._teachers[device] = teacher.to(device).to(memory_format=torch.channels_last)
        lines = ppocr_recognition.as_batch(
            draw_lines(self.rehearsed_lines, np.random.randint(2**31))
        )
        with mixed_precision(self.precision, device):
            own, pretrained = (
                _logits(graph, torch.from_numpy(lines).to(device)).float().log_softmax(2)
                for graph in (self.graph, self._teachers[device])
            )
        of_a_line = functional.kl_div(own, pretrained, reduction="batchmean", log_target=True)
        return of_a_line * lines.shape[2] / lines.shape[3]

    def predict(self, inputs: Tensor, data_samples: Sequence[Any]) -> Sequence[Any]:
        with mixed_precision(self.precision, inputs.device):
            logits = self.extract_feat(inputs)
        for sample, probabilities in zip(data_samples, as_array(logits.float().softmax(2))):
            reading = self._decode(probabilities)
            sample.pred_text = LabelData(
                item=reading.text, score=list(reading.scores), columns=list(reading.centres)
            )
        return data_samples

    def to_onnx(self) -> Any:
        """Return the ``ModelProto`` for ``spot``, with the current weights and the characters."""
        model = self.graph.to_onnx()
        add_metadata(model, {CHARACTERS_KEY: "\n".join(self._listed)})
        return model


def _logits(graph: OnnxGraph, inputs: Tensor) -> Tensor:
    last, batch = graph.nodes[-1], inputs.contiguous(memory_format=torch.channels_last)
    logits: Tensor = graph(batch, last.inputs if last.operator == "Softmax" else ())[0]
    return logits


class _Dictionary:
    """A minimal dictionary for ``LineCTCLoss``. The blank is first, and there is no unknown."""

    padding_idx, unknown_idx = 0, None

    def __init__(self, characters: list[str]) -> None:
        self.dict = characters
        self._code_of = {character: code for code, character in enumerate(characters)}

    def char2idx(self, character: str, strict: bool) -> int | None:
        return self._code_of.get(character)

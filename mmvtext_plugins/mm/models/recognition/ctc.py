"""A CTC output over an encoder."""

from __future__ import annotations

from typing import Any

from mmocr.models.textrecog.decoders import CRNNDecoder
from mmocr.registry import MODELS


@MODELS.register_module()
class EncodedCTCDecoder(CRNNDecoder):
    """A CTC decoder that reads the encoder's output.

    MMOCR's ``CRNNDecoder`` reads the backbone's output, and would leave an encoder unused. This
    class takes the same arguments.
    """

    def forward_train(self, feat: Any, out_enc: Any = None, data_samples: Any = None) -> Any:
        return super().forward_train(out_enc)

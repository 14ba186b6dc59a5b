import numpy as np
import pytest
from footage import pictures

from mmvtext_plugins.core.geometry import iou_matrix
from mmvtext_plugins.ocr import accelerating, quantizing
from mmvtext_plugins.ocr.accelerating import DETECTOR, accelerated_file
from mmvtext_plugins.ocr.ppocr import PPOCR
from mmvtext_plugins.ocr.rewriting import rewrite
from mmvtext_plugins.ocr.runtimes import compile_for_openvino, import_openvino, openvino_core


@pytest.fixture
def detector(monkeypatch, model_folder, tmp_path):
    # Both, or the one that the product derives from the other would reach later tests' processes.
    for limit in ("ONEDNN_MAX_CPU_ISA", "OV_CPU_MAX_ISA"):
        monkeypatch.setenv(limit, "AVX2")
    monkeypatch.setenv("MMVTEXT_CACHE", str(tmp_path))
    monkeypatch.setenv("MMVTEXT_RUNTIME", "openvino")
    monkeypatch.setattr(accelerating, "_MOST_TIME", np.inf)  # a busy machine must not decide
    return model_folder / "PP-OCRv6_det_small.onnx"


def test_in_8_bits_the_same_lines_are_found_and_read(detector, monkeypatch, tmp_path):
    image = next(pictures(1, [(0, 0, "我们八点见"), (0, 0, "Harbour", 0.3, 0.3)], (640, 352)))
    rounded = PPOCR(str(detector.parent))
    assert accelerated_file(detector, DETECTOR).parent == tmp_path
    recognizer = detector.with_name("PP-OCRv6_rec_small.onnx")
    assert accelerated_file(recognizer, accelerating.RECOGNIZER).parent == tmp_path
    monkeypatch.setenv("MMVTEXT_INT8", "0")
    exact = PPOCR(str(detector.parent))
    assert rounded.identity != exact.identity  # or a batch would skip what the other had finished
    found, wanted = (models.detect(image, 640 * 352).quads for models in (rounded, exact))
    assert len(wanted) == 2 and iou_matrix(wanted, found).max(1).min() > 0.8
    assert {one.text for one in rounded.read(image, found)} == {"我们八点见", "Harbour"}


def test_a_network_that_disagrees_is_not_used(detector, monkeypatch):
    monkeypatch.setattr(quantizing, "_WEIGHT_LIMIT", 1)
    assert accelerated_file(detector, DETECTOR) == detector


def test_rewriting_keeps_the_output(detector):
    model, batch = openvino_core().read_model(detector), DETECTOR.draw_batch(1)
    before = compile_for_openvino(model)(batch)[0]
    rewrite(model)
    assert "ConvolutionBackpropData" not in {node.get_type_name() for node in model.get_ops()}
    assert before.max() > 0.9
    np.testing.assert_allclose(compile_for_openvino(model)(batch)[0], before, atol=1e-4)


@pytest.mark.parametrize("side", [1, 3])
@pytest.mark.parametrize("means", [(0, 0, 0), (5, 6, 7), (-5, 0, 5)])
def test_rounding_holds_wherever_the_activations_lie(detector, side, means):
    openvino, rng = import_openvino(), np.random.default_rng(0)
    image = openvino.opset10.parameter([1, 3, 16, 16], np.float32)
    weights, padding = rng.normal(size=(8, 3, side, side)).astype(np.float32), [side // 2] * 2
    sums = openvino.opset10.convolution(image, weights, [1, 1], padding, padding, [1, 1])
    model = openvino.Model([sums], [image])
    *batches, batch = rng.normal(np.reshape(means, (3, 1, 1)), 0.3, (4, 1, 3, 16, 16)).astype("f")
    exact = compile_for_openvino(model)(batch)[0]
    quantizing.quantize(model, batches, exact_layers=0)
    error = np.abs(compile_for_openvino(model)(batch)[0] - exact).mean() / np.abs(exact).mean()
    assert 0 < error < 0.03

import io
import pickle

import numpy as np
import pytest
import torch
from mmengine.logging import HistoryBuffer
from mmengine.runner import CheckpointLoader

from mmvtext_plugins import InputError
from mmvtext_plugins.mm import checkpoints


def test_a_compiled_op_says_what_it_needs():
    from mmcv.ops import nms

    with pytest.raises(InputError, match="compiled op 'nms'"):
        nms(torch.zeros(1, 4), torch.ones(1), 0.5)


def test_imgaug_runs():
    from imgaug.augmenters import Fliplr

    assert Fliplr(1)(image=np.array([[1, 2]], np.uint8)).tolist() == [[2, 1]]


@pytest.fixture(params=["2.0.1", torch.__version__])
def torch_version(request, monkeypatch):
    monkeypatch.setattr(
        checkpoints, "digit_version", lambda _: (2, int(request.param.split(".")[1]))
    )


def test_a_checkpoint_with_logs_loads(tmp_path, torch_version):
    saved = {"w": torch.ones(2), "log": HistoryBuffer([1.0, 3.0], [1, 1]), "best": np.float64(0.5)}
    torch.save(saved, tmp_path / "a.pth")
    loaded = CheckpointLoader.load_checkpoint(str(tmp_path / "a.pth"))
    assert (loaded["w"].sum(), loaded["log"].statistics("mean"), loaded["best"]) == (2, 2, 0.5)


@pytest.mark.parametrize("through_getattr", [False, True])
def test_a_checkpoint_cannot_run_code(tmp_path, torch_version, through_getattr):
    class Payload:
        def __reduce__(self):
            if through_getattr:
                return getattr, (HistoryBuffer, "__init__")
            return io.open, (str(tmp_path / "ran"), "w")

    torch.save({"w": Payload()}, tmp_path / "a.pth")
    (tmp_path / "b.pth").write_bytes(pickle.dumps(Payload(), protocol=2))
    for name in ("a.pth", "b.pth"):
        with pytest.raises(InputError, match="is not loaded"):
            CheckpointLoader.load_checkpoint(str(tmp_path / name))
    assert not (tmp_path / "ran").exists()

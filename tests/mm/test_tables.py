import copy
import json

import pytest

from mmvtext_plugins import InputError
from mmvtext_plugins.mm.models.detection.detector import MapDetector
from mmvtext_plugins.mm.tables import published
from mmvtext_plugins.mm.tables.page import markdown, write_page
from mmvtext_plugins.mm.tables.study import Study

TINY = {
    "train_cfg.max_epochs": 1,
    "train_dataloader.sampler.samples_per_epoch": 64,
    "train_dataloader.batch_size": 4,
    "test_dataloader.dataset.max_frames": 1,
    "log_level": "ERROR",
}


@pytest.fixture(scope="module")
def studied(dataset, tmp_path_factory):
    """The records of a study that first ran two models alone, and how many frames were tested."""
    out, tested, predict = tmp_path_factory.mktemp("tables"), [], MapDetector.predict

    def counting(self, inputs, data_samples):
        tested.extend(sample for sample in data_samples if sample.frame_place.split == "test")
        return predict(self, inputs, data_samples)

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MMVTEXT_DATA", str(dataset))
        patch.setattr(MapDetector, "predict", counting)
        assert not Study(out, True, TINY).run(["east", "rare"])["pairs"]
        yield out, Study(out, True, TINY).run(), len(tested)


def test_each_detector_runs_once_and_nothing_runs_twice(studied):
    out, records, tested = studied
    assert tested == 4 * 2
    files = {file: file.stat().st_mtime_ns for file in out.glob("*/**/*")}
    assert Study(out, True, TINY).run() == records
    assert files == {file: file.stat().st_mtime_ns for file in out.glob("*/**/*")}
    with pytest.raises(InputError, match="other data or settings"):
        Study(out, False, TINY)


def test_the_page(studied):
    out, records, _ = studied
    page = write_page(records, out).read_text(encoding="utf-8")
    assert page.count("pre-trained |") == page.count("fine-tuned |") == 4
    assert page.count("| the paper's |") == 7 and "(0." not in page
    assert (out / "figure3.png").read_bytes().startswith(b"\x89PNG")
    assert json.loads((out / "tables.json").read_text()) == records


def test_published_numbers_stand_beside_ours_only_on_mmvtexts_test_split(studied):
    records = copy.deepcopy(studied[1])
    records["detectors"]["dbnet"].update(videos=published.TEST_VIDEOS, frames=published.TEST_FRAMES)
    rows = markdown(records).splitlines()
    assert "(0.173)" in next(row for row in rows if row.startswith("| DB | RARE | the paper's"))
    assert "(" not in next(row for row in rows if row.startswith("| DB | RARE | ours"))

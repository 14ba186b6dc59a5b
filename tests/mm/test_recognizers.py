from pathlib import Path

import cv2
import lmdb
import numpy as np
import pytest
import torch
from mmengine import Config
from mmengine.registry import init_default_scope
from mmengine.structures import LabelData
from mmocr.registry import MODELS
from mmocr.structures import TextRecogDataSample
from support import CONFIGS

from mmvtext_plugins import InputError
from mmvtext_plugins.core.text import has_chinese
from mmvtext_plugins.mm.checkpoints import read_checkpoint
from mmvtext_plugins.mm.datasets import PretrainingLines, RandomColumn
from mmvtext_plugins.mm.models import MMVTextDictionary
from mmvtext_plugins.mm.models.recognition.grcnn import GatedRecurrentConv
from mmvtext_plugins.mm.work_folders import find_checkpoint


def build(name):
    init_default_scope("mmocr")
    return MODELS.build(Config.fromfile(CONFIGS / f"{name}_mmvtext.py").model)


def lines(*texts):
    return [TextRecogDataSample(gt_text=LabelData(item=text)) for text in texts]


def millions(*modules):
    return sum(weights.numel() for module in modules for weights in module.parameters()) / 1e6


def test_crnn_has_its_papers_size_with_its_papers_37_outputs():
    model = build("crnn")
    last = model.decoder.decoder[1].embedding
    assert millions(model) - millions(last) + 513 * 37 / 1e6 == pytest.approx(8.3, abs=0.05)


@pytest.mark.parametrize("name", ["crnn", "grcnn", "rare"])
def test_a_line_of_100_by_32_gives_26_features(name):
    assert build(name).extract_feat(torch.zeros(2, 1, 32, 100)).shape == (2, 512, 1, 26)


def test_rares_rectifier_has_twenty_points_and_starts_as_the_identity():
    model, picture = build("rare"), torch.rand(2, 1, 32, 100)
    model.init_weights()
    assert model.preprocessor.fiducials.out_features == 40
    assert torch.allclose(model.preprocessor(picture), picture, atol=5e-3)


def test_mixed_precision_does_not_bend_rares_rectifier():
    rectifier, picture = build("rare_small").preprocessor, torch.rand(2, 1, 32, 128)
    with torch.autocast("cpu", torch.bfloat16):
        assert torch.allclose(rectifier(picture), picture, atol=5e-3)


def test_rare_reads_as_it_is_taught():
    """Given its own answer as the label, training takes the very steps that reading took."""
    decoder, frames = build("rare_small").decoder, torch.randn(1, 128, 1, 28)
    read = decoder.forward_test(None, frames)
    (sample,) = lines("")
    sample.gt_text.codes = read[0].argmax(1).tolist()[:-1]
    assert torch.allclose(decoder.forward_train(None, frames, [sample]).softmax(2), read, atol=1e-6)


def test_a_closed_gate_leaves_only_the_feed_forward_part():
    layer, features = GatedRecurrentConv(3, 4, steps=5).eval(), torch.randn(1, 3, 8, 8)
    plain = layer.feed(features).relu()
    assert not torch.allclose(layer(features), plain, atol=1e-3)
    torch.nn.init.constant_(layer.norms[-1][0].bias, -50)
    assert torch.allclose(layer(features), plain, atol=1e-3)
    assert sum(isinstance(part, torch.nn.Conv2d) for part in layer.modules()) == 2 + 2 * 5


@pytest.mark.parametrize("name", ["crnn", "grcnn", "rare"])
def test_labels_that_cannot_be_learnt_give_a_finite_loss_and_are_counted(name):
    model, pictures = build(f"{name}_small"), torch.randn(3, 1, 32, 128)
    for texts in (["Exit", "a" * 60, "Ωx☃"], ["ab" * 30] * 3, ["", "", ""]):
        loss = sum(model.loss(pictures, lines(*texts)).values())
        loss.backward()
        assert torch.isfinite(loss)
        assert all(torch.isfinite(weights.grad).all() for weights in model.parameters())
    assert model.decoder.module_loss.counts == {
        "labels too long for the output, left out": 4,
        "characters outside the dictionary": 2,
    }


def test_ctc_is_mmocrs_and_knows_that_a_doubled_letter_needs_a_blank():
    ours = build("crnn_small").decoder.module_loss
    stock = MODELS.build({"type": "CTCModuleLoss", "dictionary": ours.dictionary})
    logits = torch.randn(2, 5, ours.dictionary.num_classes)
    wanted = stock(logits[:1], stock.get_targets(lines("Exit")))
    torch.testing.assert_close(ours(logits, ours.get_targets(lines("Exit", "hello"))), wanted)


@pytest.mark.parametrize("name", ["crnn", "rare"])
def test_fine_tuning_keeps_what_two_dictionaries_share(make_runner, tmp_path, name):
    brief = {"train_cfg.max_epochs": 1, "train_dataloader.sampler.samples_per_epoch": 64}
    first = make_runner(
        f"{name}_small_mmvtext_pretrain.py", {**brief, "val_dataloader.dataset.rendered": 2}
    )
    first.train()
    (tmp_path / "mine.txt").write_text("\ufeffΩ\r\nz\r\n\r\n好", encoding="utf-8")
    other = {
        "load_from": first.work_dir,
        "model.decoder.dictionary.dict_file": str(tmp_path / "mine.txt"),
    }
    second = make_runner(
        f"{name}_small_mmvtext.py", {**brief, **other, "optim_wrapper.optimizer.lr": 0}
    )
    second.cfg.param_scheduler = second.param_schedulers = None
    second.train()
    key = "decoder.classify.weight" if name == "rare" else "decoder.decoder.weight"
    before = read_checkpoint(find_checkpoint(first.work_dir))["state_dict"][key]
    rows = first.model.decoder.dictionary.str2idx("z好")
    assert torch.equal(second.model.state_dict()[key][1:3].cpu(), before[rows])
    for handler in second.logger.handlers:
        handler.flush()
    log = Path(second.logger.log_file).read_text(encoding="utf-8")
    assert "Epoch 1 had characters outside the dictionary: " in log
    with pytest.raises(InputError, match="another dictionary"):
        make_runner(f"{name}_small_mmvtext.py", other).test()


def test_a_test_refuses_weights_of_another_network(make_runner, trained):
    with pytest.raises(InputError, match="no weights that fit this config's neck"):
        make_runner("east_small_mmvtext.py", {"load_from": trained["dbnet"]}).test()


def test_rendered_lines_are_seeded_in_the_dictionary_and_in_both_languages():
    dataset = PretrainingLines([], rendered=200, jitter=0)
    infos = [dataset[index] for index in range(200)]
    texts = [info["instances"][0]["text"] for info in infos]
    assert all(texts) and set("".join(texts)) <= set(MMVTextDictionary().dict)
    assert 80 < sum(map(has_chinese, texts)) < 160
    assert np.array_equal(dataset[7]["img"], infos[7]["img"])
    assert (
        PretrainingLines([], rendered=200, test_mode=True)[7]["instances"] != infos[7]["instances"]
    )
    true = [np.divide(*np.ptp(info["quad"], axis=0)) for info in infos]
    assert np.corrcoef(true, dataset.aspect_ratios())[0, 1] > 0.9


def test_a_users_lmdb_and_mjsynth(tmp_path, monkeypatch):
    picture = cv2.imencode(".jpg", np.zeros((31, 90, 3), np.uint8))[1].tobytes()
    with lmdb.open(str(tmp_path / "db")) as database, database.begin(write=True) as records:
        records.put(b"num-samples", b"1")
        records.put(b"label-000000001", "出口".encode())
        records.put(b"image-000000001", picture)
    (tmp_path / "mj" / "1").mkdir(parents=True)
    (tmp_path / "mj" / "1" / "7_Lube_45.jpg").write_bytes(picture)
    (tmp_path / "mj" / "1" / "8_cut_46.jpg").write_bytes(picture[:20])
    listing = "\ufeff./1/7_Lube_45.jpg 45\r\n\r\n./1/8_cut_46.jpg 46\r\n"
    (tmp_path / "mj" / "annotation_train.txt").write_text(listing, encoding="utf-8")
    monkeypatch.setenv("MMVTEXT_LINES", f"{tmp_path / 'db'}:{tmp_path / 'mj'}")
    dataset = PretrainingLines([], rendered=0)
    texts = [dataset[index]["instances"][0]["text"] for index in range(3)]
    assert texts[:2] == ["出口", "Lube"] and texts[2] in texts[:2]
    with pytest.raises(InputError, match="holds neither"):
        PretrainingLines([], sources=str(tmp_path))


def test_a_column_has_each_character_turned_and_in_order():
    line = np.zeros((24, 64), np.uint8)
    for place in range(3):
        line[4:8, 4 + 20 * place : 20 + 20 * place] = place + 1  # a bar along each cell's top
    column = RandomColumn(1)({"img": line, "instances": [{"text": "出入口"}]})["img"]
    for place in range(3):
        rows, columns = np.nonzero(column == place + 1)
        assert np.ptp(rows) == 15 and columns.min() == 4 + 20 * place
    assert RandomColumn(1)({"img": line, "instances": [{"text": "Exit"}]})["img"] is line


def test_a_small_crnn_of_the_first_format_reads_as_it_did(tmp_path):
    first = Config.fromfile(CONFIGS / "crnn_small_mmvtext.py")
    first.model.decoder.update(type="CRNNDecoder", module_loss={"type": "CTCModuleLoss"})
    model, old = build("crnn_small").eval(), MODELS.build(first.model).eval()
    meta = {"characters": old.decoder.dictionary.dict, "cfg": first.pretty_text}
    torch.save({"state_dict": old.state_dict(), "meta": meta}, tmp_path / "old.pth")
    model.load_state_dict(read_checkpoint(tmp_path / "old.pth")["state_dict"])
    pictures = torch.randn(2, 1, 32, 64)
    torch.testing.assert_close(model(pictures), old(pictures), rtol=1e-5, atol=0)


def test_a_new_checkpoint_keeps_its_lstm(trained):
    saved = read_checkpoint(find_checkpoint(trained["crnn"]))
    assert saved["state_dict"]["encoder.lstm.weight_hh_l0"].any()


def test_a_work_folder_stands_for_the_last_of_equally_good_epochs(trained):
    """Two epochs of 32 lines both read none right."""
    assert find_checkpoint(trained["crnn"]).name == "best_paper_REC_ACC_ALL_epoch_2.pth"

import sys

import numpy as np
import pylopdf_fonts_zh_cn
import pytest
from support import rect, table

from mmvtext_plugins import InputError, TextTable
from mmvtext_plugins.report import fonts
from mmvtext_plugins.report.drawing import draw_rows

GREY = np.full((360, 640, 3), 90, np.uint8)


def drawn(track, text, points=None):
    return draw_rows(GREY, table((0, track, points or rect(100, 100, 200, 40), text)))


def test_a_track_keeps_its_colour_and_the_text_stays_uncovered():
    first, again, other = drawn(1, "a"), drawn(1, "b"), drawn(2, "a")
    edge = np.s_[138:142, 200]
    assert (first[edge] == again[edge]).all() and (first[edge] != other[edge]).any()
    assert (first[104:136, 104:296] == 90).all() and (GREY == 90).all()


def test_chinese_characters_are_not_all_one_missing_glyph():
    assert (drawn(1, "八点") != drawn(1, "出口")).any()


def test_rows_with_no_id_or_text_get_a_bare_box():
    image = drawn(-1, None)
    assert (image[:95] == 90).all() and (image[98:102, 200] != 90).any()
    assert (drawn(-1, "a")[:95] != 90).any()
    assert (draw_rows(GREY, TextTable.of()) == GREY).all()


def test_labels_stay_in_the_picture_and_off_each_other():
    assert (drawn(1, "long\n" * 2000, rect(600, 0, 100, 20))[24:32, 500:] != 90).any()
    assert (drawn(1, "a", rect(-900_000, 100)) == GREY).all()
    twins = table((0, 1, rect(100, 100), "a"), (0, 2, rect(100, 100), "a"))
    assert (draw_rows(GREY, twins)[125:130, 100:110] != 90).any()
    assert draw_rows(GREY[:3, :3], table((0, 1, rect(), "a"))).shape == (3, 3, 3)


def test_a_label_does_not_hide_the_upper_line_of_a_subtitle():
    lines = table((0, 1, rect(100, 316), "八点"), (0, 2, rect(100, 338), "Eight"))
    assert (draw_rows(GREY, lines)[320:332, 104:196] == 90).all()


def test_a_font_of_ones_own(monkeypatch, tmp_path):
    usual = drawn(1, "八点")
    monkeypatch.setenv("MMVTEXT_FONT", str(pylopdf_fonts_zh_cn.serif_path()))
    assert not np.array_equal(drawn(1, "八点"), usual)
    monkeypatch.setenv("MMVTEXT_FONT", str(tmp_path / "mine.ttf"))
    with pytest.raises(InputError, match=r"MMVTEXT_FONT: .*mine\.ttf"):
        drawn(1, "八点")


def test_without_a_chinese_font_it_warns_and_still_draws(monkeypatch, request):
    monkeypatch.setitem(sys.modules, "pylopdf_fonts_zh_cn", None)
    monkeypatch.setattr(fonts, "_SYSTEM_FONTS", ("absent.ttc",))
    fonts._load.cache_clear()
    request.addfinalizer(fonts._load.cache_clear)
    with pytest.warns(UserWarning, match="MMVTEXT_FONT"):
        assert (drawn(1, "八点 exit")[:95] != 90).any()

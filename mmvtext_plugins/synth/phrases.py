"""The text of synthetic captions and signs. It has few words, so a CPU learns them quickly."""

from __future__ import annotations

import string
from functools import lru_cache

import numpy as np

from mmvtext_plugins.formats.lexicon import read_dictionary
from mmvtext_plugins.runtime.dictionaries import dictionary_path
from mmvtext_plugins.synth.random_text import RandomText

_WHEN = "今天 明天 早上 下午 晚上 周末 八点 九点 三点 十点 现在 然后".split()
_WHO = "我 你 他 我们 你们 大家 老师 朋友 妈妈 学生".split()
_MOOD = "想 要 不想 可以 一起 先 再 也 还要 没有".split()
_ACTION = (
    "去学校 看电影 吃米饭 回家 买水果 坐火车 喝茶 打电话 听音乐 写作业 去公园 看新闻 "
    "上班 开会 做早饭 去北京 学中文 买书"
).split()
_ENDING = ["", "", "", "吧", "了", "吗？", "。", "！"]
_REPLIES = "好 对 是 不 好的 谢谢 再见 你好 等一下 没问题".split()
_PLACES = ("东方 南山 长江 人民 中心 大学 和平 新华 西湖 光明 北京 上海 金色 天安").split()
_BUSINESSES = ("路 书店 银行 医院 超市 饭店 车站 公园 花店 广场 出口 入口 小学 茶楼").split()

_SUBJECTS = "I|We|You|They|The kids|My friends".split("|")
_VERBS = "like|need|found|want|saw|will get|just made|can fix".split("|")
_OBJECTS = "a new book|the red box|some tea|two maps|a quiet job|the big van|lunch|it|jazz".split(
    "|"
)
_ENGLISH_REPLIES = "Yes.|No!|Thank you.|Wait, what?|Let's go!|Good morning|OK|See you at 8".split(
    "|"
)
_SIGN_WORDS = (
    "Hotel Exit Open Cafe Market Bank Taxi Park Pizza Stop Sale Museum Quay Bakery Zone "
    "Library Juice Garden Video West North Fresh Royal Union"
).split()


def characters() -> str:
    """Return every character that :func:`subtitle` and :func:`sign` can use, sorted."""
    chinese = _WHEN + _WHO + _MOOD + _ACTION + _ENDING + _REPLIES + _PLACES + _BUSINESSES
    english = _SUBJECTS + _VERBS + _OBJECTS + _ENGLISH_REPLIES + _SIGN_WORDS
    return "".join(sorted({*"".join(chinese + english), *string.ascii_letters, *string.digits}))


def _pick(rng: np.random.Generator, options: list[str]) -> str:
    return options[rng.integers(len(options))]


def subtitle(rng: np.random.Generator, chinese: bool) -> str:
    """Make a short random sentence, in Chinese if ``chinese`` is true and otherwise in English."""
    if rng.random() < 0.15:
        return _pick(rng, _REPLIES if chinese else _ENGLISH_REPLIES)
    if not chinese:
        words = " ".join(_pick(rng, part) for part in (_SUBJECTS, _VERBS, _OBJECTS))
        return words + _pick(rng, ["", ".", "!", "?"])
    when, mood = (_pick(rng, part) * (rng.random() < 0.6) for part in (_WHEN, _MOOD))
    return when + _pick(rng, _WHO) + mood + _pick(rng, _ACTION) + _pick(rng, _ENDING)


def varied_subtitle(rng: np.random.Generator, chinese: bool) -> str:
    """Make a caption for real backgrounds, usually of random text from the whole dictionary."""
    if rng.random() < 0.2:
        return subtitle(rng, chinese)
    return _whole_dictionary()(rng, int(rng.integers(2, 15 if chinese else 30)), chinese)


@lru_cache(maxsize=1)
def _whole_dictionary() -> RandomText:
    return RandomText(read_dictionary(dictionary_path("chinese_english")))


def sign(rng: np.random.Generator, chinese: bool) -> str:
    """Make the random text of a sign, in Chinese if ``chinese`` is true, or else in English."""
    if chinese:
        return _pick(rng, _PLACES) * (rng.random() < 0.8) + _pick(rng, _BUSINESSES)
    words = [_pick(rng, _SIGN_WORDS)]
    if rng.random() < 0.4:
        words.append(str(rng.integers(1, 200)) if rng.random() < 0.6 else _pick(rng, _SIGN_WORDS))
    text = " ".join(words)
    return text.upper() if rng.random() < 0.4 else text

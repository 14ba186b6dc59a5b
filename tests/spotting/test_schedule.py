"""The first stage alone: which frames and rows the detector is given."""

import numpy as np
import pytest
from fake_models import FakeModels, put, wall

from mmvtext_plugins.spotting.changes import analyse
from mmvtext_plugins.spotting.schedule.looks import Look, bands
from mmvtext_plugins.spotting.schedule.scheduler import DetectionScheduler
from mmvtext_plugins.spotting.settings import Settings
from mmvtext_plugins.video.stream import VideoStream

SIZE = 640, 360
GROUND = wall((1600, 360))


def scheduled(timed_images, settings=None, each_window=None):
    """Each look, with the time of its frame."""
    settings, stream = settings or Settings(), VideoStream(timed_images)
    frames = analyse(stream, lambda: stream.end, settings.change)
    scheduler, looks = DetectionScheduler(next(frames), settings), []
    for window in scheduler.windows(frames):
        looks += [(window.frames[-1].time, look) for look in window.looks]
        if each_window:
            each_window(scheduler)
    return looks


def panning(times, speed=80, captions=()):
    for time in times:
        image = GROUND[:, round(speed * time) :][:, : SIZE[0]].copy()
        for start, end, top in captions:
            if start <= time < end:
                put(image, 1, 250, top)
        yield time, image


def pixels(looks):
    return sum((look.bottom - look.top) * SIZE[0] * look.scale**2 for _, look in looks)


@pytest.mark.parametrize("subtitles", [False, True])
@pytest.mark.parametrize("rate", [1, 5, 12, 24, 25, 30, 50, 60, "uneven"])
def test_a_brief_caption_is_looked_at_anywhere_at_any_rate(rate, subtitles):
    rng = np.random.default_rng(7)
    steps = rng.choice([0.02, 0.04, 0.3], 60) if rate == "uneven" else np.full(5 * rate, 1 / rate)
    times = np.cumsum([0, *steps])
    starts = times[np.searchsorted(times, np.arange(4) + rng.uniform(0.05, 0.5, 4))]
    captions = [(start, start + 0.15, top) for start, top in zip(starts, (20, 300, 160, 90))]
    looks = scheduled(panning(times, captions=captions), Settings.of(subtitles=subtitles))
    for start, end, top in captions:
        assert any(
            start <= time < end and look.top <= top and top + 24 <= look.bottom
            for time, look in looks
        )


def test_a_picture_at_rest_is_looked_at_only_at_first():
    looks = scheduled(panning(np.arange(150) / 25, speed=0))
    assert looks[0][0] == 0 and max(time for time, _ in looks) < 1


def test_what_comes_into_view_is_surveyed_within_half_a_second():
    def sliding_sign():
        for time, image in panning(np.arange(100) / 25, speed=0):
            if time >= 2:
                put(image, 1, round(100 * time), 100)
            yield time, image

    assert any(
        2 <= time < 2.5 and look.top <= 100 < look.bottom
        for time, look in scheduled(sliding_sign())
    )


def test_sixty_frames_a_second_cost_no_more_looks_than_thirty():
    slow, fast = (pixels(scheduled(panning(np.arange(4 * rate) / rate))) for rate in (30, 60))
    assert fast < 1.15 * slow


def test_new_signs_earn_closer_looks():
    times = np.arange(200) / 25
    rich = scheduled(panning(times), each_window=lambda scheduler: scheduler.reward(10, moves=True))
    assert pixels(rich) > 2 * pixels(scheduled(panning(times)))


def test_every_frame_is_another_schedule():
    looks = scheduled(panning(np.arange(9) / 25), Settings.of(every_frame=True))
    assert [(round(25 * time), look.top, look.bottom) for time, look in looks] == [
        (number, 0, 360) for number in range(9)
    ]


@pytest.mark.parametrize("seed", range(20))
def test_bands_cover_their_rows_and_do_not_overlap(seed):
    rng = np.random.default_rng(seed)
    height, block = int(rng.integers(8, 1100)), int(rng.choice([8, 16]))
    rows = rng.random(-(-height // block)) < 0.08
    seen = np.zeros(height, int)
    for look in bands(rows, rng.uniform(0.25, 1.5), block, height):
        assert 0 <= look.top < look.bottom <= height
        seen[look.top : look.bottom] += 1
    assert seen.max() <= 1 and seen[np.repeat(rows, block)[:height]].all()


@pytest.mark.parametrize(("fills", "width"), [(False, 200), (True, SIZE[0])])
def test_a_detector_of_one_size_never_gets_a_narrow_part(fills, width):
    models, widths = FakeModels(), []
    detect, models.fills_its_input = models.detect, fills
    models.detect = lambda image, pixels: widths.append(image.shape[1]) or detect(image, pixels)
    Look(0, 64, 1.0, slice(100, 300)).detect(GROUND[:, : SIZE[0]], models)
    assert widths == [width]

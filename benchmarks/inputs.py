"""Large inputs, made from small real ones or from a seed."""

from __future__ import annotations

import numpy as np

from mmvtext_plugins import TextTable


def crowd(seed: int, frames: int, boxes: int = 200) -> tuple[TextTable, TextTable]:
    """A wall of words under a swaying camera, and a result with noise, misses and switches."""
    rng = np.random.default_rng(seed)
    track, frame = np.tile(np.arange(boxes), frames), np.repeat(np.arange(frames), boxes)
    corner = (
        np.stack([track % 16 * 115, track // 16 * 60], axis=1)
        + rng.uniform(0, 25, (boxes, 2))[track]
    )
    corner = corner + 100 + 80 * np.sin(frame[:, None] / np.array([17, 23]))
    size = rng.uniform([40, 14], [110, 34], (boxes, 2))[track]
    quad = corner[:, None] + size[:, None] * np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
    words = ["".join(rng.choice(list("abcdefghijklmnop"), 6)) for _ in range(boxes)]
    text = [words[number] for number in track]
    truth = TextTable.of(quad.round(), frame, track=track, text=text)
    result = TextTable.of(
        (quad + rng.normal(0, 2, quad.shape)).round(),
        frame,
        track=track + boxes * ((frame + track) // 150),
        text=[
            word[:-1] if wrong else word for word, wrong in zip(text, rng.random(len(text)) < 0.1)
        ],
        score=rng.uniform(0.7, 1, len(text)).round(3),
    )
    return truth, result[rng.random(len(result)) < 0.95]

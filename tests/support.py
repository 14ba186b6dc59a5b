"""Builders and runners that the tests share."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np

from mmvtext_plugins import TextTable

ROOT = Path(__file__).resolve().parents[1]
CONFIGS = ROOT / "configs"
PUBLIC_DATA = Path(os.environ.get("MMVTEXT_TEST_DATA", ROOT.parent / "shared" / "data"))


def rect(x=0, y=0, width=100, height=20):
    return [x, y, x + width, y, x + width, y + height, x, y + height]


def table(*boxes, frames=(), **columns):
    """Each box is (frame, id, points, text), with the text optional."""
    columns.setdefault("text", [box[3] if len(box) > 3 else None for box in boxes])
    return TextTable.of(
        [box[2] for box in boxes],
        [box[0] for box in boxes],
        track=[box[1] for box in boxes],
        labelled_frames=list(frames),
        **columns,
    )


def save_json(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content, ensure_ascii=False), encoding="utf-8")
    return path


def one_box(text="Exit", track=1, **extra):
    return {"1": [{"points": rect(), "ID": track, "transcription": text, **extra}]}


def random_scene(seed, frames=25, tracks=8):
    """A crowded truth, and a result with noise, switches, doubles and misreadings."""
    rng = np.random.default_rng(seed)
    words = ["exit", "open", "八点", "###"]
    truth, result = [], []
    for track in range(tracks):
        x, y, word, guess = *rng.uniform(0, 45, 2), words[rng.integers(4)], track * 100
        for frame in range(*sorted(rng.integers(0, frames + 1, 2))):
            points = np.array(rect(x + frame, y / 3, 60, 20)) + rng.normal(0, 1, 8)
            if rng.random() < 0.9:
                truth.append((frame, track, points, word))
            guess += rng.random() < 0.1
            for double in range(rng.choice([0, 1, 1, 1, 2])):
                reading = word if rng.random() < 0.7 else words[rng.integers(3)]
                result.append((frame, guess + 50 * double, points + rng.normal(0, 3, 8), reading))
    name = f"video{seed}"
    return table(*truth, frames=range(frames), name=name), table(*result, name=name)


def run(*command, check=True, env=None, **settings):
    """Run a command as a user would, with this environment active."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        list(map(str, command)),
        env={**os.environ, "PATH": path, **{k: str(v) for k, v in (env or {}).items()}},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
        **settings,
    )
    assert not check or done.returncode == 0, done.stdout[-8000:]
    return done


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]

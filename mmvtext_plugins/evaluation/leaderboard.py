"""Entry points for CodaLab, Codabench and EvalAI. They need only the base install."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from mmvtext_plugins.core.errors import InputError
from mmvtext_plugins.evaluation.evaluate import evaluate
from mmvtext_plugins.evaluation.protocols import get_protocol
from mmvtext_plugins.evaluation.scores import Scores
from mmvtext_plugins.runtime.files import PathLike, write_atomically

# Platforms reject a submission whose scores lack one of the leaderboard's columns.
_WITHOUT_TEXT = dict.fromkeys(["TID_F1", "TID_P", "TID_R", "MOTA_T", "MOTP_T", "MT_T", "ML_T"], 0)


def score_codalab(input_dir: PathLike, output_dir: PathLike, protocol: str = "paper") -> Scores:
    """Score a submission as CodaLab's and Codabench's scoring program.

    Args:
        input_dir: Holds the truth in ``ref`` and the submission in ``res``.
        output_dir: Gets ``scores.txt`` and ``scores.json``.
        protocol: The protocol's name.

    Returns:
        The scores.
    """
    submission = Path(input_dir, "res")
    for path in submission.rglob("*"):
        if path.is_symlink():  # an unpacked link could point at the truth
            raise InputError(f"{path}: a submission may not hold links")
    scores = evaluate(Path(input_dir, "ref"), submission, protocol)
    columns = _columns(scores)
    write_atomically(Path(output_dir, "scores.json"), json.dumps(columns, indent=1) + "\n")
    lines = (f"{key}: {value}\n" for key, value in columns.items())
    write_atomically(Path(output_dir, "scores.txt"), "".join(lines))
    return scores


def score_evalai(
    test_annotation_file: PathLike,
    user_submission_file: PathLike,
    protocol: str = "paper",
    split: str = "test_split",
) -> dict[str, Any]:
    """Score a submission as EvalAI's ``evaluate`` function.

    Args:
        test_annotation_file: The truth, usually a zip.
        user_submission_file: The results, usually a zip.
        protocol: The protocol's name.
        split: The codename of the dataset split.

    Returns:
        The scores, in the layout that EvalAI expects.
    """
    scores = evaluate(test_annotation_file, user_submission_file, protocol)
    columns = _columns(scores)
    return {
        "result": [{split: columns}],
        "submission_result": columns,
        "submission_metadata": json.dumps({"protocol": scores.protocol, "notes": scores.notes}),
    }


def _columns(scores: Scores) -> dict[str, float]:
    unmatched_motp = get_protocol(scores.protocol).unmatched_motp_with_text
    return {
        **_WITHOUT_TEXT,
        "MOTP_T": unmatched_motp,
        "ML_T": scores.overall["GT"],
        **scores.overall,
    }

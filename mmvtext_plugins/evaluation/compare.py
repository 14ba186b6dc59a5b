"""``compare``: several results on the same videos, with intervals and tests of significance."""

from __future__ import annotations

import os
from collections import Counter
from pathlib import Path
from typing import Mapping, NamedTuple, Sequence

from mmvtext_plugins.core.errors import InputError
from mmvtext_plugins.evaluation import significance
from mmvtext_plugins.evaluation.comparison import Comparison, Difference, Estimate, lower_is_better
from mmvtext_plugins.evaluation.evaluate import Labels, pair_videos, tally_videos
from mmvtext_plugins.evaluation.protocols import PAPER, PROTOCOLS, Protocol, get_protocol
from mmvtext_plugins.evaluation.scores import Scores, summarize
from mmvtext_plugins.evaluation.tables import printable
from mmvtext_plugins.evaluation.tally import Families, Options
from mmvtext_plugins.runtime.files import unicode_name

_HOTA_METRICS = "HOTA DetA AssA HOTA_T DetA_T AssA_T".split()
_USUAL_METRICS = "TID_F1 TID_P TID_R MOTA_T MOTP_T IDF1 IDP IDR MOTA MOTP".split()
_USUAL_METRICS += _HOTA_METRICS[:4]
_COUNTS = [key + text for text in ("", "_T") for key in "MT ML FP FN IDSW Frag".split()]
_METRICS = [*_USUAL_METRICS, *_HOTA_METRICS[4:], *_COUNTS, "MOTAN", "MOTAN_T"]
_USUAL_COLUMNS = "TID_F1 MOTA_T HOTA IDF1 MOTA MOTP IDSW".split()
_MOST_RESAMPLES = 100_000
_USUAL_LEVEL = 0.05


class _Scored(NamedTuple):
    """One result's scores, with the counts of each video that they come from."""

    scores: Scores
    videos: list[Families]


def compare(
    truth: Labels,
    result_a: Labels | Mapping[str, Labels],
    result_b: Labels | None = None,
    *more: Labels,
    protocol: str | None = None,
    baseline: str | None = None,
    metrics: Sequence[str] | None = None,
    hota: bool = False,
    resamples: int = 10_000,
    seed: int = 0,
    encoding: str | None = None,
    workers: int | None = None,
) -> Comparison:
    """Score any number of results on the same videos, and test each against a baseline.

    Example:
        >>> print(compare("data/mmvtext", "iou", "text", "both").table("latex"))
        >>> compare("data/mmvtext", {"ByteTrack": "byte", "Ours": "ours"}).results["Ours"]["IDF1"].p

    Args:
        truth: As for :func:`evaluate`.
        result_a: The first result, or a mapping that gives every result its name in the table.
            Without a mapping, results are named after their paths.
        result_b: The second result.
        more: The others. A protocol's name straight after two results is taken as ``protocol``,
            so write a folder of such a name as ``"./paper"``.
        protocol: By default ``paper``.
        baseline: The name or path of the result to test the others against. By default the first.
        metrics: The table's columns, such as ``["TID_F1", "IDSW"]``.
        hota: Add HOTA. It is also computed if ``metrics`` names it.
        resamples: How many resamples the intervals and p-values come from.
        seed: Decides the resamples.
        encoding: As for :func:`evaluate`.
        workers: The greatest number of processes to use.

    Returns:
        Each result's scores with their intervals and p-values, and the table of them.
    """
    if not 1 <= resamples <= _MOST_RESAMPLES:
        raise InputError(f"the number of resamples is from 1 to {_MOST_RESAMPLES:,}")
    last = more[0] if len(more) == 1 else None
    if protocol is None and isinstance(last, str) and last.lower() in PROTOCOLS:
        protocol, more = last, ()
    rules = get_protocol(protocol or PAPER.name)
    others = [result for result in (result_b, *more) if result is not None]
    if not isinstance(result_a, Mapping):
        named = name_results([result_a, *others])
    elif others or not result_a:
        raise InputError("give one mapping that holds all the results, or no mapping")
    else:
        named = dict(result_a)
    baseline = _find_baseline(named, baseline)
    wanted = _check_metrics(metrics or ())
    options = Options(rules.name, hota or any(key in _HOTA_METRICS for key in wanted))

    scored = _score(truth, named, options, encoding, workers)
    known = {key for one in scored.values() for key in one.scores.overall}
    for key in set(wanted) - known:
        needs = "the protocol rrc" if key.startswith("MOTAN") else "text in the truth and a result"
        raise InputError(f"no result has the metric {key}, which needs {needs}")
    columns = wanted or [key for key in _USUAL_COLUMNS if key in known]
    keys = wanted or list(dict.fromkeys([*_USUAL_METRICS, *columns]))
    results = _estimate(scored, baseline, keys, rules, resamples, seed)
    differences = _differences(results, baseline) if len(results) == 2 else {}
    _rank_columns(results, scored, rules)

    count = len(scored[baseline].videos)
    labels = {name: "A" if name == baseline else "B" for name in named if len(named) == 2}
    notes = [
        f"{labels.get(name) or printable(name)}: {note}"
        for name, one in scored.items()
        for note in one.scores.notes
    ]
    # The real assignment and its mirror image are always among the 2 ** count exchanges.
    least_p = min((len(named) - 1) * 2.0 ** (1 - count), 1)
    if count > 1 and least_p > _USUAL_LEVEL:
        notes.append(f"with only {count} videos, a p-value is at least {least_p:.3f}")
    return Comparison(rules.name, count, resamples, differences, notes, baseline, columns, results)


def name_results(
    results: Sequence[Labels], names: Sequence[str] | None = None
) -> dict[str, Labels]:
    """Give each result a name of its own.

    Args:
        results: Paths, or tables in memory.
        names: The user's names. By default a result is named after its file or folder, with the
            folders above it if two names would be the same.

    Returns:
        Each name with its result.
    """
    if names:
        if not len(names) == len(set(names)) == len(results):
            raise InputError(f"--names needs {len(results)} different names, one for each result")
        return dict(zip(names, results))
    paths = [
        Path(os.path.abspath(result))
        if isinstance(result, (str, os.PathLike))
        else Path(f"result {number}").absolute()
        for number, result in enumerate(results, 1)
    ]
    plain = [path.stem if path.is_file() else path.name for path in paths]
    named: dict[str, Labels] = {}
    uses: Counter[str] = Counter()
    for result, path, name in zip(results, paths, plain):
        alike = {other for other, its_name in zip(paths, plain) if its_name == name}
        if len(alike) > 1:
            shared = os.path.commonpath([other.parent for other in alike])
            name = path.relative_to(shared).as_posix()
        key = name = unicode_name(name)
        while key in named:
            uses[name] += 1
            key = f"{name} ({uses[name] + 1})"
        named[key] = result
    return named


def _find_baseline(named: Mapping[str, Labels], baseline: str | None) -> str:
    if baseline is None or baseline in named:
        return next(iter(named)) if baseline is None else baseline
    for name, result in named.items():
        is_path = isinstance(result, (str, os.PathLike))
        if is_path and os.path.abspath(result) == os.path.abspath(baseline):  # type: ignore[arg-type]
            return name
    raise InputError(f"the baseline is one of {printable(', '.join(named))}, not {baseline!r}")


def _check_metrics(metrics: Sequence[str]) -> list[str]:
    """The metrics' keys as ``evaluate`` spells them, without repeats."""
    key_of = {key.lower(): key for key in _METRICS}
    names = (metrics if isinstance(metrics, str) else " ".join(metrics)).replace(",", " ").split()
    for name in names:
        if name.lower() not in key_of:
            raise InputError(f"a metric is one of {', '.join(_METRICS)}, not {name!r}")
    return list(dict.fromkeys(key_of[name.lower()] for name in names))


def _score(
    truth: Labels,
    named: Mapping[str, Labels],
    options: Options,
    encoding: str | None,
    workers: int | None,
) -> dict[str, _Scored]:
    """Where the protocol skips a video that has no result, every result loses that video."""
    paired = {name: pair_videos(truth, result, encoding) for name, result in named.items()}
    skips = get_protocol(options.protocol).skips_missing_videos
    skipped = {video for pairs in paired.values() for video in pairs.missing if skips}
    scored = {}
    for name, pairs in paired.items():
        videos = [video for video in pairs.videos if video[0].name not in skipped]
        if not videos:
            raise InputError("the results have no video in common")
        tallies = tally_videos(videos, options, workers)
        scores = summarize(tallies, options, pairs.missing, pairs.unmatched)
        scored[name] = _Scored(scores, [tally.families for tally in tallies])
    return scored


def _estimate(
    scored: Mapping[str, _Scored],
    baseline: str,
    keys: Sequence[str],
    protocol: Protocol,
    resamples: int,
    seed: int,
) -> dict[str, dict[str, Estimate]]:
    """Each result's estimates, before the results are ranked."""
    base = scored[baseline]
    results = {
        name: {key: Estimate(one.scores.overall[key]) for key in keys if key in one.scores.overall}
        for name, one in scored.items()
    }
    for name, row in results.items():
        for key in row.keys() & results[baseline] if name != baseline else ():
            row[key].difference = row[key].value - results[baseline][key].value
    if len(base.videos) < 2:
        return results
    base_samples = significance.bootstrap(base.videos, protocol, resamples, seed)
    for name, row in results.items():
        samples, p_values, videos = base_samples, {}, scored[name].videos
        if name != baseline:
            samples = significance.bootstrap(videos, protocol, resamples, seed)
            p_values = significance.p_values(base.videos, videos, protocol, resamples, seed)
        for key, estimate in row.items():
            estimate.low, estimate.high = significance.interval(samples[key])
            if estimate.difference is not None:
                span = significance.interval(samples[key] - base_samples[key])
                estimate.difference_low, estimate.difference_high = span
                estimate.p = p_values[key]
    return results


def _differences(results: Mapping[str, dict[str, Estimate]], a: str) -> dict[str, Difference]:
    (b,) = set(results) - {a}
    return {
        key: Difference(
            results[a][key].value,
            one.value,
            one.difference,
            one.difference_low,
            one.difference_high,
            one.p,
        )
        for key, one in results[b].items()
        if one.difference is not None
    }


def _rank_columns(
    results: Mapping[str, dict[str, Estimate]], scored: Mapping[str, _Scored], protocol: Protocol
) -> None:
    """Fill in what depends on a whole column: which is best, and the adjusted p-values."""
    for name, row in results.items():
        for text in ("", "_T"):
            # With no match there is no overlap to measure, and MOTP's 0 could pass for the best.
            if not any(video["clear" + text].matches for video in scored[name].videos):  # type: ignore[attr-defined]
                row.pop("MOTP" + text, None)
    for key in {key for row in results.values() for key in row}:
        column = [row[key] for row in results.values() if key in row]
        shown = [round(one.value, 4) for one in column]
        best = min(shown) if lower_is_better(key, protocol.name) else max(shown)
        for one, value in zip(column, shown):
            one.best = len(results) > 1 and value == best
        tested = {index: one.p for index, one in enumerate(column) if one.p is not None}
        for index, adjusted in zip(tested, significance.holm(list(tested.values()))):
            column[index].p_holm = adjusted

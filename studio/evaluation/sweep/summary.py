"""This module sums up a finished sweep: each arm's figures and worst takes, and the rules."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from studio.evaluation.sweep.folder import SweepFolder
from studio.evaluation.sweep.margins import Margin, margins
from studio.evaluation.sweep.measures import Measured, Row
from studio.evaluation.sweep.plan import SweepPlan
from studio.evaluation.sweep.statistics import MEAN, Difference, Statistic, paired_difference
from studio.model.catalog import short_name
from studio.progress import Progress

if TYPE_CHECKING:
    from studio.core import Studio

LATE_ONSET_MS = 160
BIN_MS = 40
BINS = 25  # The last bin holds all that is later.
CEILINGS_DBFS = range(-70, -35, 5)
_HEALTHY_ERROR_SHARE = 0.2
_WORST = 3
_OPENING_IDS = 6


@dataclass(frozen=True)
class Metric:
    """A metric says which value to take from each row, and how to sum it up over an arm."""

    name: str
    unit: str  # It is "ms", "%" or empty.
    value: Callable[[Row], float | None]
    statistic: Statistic = MEAN
    size: Callable[[Row], int | None] = lambda _: 1


@dataclass(frozen=True)
class Figure:
    """A figure is one line of the report's table: a metric's value in every arm."""

    metric: Metric
    values: list[float | None]  # There is one for each arm.
    differences: list[Difference | None]  # Each is measured from the baseline.


@dataclass(frozen=True)
class ArmDetail:
    """This holds an arm's histogram of onsets, its opening ids and its worst takes."""

    label: str
    histogram: list[int]
    opening_ids: list[tuple[int, int]]  # These are the commonest ids, with their counts.
    same_as_baseline: int
    worst: list[tuple[Row, str]]  # Each comes with the reason for it.


@dataclass(frozen=True)
class Coverage:
    """Coverage says how well the ids under one level match silence, and not speech."""

    ceiling_dbfs: int
    ids: int
    share: float | None  # This share of the opening silence is covered.
    voiced_frames: int


@dataclass(frozen=True)
class Summary:
    """A summary holds everything that a sweep's report shows."""

    id: str  # Links find the sweep by it.
    plan: SweepPlan
    rows: list[Row]
    facts: dict[str, str]
    figures: list[Figure]
    arms: list[ArmDetail]
    coverage: list[Coverage]
    frames: tuple[int, int]  # Coverage is over this many opening and voiced frames.
    silence_ids: frozenset[int]
    margins: list[Margin]
    healthy: int


def summarise(studio: Studio, folder: SweepFolder, progress: Progress) -> Summary:
    """Compute the report's contents from a finished sweep's rows."""
    plan = folder.plan
    measured = folder.measured()
    first = folder.take(0)
    by_level = studio.probe_ids(plan.model, progress)
    progress("Writing the report", None)
    rows = [one.row for one in measured]
    count = len(plan.arms)
    by_arm = [measured[arm::count] for arm in range(count)]
    references = np.repeat([case.reference for case in plan.cases], plan.seeds)
    distinct = list({_sound_of(one): one for one in reversed(measured)}.values())
    unmasked = [one for one in distinct if not one.row.mask_frames] or distinct
    opening = Counter(id_ for one in unmasked for id_ in one.opening_ids)
    voiced = Counter(id_ for one in distinct for id_ in one.voiced_ids)
    healthy: list[Mapping[str, float]] = [one.margins for one in distinct if _is_healthy(one.row)]
    return Summary(
        folder.id,
        plan,
        rows,
        _facts(plan, rows, first.rules.fingerprint),
        [f for m in metrics(rows) if (f := _figure(m, by_arm, references))],
        [_detail(label, own, by_arm[0]) for label, own in zip(plan.labels, by_arm, strict=True)],
        coverage(by_level, opening, voiced),
        (opening.total(), voiced.total()),
        first.origin.silence_ids,
        margins(healthy, first.rules),
        len(healthy),
    )


def metrics(rows: Sequence[Row]) -> list[Metric]:
    """List the table's metrics, with one for each verdict that occurs in the rows."""
    median = Statistic(0.5)
    verdicts = dict.fromkeys(["clean", *sorted(r.verdict for r in rows)])

    def errors(name: str, unit: str) -> Metric:
        return Metric(
            name, "%", lambda r: r.errors if r.unit == unit else None, size=lambda r: r.units
        )

    def verdict(rule: str) -> Metric:
        return Metric(f"Verdict: {rule}", "%", lambda row: row.verdict == rule)

    return [
        Metric("Median onset", "ms", _onset, median),
        Metric("90th-percentile onset", "ms", _onset, Statistic(0.9)),
        Metric(f"Onset over {LATE_ONSET_MS} ms", "%", lambda row: _onset(row) > LATE_ONSET_MS),
        Metric("Median time to first audible sample", "ms", lambda r: r.first_audible_ms, median),
        errors("Word errors (WER)", "word"),
        errors("Character errors (CER)", "character"),
        Metric("First-word errors", "%", lambda row: row.first_word_error),
        Metric("Speaker similarity", "", lambda row: row.similarity),
        Metric("Attack clicks", "%", lambda row: row.attack_click),
        Metric("Runaways", "%", lambda row: row.runaway),
        Metric("Flagged as suspect", "%", lambda row: row.suspect),
        *map(verdict, verdicts),
    ]


def coverage(
    by_level: Mapping[int, frozenset[int]], opening: Counter[int], voiced: Counter[int]
) -> list[Coverage]:
    """Count the opening and voiced frames that each ceiling's silence ids would cover."""
    found = []
    for ceiling in CEILINGS_DBFS:
        ids = {id_ for level, own in by_level.items() if level <= ceiling for id_ in own}
        share = sum(opening[id_] for id_ in ids) / opening.total() if opening else None
        found.append(Coverage(ceiling, len(ids), share, sum(voiced[id_] for id_ in ids)))
    return found


def _onset(row: Row) -> float:
    """Return the onset in ms. A take with none counts as silent for its whole length."""
    return 1000 * row.seconds if row.onset_ms is None else row.onset_ms


def _sound_of(one: Measured) -> object:
    return one.row.trial, one.row.seconds, one.row.onset_ms, *one.opening_ids, *one.voiced_ids


def _error_share(row: Row) -> float:
    return (row.errors or 0) / (row.units or 1)


def _is_healthy(row: Row) -> bool:
    """Judge by the words if possible, since by the rules no threshold could look too tight."""
    said_its_text = (
        not row.suspect if row.errors is None else _error_share(row) <= _HEALTHY_ERROR_SHARE
    )
    return not row.runaway and said_its_text


def _figure(metric: Metric, by_arm: list[list[Measured]], references: np.ndarray) -> Figure | None:
    columns = [np.array([metric.value(one.row) for one in arm], float) for arm in by_arm]
    sizes = np.array([metric.size(one.row) or 1 for one in by_arm[0]])
    statistic = metric.statistic
    values = [
        statistic.of(column[known], sizes[known]) if (known := np.isfinite(column)).any() else None
        for column in columns
    ]
    if all(value is None for value in values):
        return None
    others = [paired_difference(statistic, c, columns[0], sizes, references) for c in columns[1:]]
    return Figure(metric, values, [None, *others])


def _detail(label: str, own: list[Measured], baseline: list[Measured]) -> ArmDetail:
    rows = [one.row for one in own]
    bins = [min(int(_onset(row) // BIN_MS), BINS - 1) for row in rows]
    faulty = sorted(rows, key=lambda r: (r.runaway or r.suspect, _error_share(r), r.attack_click))
    worst = {row: why for row in faulty[::-1][: _WORST - 1] if (why := _fault(row))}
    for row in sorted(rows, key=_onset, reverse=True)[:_WORST]:
        if len(worst) < _WORST:
            worst.setdefault(row, "Among the latest onsets")
    return ArmDetail(
        label,
        np.bincount(bins, minlength=BINS).tolist(),
        Counter(row.first_id for row in rows).most_common(_OPENING_IDS),
        sum(_sound_of(a) == _sound_of(b) for a, b in zip(own, baseline, strict=True)),
        list(worst.items()),
    )


def _fault(row: Row) -> str:
    faults = {
        "Runaway": row.runaway,
        "Suspect": row.suspect,
        f"{row.errors} of {row.units} {row.unit}s wrong": row.errors,
        "Attack click": row.attack_click,
    }
    return "; ".join(name for name, present in faults.items() if present)


def _facts(plan: SweepPlan, rows: list[Row], rules: str) -> dict[str, str]:
    own = f"{short_name(plan.model)}'s own encoder, which is not an independent judge"
    engines = dict.fromkeys(f"{row.device.upper()}, {row.precision}" for row in rows)
    grid = {"reference": len(plan.references), "prompt": len({case.text for case in plan.cases})}
    grid |= {"seed": plan.seeds, "arm": len(plan.arms)}
    return {
        "Model": f"{short_name(plan.model)} ({plan.revision[:18]})",
        "Ran on": "; ".join(engines),
        "Grid": ", ".join(f"{n:,} {name}{'' if n == 1 else 's'}" for name, n in grid.items()),
        "Words scored by": short_name(plan.asr) if plan.asr else "nothing",
        "Similarity by": short_name(plan.speaker_model) if plan.speaker_model else own,
        "Rules": rules,
    }

"""Figures of an arm, and paired differences with intervals that are clustered by reference."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

FEWEST_REFERENCES = 5
_RESAMPLES = 2_000
_VALUES_AT_ONCE = 2_000_000


@dataclass(frozen=True)
class Statistic:
    """A quantile of a value over the takes, or else its sum over the sum of their sizes."""

    quantile: float | None = None

    def of(self, values: np.ndarray, sizes: np.ndarray) -> float:
        if self.quantile is None:
            return float(values.sum() / sizes.sum())
        return float(np.quantile(values, self.quantile))

    def resampled(self, values: np.ndarray, sizes: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """`counts` is [resample, take]: how often each take was drawn."""
        if self.quantile is None:
            return counts @ values / (counts @ sizes)
        order = np.argsort(values)
        seen = counts[:, order].cumsum(axis=1)
        return values[order][(seen >= self.quantile * seen[:, -1:]).argmax(axis=1)]


MEAN = Statistic()


@dataclass(frozen=True)
class Difference:
    value: float
    references: int
    interval: tuple[float, float] | None  # at 95%; None if it cannot be estimated

    @property
    def is_clear(self) -> bool:
        return self.interval is not None and not self.interval[0] <= 0 <= self.interval[1]


def paired_difference(
    statistic: Statistic,
    arm: np.ndarray,
    baseline: np.ndarray,
    sizes: np.ndarray,
    references: np.ndarray,
) -> Difference | None:
    """Whole references are resampled, with both arms' takes, since their takes are not independent.

    The interval is Student's, on the bootstrap's standard error. The bootstrap's own percentiles
    cover the truth only about 85% of the time with five references.
    """
    from scipy import stats  # takes a second to import

    both = np.isfinite(arm) & np.isfinite(baseline)
    if not both.any():
        return None
    arm, baseline, sizes = arm[both], baseline[both], sizes[both]
    cluster = np.unique(references[both], return_inverse=True)[1]
    count, value = int(cluster.max()) + 1, statistic.of(arm, sizes) - statistic.of(baseline, sizes)
    if count < FEWEST_REFERENCES:
        return Difference(value, count, None)
    draws = np.random.default_rng(0).multinomial(count, [1 / count] * count, _RESAMPLES)
    differences = [
        statistic.resampled(arm, sizes, counts) - statistic.resampled(baseline, sizes, counts)
        for some in np.array_split(draws, math.ceil(_RESAMPLES * len(arm) / _VALUES_AT_ONCE))
        for counts in [some[:, cluster]]
    ]
    error = np.concatenate(differences).std() * math.sqrt(count / (count - 1))
    if error < 1e-12:  # every resample agrees, which shows nothing of how sure that is
        return Difference(value, count, None)
    reach = float(stats.t.ppf(0.975, count - 1) * error)
    return Difference(value, count, (value - reach, value + reach))

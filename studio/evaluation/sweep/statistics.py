"""This module computes an arm's figures, and paired differences with bootstrap intervals."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

FEWEST_REFERENCES = 5
_RESAMPLES = 2_000
_VALUES_AT_ONCE = 2_000_000


@dataclass(frozen=True)
class Statistic:
    """A statistic is a quantile of the takes' values, or else their sum over their sizes'."""

    quantile: float | None = None

    def of(self, values: np.ndarray, sizes: np.ndarray) -> float:
        """Compute it over the takes as they are, with no resampling."""
        if self.quantile is None:
            return float(values.sum() / sizes.sum())
        return float(np.quantile(values, self.quantile))

    def resampled(self, values: np.ndarray, sizes: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """Compute it for each resample. `counts[resample, take]` is how often a take is drawn."""
        if self.quantile is None:
            return counts @ values / (counts @ sizes)
        order = np.argsort(values)
        seen = counts[:, order].cumsum(axis=1)
        return values[order][(seen >= self.quantile * seen[:, -1:]).argmax(axis=1)]


MEAN = Statistic()


@dataclass(frozen=True)
class Difference:
    """A difference is an arm's figure less the baseline's, over the same trials."""

    value: float
    references: int
    interval: tuple[float, float] | None  # It is at 95%, or None if it cannot be estimated.

    @property
    def is_clear(self) -> bool:
        """Say whether there is an interval, and it excludes zero."""
        return self.interval is not None and not self.interval[0] <= 0 <= self.interval[1]


def paired_difference(
    statistic: Statistic,
    arm: np.ndarray,
    baseline: np.ndarray,
    sizes: np.ndarray,
    references: np.ndarray,
) -> Difference | None:
    """Compare an arm with the baseline, or return None if no trial has both values.

    Whole references are resampled, since one reference's takes are not independent. The interval
    is Student's, on the bootstrap's standard error. The bootstrap's own percentiles cover the
    truth only about 85% of the time with five references.
    """
    from scipy import stats  # This takes a second to import.

    both = np.isfinite(arm) & np.isfinite(baseline)
    if not both.any():
        return None
    arm = arm[both]
    baseline = baseline[both]
    sizes = sizes[both]
    cluster = np.unique(references[both], return_inverse=True)[1]
    count = int(cluster.max()) + 1
    value = statistic.of(arm, sizes) - statistic.of(baseline, sizes)
    if count < FEWEST_REFERENCES:
        return Difference(value, count, None)
    draws = np.random.default_rng(0).multinomial(count, [1 / count] * count, _RESAMPLES)
    differences = [
        statistic.resampled(arm, sizes, counts) - statistic.resampled(baseline, sizes, counts)
        for some in np.array_split(draws, math.ceil(_RESAMPLES * len(arm) / _VALUES_AT_ONCE))
        for counts in [some[:, cluster]]
    ]
    error = np.concatenate(differences).std() * math.sqrt(count / (count - 1))
    if error < 1e-12:  # Every resample agrees, which says nothing about the uncertainty.
        return Difference(value, count, None)
    reach = float(stats.t.ppf(0.975, count - 1) * error)
    return Difference(value, count, (value - reach, value + reach))

import numpy as np
import pytest

from studio.evaluation.sweep.statistics import MEAN, Statistic, paired_difference


def difference(arm, baseline, references, statistic=MEAN, sizes=None):
    arm, baseline = np.array(arm, float), np.array(baseline, float)
    sizes = np.ones(len(arm)) if sizes is None else np.array(sizes)
    return paired_difference(statistic, arm, baseline, sizes, np.array(references))


def test_a_mean_gets_the_interval_of_a_paired_t_test_on_the_references():
    # The references' differences have a mean of 3 and a standard error of 0.707; t is 2.776.
    found = difference(np.repeat([11, 12, 13, 14, 15], 20), [10] * 100, np.repeat(range(5), 20))
    assert (found.value, found.is_clear) == (3, True)
    assert found.interval == pytest.approx((1.04, 4.96), abs=0.07)


def test_an_error_rate_is_errors_over_words_and_only_whole_pairs_count():
    found = difference([1, 1, np.nan], [0, 0, 5], [0, 1, 2], sizes=[2, 18, 5])
    assert (found.value, found.references) == (0.1, 2)


def test_too_few_references_or_no_spread_give_no_interval():
    noise = np.random.default_rng(0).normal(size=400)
    assert difference(noise + 9, noise * 0, np.repeat(range(4), 100)).interval is None
    assert difference(noise, noise, np.repeat(range(20), 20)).interval is None


def test_a_resampled_quantile_is_that_of_the_takes_drawn():
    values, counts = np.array([30.0, 10, 20, 40]), np.array([[1, 0, 0, 4], [2, 3, 0, 0]])
    assert Statistic(0.5).resampled(values, values, counts).tolist() == [40, 10]


@pytest.mark.parametrize("references", [5, 15])
@pytest.mark.parametrize("kind", ["mean", "share", "median"])
def test_the_intervals_cover_a_known_difference(references, kind):
    """Each reference has an effect of its own, which an interval over takes would overlook."""
    random, which, covered = np.random.default_rng(1), np.repeat(range(references), 12), []
    for _ in range(200):
        baseline = random.normal(size=references)[which] + random.normal(size=len(which))
        effect = random.normal(size=references)[which] + random.normal(0, 0.5, len(which))
        arm, truth = baseline + effect + 1, 1
        if kind == "share":  # both are centred on zero
            arm, baseline, truth = arm > 1, baseline > 0, 0
        statistic = Statistic(0.5) if kind == "median" else MEAN
        low, high = difference(arm, baseline, which, statistic).interval
        covered.append(low <= truth <= high)
    assert 0.91 <= np.mean(covered) <= 0.99

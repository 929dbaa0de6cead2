import csv
from math import comb

import pytest
from scipy.stats import binom

from studio.evaluation.blind import ENOUGH_TRIALS, FEWEST_TRIALS, result_of, votes_as_csv
from studio.library.blind_test import BlindTest, Setup, Trial


def voted(kind, wins, losses, ties=0, text="Hi."):
    """The first arm, and X, are on either side by turns."""
    trials = []
    for n, outcome in enumerate("w" * wins + "l" * losses + "t" * ties):
        side, other = "AB" if n % 2 else "BA"
        vote = {"w": side, "l": other, "t": "neither"}[outcome]
        first, x = (other, side) if kind == "abx" else (side, None)
        trials.append(Trial(n + 1, text, "7", 1, 2, first, x, vote))
    return BlindTest(1, Setup(kind, "old", "new"), tuple(trials), 0, ended=True)


def test_p_values_and_intervals_are_the_exact_ones():
    tail = sum(comb(16, k) for k in range(12, 17)) / 2**16
    abx, preference = result_of(voted("abx", 12, 4)), result_of(voted("preference", 4, 12, ties=3))
    assert (abx.p_value, preference.p_value) == pytest.approx((tail, 2 * tail))
    assert (preference.successes, preference.failures, preference.ties) == (4, 12, 3)
    low, high = abx.interval
    assert (binom.sf(11, 16, low), binom.cdf(12, 16, high)) == pytest.approx((0.025, 0.025))


@pytest.mark.parametrize(
    ("test", "words"),
    [
        (voted("abx", 4, 0), "Too few trials"),
        (voted("preference", 5, 0, ties=20), "Too few trials"),
        (voted("abx", 5, 0), "You can tell"),
        (voted("abx", 0, 10), "too few trials to rule one out"),
        (voted("preference", 6, 0), "You prefer old."),
        (voted("preference", 1, 11), "You prefer new."),
        (voted("preference", 20, 20), "No difference was shown."),
    ],
)
def test_the_conclusion(test, words):
    assert words in result_of(test).conclusion


@pytest.mark.parametrize("kind", ["abx", "preference"])
def test_the_stated_numbers_of_trials_are_the_true_ones(kind):
    def power(n):
        passing = next(
            (k for k in range(n // 2, n + 1) if result_of(voted(kind, k, n - k)).p_value <= 0.05),
            n + 1,
        )
        return binom.sf(passing - 1, n, 0.75)

    assert power(FEWEST_TRIALS[kind] - 1) == 0 < power(FEWEST_TRIALS[kind])
    enough = ENOUGH_TRIALS[kind]
    assert power(enough - 1) < 0.8 <= min(map(power, range(enough, enough + 6)))


@pytest.mark.parametrize("text", ["=1+1", " @SUM(A1)", '-Ja, "nein"\n你好'])
def test_the_csv_names_the_arms_and_keeps_text_as_text(text):
    content = votes_as_csv(voted("preference", 2, 1, 1, text)).decode("utf-8-sig")
    rows = list(csv.DictReader(content.splitlines(keepends=True)))
    assert [row["preferred_arm"] for row in rows] == ["old", "old", "new", ""]
    assert [row["arm_a"] for row in rows] == ["new", "old"] * 2
    assert {row["text"] for row in rows} == {f"'{text}"}

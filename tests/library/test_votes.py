from dataclasses import replace
from random import Random

import pytest
from scipy.stats import chisquare

from studio import StudioError
from studio.evaluation.blind import result_of, votes_as_csv
from studio.library.blind_test import Setup

ABX = Setup("abx", "first", "second")


@pytest.fixture
def pair(speak):
    return speak(seed=1), speak(seed=2)


def test_identical_pairs_are_no_trials_and_takes_stay_hidden_until_the_end(library, pair):
    test = library.votes.start(ABX, [pair, (pair[0], pair[0]), pair])
    assert (len(test.trials), test.identical_pairs) == (2, 1)
    assert (library.takes.find()[1], library.takes.sealed_count()) == (0, 6)
    for withheld in (
        lambda: result_of(test),
        lambda: votes_as_csv(test),
        lambda: library.takes.open(test.due.take_a),
    ):
        with pytest.raises(StudioError):
            withheld()
    for vote in "AB":  # the second comes too late for trial 1
        test = library.votes.vote(test.id, 1, vote)
    with pytest.raises(StudioError, match="one of A, B"):
        library.votes.vote(test.id, 2, "neither")
    test = library.votes.vote(test.id, 2, "B")
    assert [trial.vote for trial in test.voted] == ["A", "B"]
    assert library.takes.find()[1] == 6
    library.takes.delete(*range(1, 7))
    assert library.votes.get(test.id) == test


def test_a_test_of_only_identical_pairs_ends_at_once(library, pair):
    test = library.votes.start(ABX, [(pair[0], pair[0])])
    assert "Every pair came out identical" in result_of(test).conclusion
    with pytest.raises(StudioError, match="identical"):
        library.votes.start_on_saved(ABX, (1, 2), 5)


def test_saved_takes_of_different_texts_are_said_not_to_be_blind(library, pair):
    other = replace(pair[1].origin, request=replace(pair[1].request, text="Other words."))
    ids = library.takes.add(pair[0], replace(pair[1], origin=other), pair[1])
    test = library.votes.start_on_saved(ABX, (ids[0], ids[1]), 6)
    assert "not blind" in test.setup.title
    for trial in test.trials:
        heard = [library.takes.open(take).request for take in (trial.take_a, trial.take_b)]
        assert trial.text == f"{heard[0].text} | {heard[1].text}"
        assert trial.seed == f"{heard[0].seed} | {heard[1].seed}"
        test = library.votes.vote(test.id, trial.number, trial.x_is)
    assert result_of(test).conclusion.startswith("This test was not blind")
    assert votes_as_csv(test).endswith(b",1,0\r\n")
    assert "not blind" not in library.votes.start_on_saved(ABX, (ids[0], ids[2]), 1).setup.title


def test_sides_and_x_are_dealt_at_random_and_recorded_rightly(library, pair):
    library.votes._random = Random(0)
    first, second = library.takes.add(*pair)
    test = library.votes.start_on_saved(ABX, (first, second), 200)
    deals = [trial.first_arm_is + trial.x_is for trial in test.trials]
    assert chisquare([deals.count(deal) for deal in ("AA", "AB", "BA", "BB")]).pvalue > 0.01
    assert all((t.take_a == first) == (t.first_arm_is == "A") for t in test.trials)
    with pytest.raises(StudioError, match="end that first"):
        library.takes.delete(second)

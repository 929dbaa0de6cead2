import pytest

from studio.text.description import ATTRIBUTES


@pytest.mark.parametrize(
    ("before", "attribute", "choice", "after"),
    [
        ("A woman, very human.", "gender", "man", "A man, very human."),
        ("Man with a LOW voice", "gender", "woman", "Woman with a LOW voice"),
        ("A German baritone", "gender", "man", "A German baritone. A man."),
        ("", "pace", "fast", "Speaking quickly."),
    ],
)
def test_a_chip_changes_its_own_words_and_no_others(before, attribute, choice, after):
    assert ATTRIBUTES[attribute].set_in(before, choice) == after
    assert ATTRIBUTES[attribute].chosen_in(after) == choice

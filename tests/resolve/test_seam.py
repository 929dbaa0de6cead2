import pytest

from studio import StudioError
from studio.postprocess.words import Word
from studio.resolve.parents import check_words
from studio.resolve.seam import frames_before
from studio.take import Frame

WORDS = (
    Word("One", 100, 390),
    Word("two,", 390, 800),
    Word("three", 1120, 1400),
    Word("three", 1400, 1700, "repeated"),
    Word("four", 1700, 1700, "missing"),
    Word("five.", 3000, 3190),
)


def frames(quietest):
    return [Frame((0,), False, -60 if number == quietest else -20) for number in range(1, 41)]


@pytest.mark.parametrize(
    ("from_word", "quietest", "kept"),
    [
        (1, 1, 0),
        (2, 2, 4),  # these words run together, so the boundary comes a little late
        (3, 12, 12),
        (3, 9, 10),  # never inside the word before, however quiet
        (3, 15, 10),  # nor inside the word itself
        (4, 20, 16),  # the repeat goes
        (5, 20, 16),  # and a missing word is spoken after all
        (6, 1, 40),  # the text has grown
    ],
)
def test_the_seam_is_the_quietest_frame_between_two_words(from_word, quietest, kept):
    assert frames_before(WORDS, from_word, frames(quietest)) == kept


def test_dead_air_before_a_word_is_not_kept():
    assert frames_before((WORDS[0], WORDS[-1]), 2, frames(30)) == 5


def test_a_new_text_is_compared_in_scripts_without_spaces_too():
    check_words("今天很好。", "今天，不好。", 3)
    with pytest.raises(StudioError, match="Word 3 of the take is “很”"):
        check_words("今天很好。", "今天不好。", 4)

"""The parts of the word check that need no model."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from studio.audio.pieces import pieces
from studio.hearing.alignment import align
from studio.hearing.matching import matches
from studio.hearing.spelling import Speller, is_interjection, is_laughter
from studio.text.words import split_words
from tests.speech import MAN


def attending(steps, *stretches):
    attention = np.zeros((len(stretches), steps))
    for row, (start, stop) in zip(attention, stretches, strict=True):
        row[start:stop] = 1 / (stop - start)
    return attention


def extents(shares):
    return [(int(steps[0]), int(steps[-1]) + 1) if len(steps) else None for steps in shares]


def test_speech_that_no_word_attends_to_is_left_over_and_no_word_starts_in_a_pause():
    voiced = np.r_[10:30, 45:100, 120:140]
    shares = align(attending(150, (0, 30), (100, 140)), [range(1), range(1, 2)], voiced)
    assert extents(shares) == [None, (10, 30), (45, 100), (120, 140), None]


def test_a_last_word_keeps_its_drawn_out_end_but_not_what_its_full_stop_attends_to():
    voiced = np.r_[0:50, 57:120]
    shares = align(attending(120, (0, 15), (15, 70)), [range(1)], voiced)
    assert extents(shares) == [None, (0, 50), (57, 120)]


def test_two_characters_in_one_token_share_its_time():
    shares = align(
        attending(40, (0, 10), (10, 40)), [range(1), range(1, 2), range(1, 2)], np.r_[:40]
    )
    assert [len(steps) for steps in shares[1::2]] == pytest.approx([10, 15, 15], abs=1)


@settings(derandomize=True, max_examples=50)
@given(st.integers(0, 10**6), st.integers(1, 8))
def test_every_voiced_step_is_given_out_once_and_in_order(seed, count):
    random = np.random.default_rng(seed)
    voiced = np.flatnonzero(np.repeat([1, *(random.random(39) < 0.7)], 5))
    attention = random.dirichlet(np.full(200, 0.02), 2 * count)
    shares = align(attention, [range(2 * n, 2 * n + 1) for n in range(count)], voiced)
    assert len(shares) == 2 * count + 1
    np.testing.assert_array_equal(np.concatenate(shares), voiced)


@pytest.mark.parametrize(
    ("asked", "heard", "places"),
    [
        ("we went home", "we went home we went home", [0, 1, 2]),
        ("so we went home", "so we went we went home", [0, 1, 2, 5]),
        ("we went home", "we went home and then home", [0, 1, 2]),
        ("read the letter", "open the door read the letter", [3, 4, 5]),
        ("alpha bravo a charlie delta", "alpha xray a yankee delta", [0, 4]),
        ("going round " * 3, "going round going wrong going round", [0, 1, 2, 4, 5]),
        ("anything", "", []),
    ],
)
def test_matches_stay_together_and_take_the_first_copy(asked, heard, places):
    words = asked.split()
    pairs = matches(words, heard.split(), [80 * len(word) for word in words])
    assert [place for _, place in pairs] == places


@pytest.mark.parametrize(
    ("language", "one", "other"),
    [
        ("fr", "Systeme", "système,"),
        ("zh", "陽光", "阳光"),
        ("ja", "アンナ", "あんな"),
        ("en", "twenty-five dollars", "$25"),
        ("de", "drei", "3"),
    ],
)
def test_two_spellings_of_the_same_speech_have_one_key(language, one, other):
    speller = Speller(language)
    assert speller.key(split_words(one)) == speller.key(split_words(other))
    assert speller.key([one]) != speller.key([one[1:]])


def test_laughs_and_sighs_are_told_from_words():
    assert all(map(is_laughter, [["Ha", "ha", "ha!"], ["Jajaja"], ["哈", "哈"], ["Ха-ха"]]))
    assert all(map(is_interjection, [["Hmm."], ["Ah,"], ["Uh-huh"], ["嗯"]]))
    for word in ("He", "ham", "Okay.", "home", "好", "ja"):
        assert not is_laughter([word])
        assert not is_interjection([word])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('"Well — it\'s $5," he said.', ['"Well —', "it's", '$5,"', "he", "said."]),
        ("你好，AI世界。", ["你", "好，", "AI", "世", "界。"]),
        ("私の名前はアンナです。", ["私の", "名前は", "アンナです。"]),
        ("¿Qué tal?", ["¿Qué", "tal?"]),
        ("... !", []),
    ],
)
def test_a_text_is_split_into_words_with_their_punctuation(text, words):
    assert split_words(text) == words


def test_a_long_recording_is_cut_in_its_pauses():
    turn = np.pad(MAN, (0, 12_000))
    audio = np.tile(turn, 20)
    cut = list(pieces(audio, 30))
    assert [piece.start for piece in cut] == [0, *(piece.stop for piece in cut[:-1])]
    assert cut[-1].stop == len(audio)
    assert max(piece.stop - piece.start for piece in cut) <= 30 * 24_000
    assert all(np.abs(audio[p.start - 1200 : p.start + 1200]).max() < 0.01 for p in cut[1:])

import pytest

from studio.text.description import ATTRIBUTES


@pytest.mark.parametrize(
    ("before", "attribute", "choice", "after"),
    [
        ("A woman, very human.", "gender", "man", "A man, very human."),
        ("Man with a LOW voice", "gender", "woman", "Woman with a LOW voice"),
        ("A German baritone", "gender", "man", "A German baritone. A man."),
        ("", "pace", "fast", "Speaking quickly."),
        (
            "A female narrator with a deep voice.",
            "gender",
            "man",
            "A male narrator with a deep voice.",
        ),
        ("A lady. She takes her time.", "gender", "man", "A gentleman. He takes his time."),
        ("A female narrator.", "gender", "woman", "A female narrator."),
        ("A female narrator. A man.", "gender", "man", "A male narrator. A man."),
        ("A man with a deep, warm voice", "pitch", "high", "A man with a high, warm voice"),
        ("High-pitched, with high energy", "pitch", "low", "Low-pitched, with high energy"),
        (
            "High energy in a soft voice.",
            "pitch",
            "low",
            "High energy in a soft voice. A low voice.",
        ),
        ("A fast talker", "pace", "slow", "A slow talker"),
        ("Not too fast.", "pace", "slow", "Not too fast. Speaking slowly."),
        ("An elderly man", "age", "young", "A youthful man"),
        ("A youthful man", "age", "senior", "An elderly man"),
        ("A 20-year-old", "age", "young", "A 20-year-old. Sounds young."),
    ],
)
def test_a_chip_changes_its_own_words_and_no_others(before, attribute, choice, after):
    assert ATTRIBUTES[attribute].set_in(before, choice) == after
    assert ATTRIBUTES[attribute].chosen_in(after) == {choice}


def test_a_voice_can_have_several_tones_and_none_is_said_twice():
    tone = ATTRIBUTES["tone"]
    assert tone.set_in("Warm and calm", "calm") == "Warm and calm"
    assert tone.set_in("Warm and calm", "serious") == "Serious and calm"
    assert tone.chosen_in("Warm and calm") == {"warm", "calm"}

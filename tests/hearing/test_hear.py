"""Real Whisper hears the bundled clips, with faults planted in the audio or in the text."""

from itertools import groupby, pairwise

import numpy as np
import pytest

from benchmarks.noises import with_noise
from benchmarks.words import outcomes, planted, read_cases, verdict_on
from studio import Studio
from studio.audio.levels import sounding_samples
from studio.errors import DownloadError
from studio.resolve.examples import EXAMPLE_VOICES
from studio.text.words import split_words
from tests.conftest import needs, reference_material
from tests.speech import MAN, WOMAN, noise

HERS, HIS = (voice.transcript for voice in EXAMPLE_VOICES)
slow = pytest.mark.slow


@pytest.fixture(scope="module")
def hear():
    studio = Studio()

    def heard(clip, text, language="en"):
        try:
            (words,) = studio.hear([clip], [text], language)
        except DownloadError as error:
            needs(False, f"Whisper: {error}")
        if text:
            assert [word.text for word in words if word.is_asked_for] == split_words(text)
        times = [time for word in words for time in (word.start_ms, word.end_ms)]
        assert all(a <= b for a, b in pairwise([0, *times, len(clip) / 24]))
        return words

    return heard


@pytest.fixture(scope="module")
def starts(hear):
    """The sample at which each of his words starts."""
    return {word.text: word.start_ms * 24 for word in hear(MAN, HIS)}


def faults(words):
    runs = ((status, list(run)) for status, run in groupby(words, lambda word: word.status))
    return [(status, " ".join(w.text for w in run)) for status, run in runs if status != "spoken"]


def statuses(words):
    return [status for status, _ in groupby(word.status for word in words)]


def test_words_start_after_a_pause_and_end_with_their_sound(hear):
    clip = np.concatenate([noise(1), MAN, noise(1.5), WOMAN, noise(1)])
    words = hear(clip, f"{HIS} {HERS}", None)
    assert faults(words) == []
    his, hers = sounding_samples(MAN), sounding_samples(WOMAN)
    her_start = 60_000 + len(MAN)
    first = len(HIS.split())
    assert words[0].start_ms == pytest.approx((24_000 + his[0]) / 24, abs=80)
    assert words[first].start_ms == pytest.approx((her_start + hers[0]) / 24, abs=80)
    assert words[-1].end_ms == pytest.approx((her_start + hers[1]) / 24, abs=100)


def test_speech_after_the_last_word_is_extra_and_takes_none_of_that_word(hear):
    words = hear(np.concatenate([MAN, WOMAN[:40_000]]), HIS)
    assert statuses(words) == ["spoken", "extra"]
    assert words[len(HIS.split()) - 1].end_ms == pytest.approx(
        sounding_samples(MAN)[1] / 24, abs=100
    )


@slow
def test_an_echo_before_the_first_word_is_extra(hear):
    words = hear(np.concatenate([WOMAN[-36_000:], MAN]), HIS)
    assert statuses(words) == ["extra", "spoken"]
    assert words[-len(HIS.split())].start_ms >= 1400


def test_skipped_words_are_missing(hear, starts):
    clip = np.concatenate([MAN[: starts["on"]], MAN[starts["next"] :]])
    assert faults(hear(clip, HIS)) == [("missing", "on the table,")]


def test_words_that_whisper_could_guess_are_missing_from_a_clip_cut_short(hear, starts):
    assert faults(hear(MAN[: starts["your"]], HIS)) == [("missing", "your brother.")]


@slow
def test_the_later_copy_of_a_phrase_is_the_repeat(hear, starts):
    words = hear(np.concatenate([MAN, MAN[starts["next"] :]]), HIS)
    assert statuses(words) == ["spoken", "repeated"]
    assert words[len(HIS.split())].start_ms == pytest.approx(len(MAN) / 24, abs=100)


def test_another_word_is_wrong_and_another_spelling_is_not(hear):
    text = "Eye left the quays on the floor, next to the lett-er from your brother."
    assert faults(hear(MAN, text)) == [("wrong", "floor,")]


@pytest.mark.parametrize("clip", [noise(2), np.zeros(24_000, np.float32), MAN[:0], MAN[:10]])
def test_a_clip_with_no_speech_lacks_every_word(hear, clip):
    assert faults(hear(clip, "Thank you.", None)) == [("missing", "Thank you.")]


@slow
def test_noise_and_a_breath_are_no_fault(hear):
    breath = noise(0.5, 0.02) * np.hanning(12_000).astype(np.float32)
    clip = np.concatenate([breath, MAN, noise(0.2), breath, noise(2)])
    assert faults(hear(with_noise(clip, "white", -50), HIS)) == []


@slow
def test_with_no_text_the_words_are_the_transcripts(hear):
    words = hear(MAN, "")
    assert statuses(words) == ["spoken"]
    assert [word.text.strip(",.") for word in words] == [w.strip(",.") for w in HIS.split()]


@slow
def test_a_special_token_is_text_and_a_text_may_outgrow_the_context(hear):
    words = hear(MAN, f"{HIS} <|endoftext|> " + "And so on, and so forth. " * 100)
    assert statuses(words) == ["spoken", "missing"]
    assert sum(word.status == "spoken" for word in words) == len(HIS.split())


@slow
def test_faults_are_found_past_thirty_seconds(hear, starts):
    pause = noise(0.4)
    short = MAN[: starts["from"]]
    turns = [MAN, WOMAN] * 5 + [short, WOMAN] + [MAN, WOMAN] * 3
    words = hear(np.concatenate([np.r_[turn, pause] for turn in turns]), f"{HIS} {HERS} " * 9)
    assert faults(words) == [("missing", "from your brother.")]
    cut_at = sum(len(turn) + len(pause) for turn in turns[:10]) + len(short)
    lacking = next(word for word in words if word.status == "missing")
    assert lacking.start_ms == pytest.approx(cut_at / 24, abs=200)


@slow
def test_faults_in_real_renders_are_caught_and_the_good_ones_pass():
    chosen = ("ko_sohee_short.wav", "zh_vivian_joy_steered.wav")
    good = [case for case in read_cases(reference_material("renders")) if case.name in chosen]
    studio = Studio(whisper="openai/whisper-small")  # the default; base misses one of these
    flagged = [outcomes(case, verdict_on(studio, case))["flagged"] for case in planted(good)]
    assert flagged == [False, *[True] * 5] * 2

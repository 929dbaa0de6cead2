"""A reference's transcript, as real Whisper makes and checks it."""

import csv
import shutil
import subprocess
from itertools import permutations

import numpy as np
import pytest

from benchmarks.noises import with_noise
from benchmarks.scoring import SENTENCES
from studio import Clone
from studio.audio.files import read_audio
from studio.errors import TranscriptError
from studio.resolve.transcripts import TOLERATED_MS, check_transcript
from studio.text.chinese import in_script_of
from studio.text.mismatch import mismatch
from tests.conftest import needs, reference_material
from tests.speech import MAN

RENDERS = ["de_ryan", "en_sohee_short", "fr_ryan", "it_ryan_surprise_steered", "ja_ono_anna"]
RENDERS += ["ko_sohee_short", "pt_ryan_slow", "ru_ryan_anger_steered", "zh_vivian"]


def test_no_everyday_sentence_passes_for_another():
    passing = [pair for pair in permutations(SENTENCES, 2) if not mismatch(*pair, TOLERATED_MS)]
    assert (len(SENTENCES), passing) == (50, [])
    pizza = "We ordered pizza and watched movies in the evening."
    assert mismatch(pizza, "He turned sharply and faced Gregson across the table.", TOLERATED_MS)


@pytest.mark.slow
def test_a_true_transcript_passes_in_nine_languages_and_its_words_reversed_do_not(mini):
    manifest = reference_material("renders", "manifest.tsv")
    rows = csv.DictReader(manifest.read_text("utf-8").splitlines(), delimiter="\t")
    texts = {row["file"].removesuffix(".wav"): row["text"] for row in rows}
    heard = mini.transcribe([read_audio(manifest.with_name(f"{n}.wav"), 60) for n in RENDERS])
    for name, words in zip(RENDERS, heard, strict=True):
        assert mismatch(texts[name], words, TOLERATED_MS) is None, words
        assert mismatch(texts[name][::-1], words, TOLERATED_MS)
    assert heard[-1].startswith("清晨的阳光")  # Simplified, as its text is
    assert "東京" in heard[4]  # Japanese keeps its own characters


@pytest.mark.slow
def test_and_in_spanish(mini, tmp_path):
    needs(shutil.which("espeak-ng"), "espeak-ng")
    text = "Buenos días, esta mañana fuimos al mercado a comprar pan y naranjas."
    subprocess.run(["espeak-ng", "-v", "es", "-s", "150", "-w", tmp_path / "a.wav", text])
    other = "Mi hermana trabaja todas las noches en un hospital de la ciudad vieja."
    assert check_transcript(Clone(tmp_path / "a.wav", text), mini.transcribe) == []
    with pytest.raises(TranscriptError):
        check_transcript(Clone(tmp_path / "a.wav", other), mini.transcribe)


def test_silence_and_noise_get_no_transcript(mini):
    silence = np.zeros(72_000, np.float32)
    *nothing, words = mini.transcribe([silence, with_noise(silence, "white", -20), MAN])
    assert (nothing, words.startswith("I left the keys")) == (["", ""], True)


@pytest.mark.parametrize(
    ("heard", "text", "written"),
    [
        ("甚至出現交易幾乎停滯的情況", "", "甚至出现交易几乎停滞的情况"),
        ("甚至出現交易幾乎停滯的情況", "甚至出现交易几乎停滞的情况", "甚至出现交易几乎停滞的情况"),
        ("甚至出现交易几乎停滞的情况", "甚至出現交易幾乎停滯的情況", "甚至出現交易幾乎停滯的情況"),
        ("東京の桜", "", "東京の桜"),
    ],
)
def test_chinese_is_simplified_unless_the_text_is_traditional(heard, text, written):
    assert in_script_of(heard, text) == written
    assert mismatch(text or written, heard, 0) is None


def test_a_number_in_words_passes_for_whispers_digits():
    assert mismatch("В две тысячи двадцать четвёртом году.", "В 2024 году.", TOLERATED_MS) is None

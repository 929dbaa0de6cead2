"""Parity at the released sizes: on random weights with --full-size, on real ones when cached."""

import numpy as np
import pytest

from benchmarks.random_checkpoints import write_full_size
from benchmarks.scoring import SENTENCES, transcribe, word_error_rate
from studio import Clone, Design, Preset, Request, Studio
from studio.model.catalog import fetch_model, is_cached
from studio.resolve.examples import EXAMPLE_VOICES
from tests.conftest import reference_material
from tests.parity.cases import CASES
from tests.parity.comparing import assert_same_take, run_official

CASES_BY_MODEL = {
    "0.6B-Base": ["x-vector-whole", "in-context-fed"],
    "1.7B-Base": ["in-context-20s-whole"],
    "0.6B-CustomVoice": ["preset-no-style-whole"],
    "1.7B-CustomVoice": ["preset-whole", "dialect-fed"],
    "1.7B-VoiceDesign": ["design-whole"],
}
WOMAN = EXAMPLE_VOICES[0]


def folder_for(model, root):
    return root / CASES[CASES_BY_MODEL[model][0]].kind


def assert_parity(model, root):
    run_official(root, root / "official.npz", 1, CASES_BY_MODEL[model])
    results, studio = np.load(root / "official.npz"), Studio()
    for name in CASES_BY_MODEL[model]:
        assert_same_take(name, results, 1, studio, root, root)


def require_cached(model):
    if not is_cached(model):
        pytest.skip(f"needs the released {model} in the Hugging Face cache")


@pytest.mark.parametrize("model", ["0.6B-Base", "1.7B-Base"])
def test_parity_on_random_weights(model, request, tmp_path):
    if not request.config.getoption("--full-size"):
        pytest.skip("needs --full-size, 12 GB of memory and some minutes")
    released, tokenizer = reference_material("checkpoints", model), reference_material("tokenizer")
    write_full_size(folder_for(model, tmp_path), released, tokenizer)
    assert_parity(model, tmp_path)


@pytest.mark.parametrize("model", CASES_BY_MODEL)
def test_parity_on_released_weights(model, tmp_path):
    require_cached(model)
    files, folder = fetch_model(model), folder_for(model, tmp_path)
    folder.mkdir()
    for file in files.folder.glob("*.*"):
        (folder / file.name).symlink_to(file)
    (folder / "speech_tokenizer").symlink_to(files.codec_folder)
    if not (folder / "tokenizer_config.json").exists():
        pytest.skip(f"qwen-tts needs the whole repository: hf download Qwen/Qwen3-TTS-12Hz-{model}")
    assert_parity(model, tmp_path)


@pytest.mark.parametrize(
    ("model", "voice"),
    [
        ("0.6B-Base", Clone(WOMAN.clip)),
        ("1.7B-Base", Clone(WOMAN.clip, WOMAN.transcript)),
        ("0.6B-CustomVoice", Preset("Ryan")),
        ("1.7B-CustomVoice", Preset("Serena", "Speak calmly.")),
        ("1.7B-VoiceDesign", Design("A calm woman with a low voice.")),
    ],
)
def test_released_weights_speak(model, voice):
    require_cached(model)
    texts = SENTENCES[:4]
    takes = Studio(model).speak_all([Request(text, voice, "English", seed=0) for text in texts])
    assert word_error_rate(texts, transcribe([take.heard() for take in takes])) <= 0.1
    assert not any(take.verdict.suspect for take in takes)
    assert 1995 in takes[0].origin.silence_ids  # the id that opens silent takes

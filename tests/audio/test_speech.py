"""References as people record them: with noise, with no speech, and with a second speaker."""

import json
from importlib.metadata import distribution

import numpy as np
import pytest
import soundfile
import soxr
import torch

from benchmarks.noises import NOISES, with_noise
from studio import Clone, Library, StudioError
from studio.audio.files import read_audio
from studio.audio.levels import sounding_samples
from studio.audio.reference import load_reference
from studio.audio.vad import speech_probabilities
from tests.conftest import reference_material
from tests.speech import MAN, WOMAN, noise

HUMANS = ["libritts_8455", "arctic_a0009", "ljspeech_LJ007-0048"]


def clip_named(name):
    examples = {"man": MAN, "woman": WOMAN}
    if name in examples:
        return examples[name]
    return read_audio(reference_material("references", f"{name}.wav"), 60)


@pytest.fixture
def prepare(tmp_path):
    def run(audio, **options):
        soundfile.write(tmp_path / "clip.wav", audio, 24_000, "FLOAT")
        return load_reference(Clone(tmp_path / "clip.wav", **options))

    return run


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
def test_the_voice_activity_model_gives_what_its_makers_build_gives():
    audio = with_noise(np.tile(np.pad(MAN, 24_000), 3), "fan")
    file = distribution("silero-vad").locate_file("silero_vad/data/silero_vad.jit")
    heard = torch.from_numpy(soxr.resample(audio, 24_000, 16_000))[None]
    theirs = torch.jit.load(file).audio_forward(heard, 16_000)[0].detach().numpy()
    assert theirs.min() < 0.1 < 0.9 < theirs.max()
    np.testing.assert_allclose(speech_probabilities(audio)[: len(theirs)], theirs, atol=1e-4)


@pytest.mark.parametrize("name", ["man", "woman", *HUMANS])
def test_a_clean_clip_is_cut_at_its_first_and_last_sound_with_no_warning(prepare, name):
    """Stored readings are keyed by these very samples."""
    audio = clip_named(name)
    reference, (start, end) = prepare(audio), sounding_samples(audio)
    assert (reference.sound, reference.warnings) == ((start if start >= 960 else 0, end), ())
    kept = audio[reference.sound[0] : end - 120]
    np.testing.assert_array_equal(reference.audio[: len(kept)], kept)


@pytest.mark.parametrize("kind", NOISES)
@pytest.mark.parametrize("name", ["man", "woman", *HUMANS])
def test_a_noisy_clip_is_cut_as_the_clean_one_is_with_a_warning(prepare, name, kind):
    audio = np.pad(clip_named(name), 24_000)
    clean, noisy = prepare(audio), prepare(with_noise(audio, kind))
    assert clean.trimmed_start_ms >= 1_000
    assert noisy.trimmed_start_ms == pytest.approx(clean.trimmed_start_ms, abs=100)
    assert noisy.closing_pause_ms == pytest.approx(clean.closing_pause_ms, abs=100)
    assert ["noise" in warning for warning in noisy.warnings] == [True]
    assert abs(noisy.audio.mean()) < 0.002


def test_a_knock_well_before_the_speech_is_dropped(prepare):
    knock = noise(0.05, 0.3) * np.linspace(1, 0, 1_200, dtype=np.float32)
    audio = np.concatenate([noise(0.3), knock, noise(1), MAN])
    assert prepare(audio).trimmed_start_ms == pytest.approx(1_350 + 300, abs=100)


@pytest.mark.parametrize("dbfs", [-40, -15])
@pytest.mark.parametrize("kind", NOISES)
def test_noise_hum_or_dc_alone_is_refused(prepare, tmp_path, kind, dbfs):
    audio = with_noise(np.zeros(5 * 24_000, np.float32), kind, dbfs)
    for raw in (False, True):
        with pytest.raises(StudioError, match=r"clip\.wav has no speech"):
            prepare(audio, raw=raw)
    with pytest.raises(StudioError, match="has no speech"):
        Library(tmp_path / "library").voices.add("Fan", tmp_path / "clip.wav")


@pytest.mark.parametrize(
    ("audio", "words"),
    [
        ((MAN * 20).clip(-1, 1), "is clipped"),
        ((MAN * 20).clip(-1, 1) / 5, "is clipped"),
        (MAN[:40_000], "too little speech"),
        (np.concatenate([MAN, WOMAN]), "a second speaker, from 4.6 s"),
    ],
    ids=["clipped", "clipped and turned down", "short", "two speakers"],
)
def test_what_will_harm_a_clone_is_warned_of(prepare, audio, words):
    assert [words in warning for warning in prepare(audio).warnings] == [True]


def test_a_dialogue_gets_one_speakers_stretch(prepare):
    turn = np.tile(MAN, 2)
    reference = prepare(np.concatenate([turn, np.tile(WOMAN, 2)] * 2))
    turns = np.cumsum([len(turn), 2 * len(WOMAN)] * 2) / 24_000
    start, end = reference.stretch
    assert len(set(np.searchsorted(turns, [start + 0.3, end - 0.3]))) == 1
    assert (end - start > 6, reference.warnings) == (True, ())


def test_speech_is_chosen_over_music_that_is_louder_and_cleaner(prepare):
    time = np.arange(12_000) / 24_000
    envelope = np.minimum(time * 200, 1) * (time < 0.4)
    notes = [0.4 * envelope * np.sin(2 * np.pi * hertz * time) for hertz in (523, 659, 784, 1047)]
    music = np.tile(np.concatenate(notes), 15).astype(np.float32)
    start, _ = prepare(np.concatenate([music, with_noise(np.tile(MAN, 6), "fan", -50)])).stretch
    assert start > 29


def test_the_command_prints_it_as_json_and_warns_in_words(onset, tmp_path):
    soundfile.write(tmp_path / "a.wav", with_noise(np.pad(MAN, 24_000), "fan"), 24_000)
    code, printed = onset("reference", "a.wav", "--json")
    facts = json.loads(printed.out)
    assert (code, facts["stretch"]) == (0, [0, pytest.approx(len(MAN) / 24_000 + 2, abs=1e-3)])
    start, end = sounding_samples(MAN)
    assert facts["trimmed_start_ms"] == pytest.approx(1_000 + start / 24, abs=100)
    assert facts["closing_pause_ms"] == pytest.approx(1_000 + (len(MAN) - end) / 24, abs=100)
    assert f"Warning: {facts['warnings'][0]}" in onset("reference", "a.wav")[1].err

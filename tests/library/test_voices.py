import json
import zipfile

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.scoring import SENTENCES, transcribe, word_error_rate
from studio import Design, Library, Request, Studio, StudioError
from studio.audio.files import read_audio
from studio.audio.pitch import median_pitch_hz
from studio.library.voice_file import unpack
from studio.resolve.examples import EXAMPLE_VOICES

MAN = EXAMPLE_VOICES[1]


@pytest.fixture
def exported(library, tmp_path):
    library.voices.add("Zoë", MAN.clip, MAN.transcript, in_context=True)
    library.voices.export_file("ZOE\u0308 ", tmp_path / "zoe.onset-voice")
    return tmp_path / "zoe.onset-voice"


def rezipped(file, card=lambda text: text, folder="", compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(file) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(file.with_name("changed.zip"), "w", compression) as archive:
        archive.writestr(f"{folder}voice.json", card(members.pop("voice.json").decode()))
        for name, content in members.items():
            archive.writestr(f"{folder}{name}", content)
        archive.writestr(f"__MACOSX/{folder}._voice.json", b"\0")
    return file.with_name("changed.zip")


def test_a_voice_travels_as_one_file_and_speaks_the_same_on_any_cloning_model(
    library, exported, speak, checkpoints, tmp_path
):
    here, there = (
        library.voices.get("Zoë"),
        Library(tmp_path / "other").voices.import_file(exported),
    )
    assert there.card == here.card
    for model in ("small-base", "large-base"):
        takes = [speak(voice=v.clone(), model=str(checkpoints / model)) for v in (here, there)]
        assert takes[0].frames == takes[1].frames
        assert takes[0].request.voice.label == "Zoë, in context"


def test_an_import_never_replaces_a_voice(library, exported):
    assert library.voices.import_file(exported).name == "Zoë"
    other = rezipped(exported, lambda card: card.replace("keys", "cups"))
    assert [library.voices.import_file(other).name for _ in range(2)] == ["Zoë 2"] * 2
    assert [voice.card.transcript == MAN.transcript for voice in library.voices.all()] == [1, 0]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_voice_that_was_edited_and_zipped_again_is_the_same(exported, encoding):
    again = rezipped(exported, lambda card: card.replace("\n", "\r\n").encode(encoding), "../zoe/")
    assert unpack(again).card == unpack(exported).card


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"card": lambda c: c.replace('"format": 1', '"format": 3')}, "upgrade"),
        ({"card": lambda c: c.replace("true", '"yes"')}, '"in_context" must be true or false'),
        ({"card": lambda c: c.replace("Zoë", " ")}, "name is empty"),
        ({"card": lambda c: c.replace("Zoë", "a\\nb")}, "one line"),
        ({"card": lambda c: c.replace("Zoë", "a\\ud800")}, "not valid Unicode"),
        ({"card": lambda c: c + " " * 10**7}, "over 1 MB"),
        ({"card": lambda c: "[" * 10**5}, "decoding a JSON array"),
        ({"compression": zipfile.ZIP_BZIP2}, "Deflate"),
    ],
)
def test_a_bad_voice_file_is_refused_by_its_cause(library, exported, change, words):
    with pytest.raises(StudioError, match=words):
        library.voices.import_file(rezipped(exported, **change))
    assert len(library.voices.all()) == 1


def test_a_damaged_voice_file_is_refused_or_unharmed(exported):
    whole, intact = exported.read_bytes(), unpack(exported)

    @settings(derandomize=True, max_examples=80, deadline=None, database=None)
    @given(st.integers(-200, 300), st.integers(1, 255))
    def check(position, flip):
        damaged = bytearray(whole)
        damaged[position] ^= flip
        exported.write_bytes(damaged)
        try:
            found = unpack(exported)
        except StudioError:
            return
        assert found.card == intact.card
        np.testing.assert_array_equal(found.audio, intact.audio)

    check()


def test_what_cannot_be_a_voice_is_refused_when_it_is_saved(library, tmp_path):
    soundfile.write(tmp_path / "room.wav", np.zeros(48_000), 24_000)
    library.voices.add("Ann", MAN.clip)
    for arguments, words in (
        (("Room", tmp_path / "room.wav"), "is silent"),
        ((" ANN", MAN.clip), "already a voice"),
        (("Bo", MAN.clip, "", True), "transcript is empty"),
    ):
        with pytest.raises(StudioError, match=words):
            library.voices.add(*arguments)
    with pytest.raises(StudioError, match="no saved voice 'An'; choose from Ann"):
        library.voices.get("An")


def test_a_voice_too_long_for_a_model_to_take_in_context_is_cloned_by_x_vector(
    library, mini, tmp_path
):
    soundfile.write(tmp_path / "long.wav", np.tile(read_audio(MAN.clip, 9), 3), 24_000)
    voice = library.voices.add("Long", tmp_path / "long.wav", MAN.transcript * 3, in_context=True)
    take = mini.speak(Request("Hello.", voice.clone(), max_frames=3))
    assert (take.request.voice.transcript, take.request.mask_frames) == (None, 2)
    assert "so it was cloned by x-vector" in take.origin.notes[0]


@pytest.mark.slow
def test_kept_voices_hold_their_own_pitch_from_line_to_line(library, mini, tmp_path):
    # One bound is on a single seed's takes, which int8's rounding changes with the processor.
    mini = Studio(mini.model, "float32")
    line = "Welcome back. Let me tell you what we found this week."
    lines = SENTENCES[:3]
    seeds = (2, 3, 4)
    designs = [Design(f"A man with a {pitch} voice.") for pitch in ("low", "high")]
    chosen = [mini.speak(Request(line, design, seed=1)) for design in designs]
    kept = 12 * np.log2([median_pitch_hz(take.heard()) for take in chosen])
    pitches = []
    for number, candidate in enumerate(chosen):
        voice = library.voices.add_from_take(f"Kept {number}", candidate)
        takes = mini.speak_all(
            [Request(text, voice.clone(), seed=seed) for seed in seeds for text in lines]
        )
        audios = [take.heard() for take in takes]
        pitches.append([median_pitch_hz(audio) for audio in audios])
    low, high = 12 * np.log2(pitches).reshape(2, len(seeds), len(lines))  # in semitones
    # At every seed, the voices share no pitch and stay over half as far apart as they were kept.
    assert (low.max(axis=1) < high.min(axis=1)).all()
    assert ((high - low).mean(axis=1) > (kept[1] - kept[0]) / 2).all()
    # mini clones men sharp, so at other seeds a single low line can pass the midpoint.
    assert low[0].max() < kept.mean() < high[0].min()
    assert np.median(low) < kept.mean() < np.median(high)
    assert word_error_rate(lines, transcribe(audios[: len(lines)])) < 0.3
    library.voices.export_file("Kept 0", tmp_path / "kept")
    with zipfile.ZipFile(tmp_path / "kept") as archive:
        assert json.loads(archive.read("voice.json"))["description"] == designs[0].description
        assert b"Synthetic speech" in archive.read("audio.wav")

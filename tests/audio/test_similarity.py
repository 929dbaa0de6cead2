from itertools import combinations

import numpy as np
import soxr

from studio.audio.files import read_audio
from studio.audio.similarity import CLOSE, SOMEONE_ELSE, speaker_similarity
from tests.conftest import reference_material
from tests.speech import MAN, WOMAN


def test_level_silence_and_sample_rate_do_not_make_another_speaker():
    narrow = soxr.resample(soxr.resample(MAN, 24_000, 16_000), 16_000, 24_000)
    for changed in (MAN / 300, np.pad(MAN, 48_000), narrow):
        assert speaker_similarity(MAN, changed) > 0.95 > CLOSE > speaker_similarity(WOMAN, changed)


def test_real_clones_are_close_to_their_reference_and_other_people_are_not():
    people = {f.stem: read_audio(f, 60) for f in reference_material("references").glob("*.wav")}
    clone = read_audio(reference_material("renders", "en_clone_ljspeech.wav"), 60)
    alike = {name: speaker_similarity(clone, audio) for name, audio in people.items()}
    assert alike.pop("ljspeech_LJ007-0048") >= CLOSE > max(alike.values())
    strangers = [speaker_similarity(*pair) for pair in combinations(people.values(), 2)]
    assert np.median(strangers) < SOMEONE_ELSE < CLOSE > max(strangers)

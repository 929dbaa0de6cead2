"""Our engine against qwen-tts 0.1.1: its recorded answers always, and live where it is installed.

To record again: ONSET_OFFICIAL_PYTHON=... ./run test tests/parity --record-official
"""

from types import SimpleNamespace

import numpy as np
import pytest
import torch

from studio import Clone, Request, Sampling
from studio.engine.job import Job
from studio.engine.sampler import Sampler
from studio.model.operations import LogitFilters
from studio.model.streaming import StreamState
from tests.parity import cases
from tests.parity.cases import CASES, SAMPLED, SAMPLING, long_codes, reference_audio
from tests.parity.comparing import as_request, assert_same_take, run_official


@pytest.fixture(scope="module", params=["recorded", pytest.param("live", marks=pytest.mark.slow)])
def official(request, checkpoints, tmp_path_factory):
    if request.param == "live":
        file, step = tmp_path_factory.mktemp("official") / "live.npz", 1
    else:
        file, step = cases.RECORDED, cases.RECORDED_SAMPLE_STEP
    if request.param == "live" or request.config.getoption("--record-official"):
        run_official(checkpoints, file, step)
    return SimpleNamespace(results=dict(np.load(file)), step=step)


@pytest.mark.parametrize("name", CASES)
def test_greedy_codes_are_equal_and_audio_is_close(official, name, studio, checkpoints, tmp_path):
    assert_same_take(name, official.results, official.step, studio, checkpoints, tmp_path)


def test_the_official_answers_would_show_a_fault(official):
    lengths = {name: len(official.results[f"{name}/codes"]) for name in CASES}
    assert any(lengths[name] < case.frames for name, case in CASES.items()), "none stops itself"
    assert len({official.results[f"{name}/codes"].tobytes() for name in CASES}) == len(CASES)
    assert len(np.unique(official.results["in-context-20s-whole/reference"][:, 0])) > 20
    audio = official.results["long/audio"]
    assert audio.std() > 0.05
    assert np.mean(np.abs(audio) == 1) < 0.01


@pytest.mark.parametrize("name", ["in-context-whole", "in-context-20s-whole"])
def test_a_reference_gives_the_same_codes_and_x_vector(official, name, engine_for):
    case = CASES[name]
    job = Job(Request("Unused.", Clone("unused", case.transcript)), reference_audio(case))
    voice = engine_for(case.kind).prepare_voice(job)
    np.testing.assert_array_equal(voice.codes, official.results[f"{name}/reference"])
    np.testing.assert_allclose(voice.x_vector[0], official.results[f"{name}/x_vector"], atol=1e-4)


@pytest.mark.parametrize("chunk", [1, 7, 320])
def test_streamed_decoding_equals_the_official_whole_pass(official, chunk, engine_for):
    codec, state = engine_for("design").codec, StreamState()
    audio = torch.cat(
        [codec.decode(part, state) for part in torch.tensor(long_codes()).split(chunk)]
    )
    expected = official.results["long/audio"]
    np.testing.assert_allclose(audio[:: official.step], expected, atol=1e-4, rtol=0)


def test_every_sample_has_the_official_distribution(
    official, studio, checkpoints, tmp_path, monkeypatch
):
    codes, chances, filtered = official.results["sampled/codes"], [], LogitFilters.top_k_top_p

    def steering(self, frame):  # noise so strong that it samples the official run's codes
        return 1e4 * torch.nn.functional.one_hot(torch.tensor(codes[frame.item()]), 1152)[None]

    def recording(self, scaled):
        chances.append(filtered(self, scaled)[0].softmax(-1))
        return filtered(self, scaled)

    monkeypatch.setattr(Sampler, "noise", steering)
    monkeypatch.setattr(LogitFilters, "top_k_top_p", recording)
    model, sampling = checkpoints / SAMPLED.kind, Sampling(**SAMPLING)
    studio.speak(as_request(SAMPLED, model, tmp_path, greedy=False, sampling=sampling))
    del chances[1::17]  # each frame's second look at codebook 0, without the mask
    ours, theirs = torch.cat(chances).numpy(), official.results["sampled/chances"]
    np.testing.assert_array_equal(ours > 0, theirs > 0)
    np.testing.assert_allclose(ours, theirs, atol=1e-5)

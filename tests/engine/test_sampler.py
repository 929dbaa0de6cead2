import math

import pytest
import torch
from scipy import stats

from studio import Request, Sampling
from studio.engine.sampler import Sampler
from studio.model.config import read_config

SIZE = 1152


@pytest.fixture(scope="module")
def config(checkpoints):
    return read_config(checkpoints / "design")


def sampler_for(config, *requests, silence=()):
    return Sampler(requests, config, silence)


def logits_of(values):
    logits = torch.full((1, SIZE), -100.0)
    logits[0, list(values)] = torch.tensor(list(values.values()), dtype=torch.float32)
    return logits


def sample(sampler, logits, frame, noise=0.0):
    return sampler.sample_first(logits, torch.as_tensor(noise), torch.tensor([[frame]]))


@pytest.mark.parametrize("varying", ["seed", "frame"])
def test_samples_follow_the_softmax(config, varying):
    rows = 250
    seeds = range(rows) if varying == "seed" else [7] * rows
    frames = torch.arange(rows)[:, None] * (varying == "frame")
    sampler = sampler_for(config, *[Request("a", seed=seed) for seed in seeds])
    logits = torch.cat([torch.linspace(2, -1, 10), torch.full((118,), -100.0)]).expand(rows, -1)
    ids = torch.stack(
        [sampler.sample_residual(logits, noise) for noise in sampler.noise(frames).unbind(1)]
    )
    expected = (logits[0, :10].double() / 0.9).softmax(0) * ids.numel()
    assert stats.chisquare(ids.flatten().bincount(minlength=10), expected).pvalue > 0.01


def test_noise_is_gumbel_and_unrelated_between_seeds_frames_and_codebooks(config):
    sampler = sampler_for(config, *[Request("a", seed=seed) for seed in (0, 1, 0, 0)])
    noise = sampler.noise(torch.tensor([[0], [0], [1], [0]]))
    assert torch.equal(noise[0], noise[3])
    assert stats.kstest(noise[:3].flatten(), "gumbel_r").pvalue > 0.01
    assert (torch.corrcoef(noise[:3].flatten(0, 1)) - torch.eye(48)).abs().max() < 0.15


def test_the_mask_acts_before_top_k_and_only_on_the_opening_frames(config):
    settings = Sampling(temperature=1, top_k=2, repetition_penalty=1)
    request = Request("a", sampling=settings, mask_frames=2, extra_mask_ids=(6,))
    sampler, logits = sampler_for(config, request, silence=[5]), logits_of({5: 3, 6: 2, 7: 1, 8: 0})
    for frame, sampled in enumerate([7, 7, 5]):
        ids, statistics = sample(sampler, logits, frame)
        assert (ids.item(), statistics.unmasked_id.item(), statistics.masked.item()) == (
            sampled,
            5,
            frame < 2,
        )
        assert statistics.mask_removed.item() == pytest.approx(float(frame < 2))


def test_eos_probability_is_taken_before_top_k_over_the_survivors_and_does_not_underflow(config):
    sampler = sampler_for(config, Request("a", sampling=Sampling(temperature=0.5, top_k=2)))
    _, statistics = sample(sampler, logits_of({1: 3, 2: 2, 3: 1, config.ids.eos: -60}), frame=2)
    assert statistics.eos_log_probability.item() == pytest.approx(
        -120 - math.log(math.e**6 + math.e**4)
    )
    assert statistics.eos_rank.item() == 4


@pytest.mark.parametrize(("hold_ms", "first_eos"), [(0, 2), (400, 5)])
def test_eos_is_suppressed_at_first_and_other_control_ids_always(config, hold_ms, first_eos):
    sampler = sampler_for(config, Request("a", hold_stop_ms=hold_ms))
    logits = logits_of({1: 0, config.ids.eos: 9, config.ids.pad: 20})
    sampled = [sample(sampler, logits, frame)[0].item() for frame in range(first_eos + 1)]
    assert sampled == [1] * first_eos + [config.ids.eos]

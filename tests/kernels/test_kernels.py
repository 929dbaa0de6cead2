"""The Triton kernels against plain torch: on a GPU if there is one, or else interpreted."""

from copy import deepcopy
from dataclasses import replace
from importlib.util import find_spec

import pytest
import torch
from torch import nn

from studio.model.config import TransformerConfig
from studio.model.operations import PLAIN, LogitFilters
from tests.conftest import needs

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
CONFIG = TransformerConfig(1, 24, 40, 4, 2, 16, 1e-6, 10_000, qk_norm=True)


@pytest.fixture(autouse=True)
def fused():
    needs(find_spec("triton"), "Triton")
    from studio.kernels.fused import FusedOperations

    torch.manual_seed(0)
    with torch.inference_mode(), DEVICE:
        yield FusedOperations()


def random_norm(width):
    norm = nn.RMSNorm(width, 1e-6)
    norm.weight.normal_()
    return norm


@pytest.mark.parametrize("rows", [1, 3])
@pytest.mark.parametrize("part", ["bias", "norm", "gate", "residual"])
def test_a_projection(fused, rows, part):
    x, linear = torch.randn(rows, 2, 24)[:, -1], nn.Linear(24, 22, bias=part == "bias")
    options = {
        "bias": {},
        "norm": {"norm": random_norm(24)},
        "gate": {"norm": random_norm(24), "gated": True},
        "residual": {"onto": torch.randn(rows, 22)},
    }[part]
    torch.testing.assert_close(*(ops.project(x, linear, **options) for ops in (fused, PLAIN)))


@pytest.mark.parametrize(
    ("start", "tokens", "kv_heads"),
    [(0, 2, 2), (2, 1, 4), (19, 1, 2), ([[0], [33]], 1, 2), ([[599], [256]], 1, 1)],
)
def test_attention_and_what_it_caches(fused, start, tokens, kv_heads):
    config = replace(CONFIG, kv_heads=kv_heads)
    start = start if isinstance(start, int) else torch.tensor(start)
    qkv, norms = torch.randn(2, tokens, (4 + 2 * kv_heads) * 16), (random_norm(16), random_norm(16))
    caches = torch.randn(2, 2 * kv_heads, 640, 16).repeat(2, 1, 1, 1, 1)[..., :600, :]
    results = [
        ops.plan_attention(config, qkv, start, 600).attend(qkv, norms, cache)
        for ops, cache in zip((fused, PLAIN), caches, strict=True)
    ]
    torch.testing.assert_close(*results, atol=1e-5, rtol=1e-4)
    torch.testing.assert_close(*caches, atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_a_sample_keeps_the_top_k_and_their_ties(fused, dtype):
    filters = LogitFilters([(0.9, 50, 1), (0.2, 1, 1), (3, 0, 1), (1, 7, 1), (1, 90, 1)], 100)
    for rounded in (False, True) * 2:
        logits = torch.randn(5, 100) * 3 - 1
        logits = (logits.round() + 0.5 if rounded else logits).to(dtype)
        # This noise favours the least likely survivor, which shows where the threshold fell.
        noise = (torch.rand(5, 130) * 1e-3)[:, :100] - 20 * logits
        assert torch.equal(*(ops.sample(logits, noise, filters) for ops in (fused, PLAIN)))


def test_a_sample_from_nans_is_still_an_id(fused):
    nans = torch.full((1, 100), torch.nan)
    assert 0 <= fused.sample(nans, torch.zeros(1, 100), LogitFilters([(1, 5, 1)], 100)) < 100


def test_the_start_up_check_passes_right_kernels_and_catches_a_wrong_one(
    fused, engine_for, monkeypatch
):
    from studio.engine.speedups import DisagreementError, checked_kernels
    from studio.kernels import fused as module

    with torch.device("cpu"):
        talker = deepcopy(engine_for("large-base").model.talker).to(DEVICE)
        assert isinstance(checked_kernels(talker), type(fused))
        monkeypatch.setattr(module, "rotary_frequencies", lambda *_: torch.ones(8, device=DEVICE))
        with pytest.raises(DisagreementError):
            checked_kernels(talker)

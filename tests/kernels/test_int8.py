import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn

from benchmarks.precision import distance, forced_log_chances, with_outliers
from studio import Clone, Request, Studio, StudioError
from studio.kernels.int8 import INT8, Int8Linear
from studio.model.catalog import fetch_model
from studio.model.config import TransformerConfig
from studio.model.device import float_dtype
from studio.model.operations import PLAIN
from studio.resolve.examples import EXAMPLE_VOICES
from tests.conftest import ROOT


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)
    threads = torch.get_num_threads()
    torch.set_num_threads(2)  # the suite may run on one, where the kernels share nothing out
    with torch.inference_mode():
        yield
    torch.set_num_threads(threads)


def random_norm(width):
    norm = nn.RMSNorm(width, 1e-6).requires_grad_(False)
    norm.weight.normal_()
    return norm


def packed(linear):
    ours = Int8Linear(linear)
    ours.weight, ours.bias = linear.weight, linear.bias
    ours.pack()
    return ours


@pytest.mark.parametrize("rows", [1, 2, 3, 4, 7, 37])
def test_a_projection_is_close_and_exactly_that_of_its_rounded_weights(rows):
    x, linear = torch.randn(rows, 2, 70)[:, -1], nn.Linear(70, 22).requires_grad_(False)
    linear.weight[:, 5], linear.weight[3] = 0, 0
    ours, before = packed(linear), linear(x)
    assert (ours(x) - before).norm() < 0.01 * before.norm()
    weight, sizes, scales, _ = ours.arrays
    linear.weight.copy_(torch.from_numpy(weight * sizes * scales[:, None]))
    for options in ({"norm": random_norm(70), "gated": True}, {"onto": torch.randn(rows, 22)}):
        torch.testing.assert_close(
            INT8.project(x, ours, **options), PLAIN.project(x, linear, **options)
        )


def test_a_nan_in_the_weights_is_not_rounded_away():
    linear = nn.Linear(70, 8).requires_grad_(False)
    linear.weight[2, 9] = torch.nan
    assert packed(linear)(torch.ones(1, 70))[0, 2].isnan()


@pytest.mark.parametrize(("start", "tokens"), [(0, 2), (5, 1), ([[0], [599]], 1)])
def test_attention_and_what_it_caches(start, tokens):
    config = TransformerConfig(1, 24, 40, 4, 2, 16, 1e-6, 10_000, qk_norm=True)
    start = start if isinstance(start, int) else torch.tensor(start)
    qkv, norms = torch.randn(2, tokens, 128), (random_norm(16), random_norm(16))
    narrow = torch.randn(2, 4, 600, 16).bfloat16()
    wide = narrow.float()
    ours = INT8.plan_attention(config, qkv, start, 600).attend(qkv, norms, narrow)
    plain = PLAIN.plan_attention(config, qkv, start, 600).attend(qkv, norms, wide)
    torch.testing.assert_close(ours, plain, atol=0.02, rtol=0)
    torch.testing.assert_close(narrow.float(), wide, atol=1e-4, rtol=2**-8)


def test_distributions_stay_close_to_float32_also_with_outliers_planted(mini, tmp_path):
    takes = [mini.speak(Request("The kettle is on the stove.", seed=1))]
    trained = fetch_model("mini").folder
    exact = forced_log_chances(trained, "float32", takes)
    divergence, same = distance(
        exact, forced_log_chances(with_outliers(trained, tmp_path / "m"), "int8", takes)
    )
    assert 0 < divergence.max() < 0.005
    assert same.mean() > 0.9


def test_a_row_does_not_depend_on_its_neighbours(checkpoints):
    studio = Studio(str(checkpoints / "large-base"), "int8")
    request = Request("Hello.", Clone(EXAMPLE_VOICES[0].clip), seed=1, max_frames=8)
    others = [replace(request, text="Quite another text.", seed=n) for n in range(3)]
    together, alone = studio.speak_all([request, *others])[0], studio.speak(request)
    assert together.request.precision == "int8"
    np.testing.assert_array_equal(together.trace.ids, alone.trace.ids)


def test_a_gpu_refuses_int8_in_words():
    with pytest.raises(StudioError, match="CPU only"):
        float_dtype("int8", torch.device("cuda"))


def test_a_limit_on_threads_outlasts_the_kernels_start():
    script = "import torch, numba, studio.kernels.int8; numba.set_num_threads(1)"
    command = [sys.executable, "-c", f"{script}; print(torch.get_num_threads())"]
    limited = os.environ | {"OMP_NUM_THREADS": "1", "NUMBA_NUM_THREADS": "2"}
    assert subprocess.check_output(command, env=limited, cwd=ROOT, text=True) == "1\n"

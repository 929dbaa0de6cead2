import errno
import os
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save
from torch import nn

from benchmarks.precision import distance, forced_log_chances, with_outliers
from studio import Clone, Request, Studio, StudioError
from studio.engine.engine import Engine, codec_for
from studio.kernels import scalar
from studio.kernels.int8 import INT8
from studio.kernels.packed import IntegerLinear, PackedWeights
from studio.kernels.tile import LAYOUT
from studio.model.catalog import fetch_codec, fetch_model
from studio.model.config import TransformerConfig
from studio.model.device import CPU, check_precision
from studio.model.operations import PLAIN, LogitFilters, Operations
from studio.model.streaming import StreamState
from studio.progress import ignore_progress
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


def packed(linear, dtype=np.int8):
    ours = IntegerLinear(linear, dtype)
    ours.pack(linear.weight, linear.bias)
    return ours


def rounded_weights(ours):
    values, sizes, scales, *_ = ours.packed.operands
    panels = values.reshape(len(values), -1, LAYOUT.panel, LAYOUT.group).transpose(0, 2, 1, 3)
    whole = panels.reshape(len(scales), -1)[: ours.out_features, : ours.in_features]
    return torch.from_numpy(whole * sizes * scales[: ours.out_features, None])


def decibels(ours, exact):
    return 20 * torch.log10(exact.norm() / (ours - exact).norm())


@pytest.mark.parametrize("rows", [1, 2, 3, 4, 7, 137])
def test_a_projection_is_close_and_exactly_that_of_its_rounded_operands(rows):
    x, linear = torch.randn(rows, 2, 71)[:, -1], nn.Linear(71, 150).requires_grad_(False)
    linear.weight[:, 5], linear.weight[3] = 0, 0
    ours, before = packed(linear), linear(x)
    assert (ours(x) - before).norm() < 0.01 * before.norm()
    linear.weight.copy_(rounded_weights(ours))

    # These activations are whole multiples of the step that the kernel picks, so none is rounded.
    sizes = torch.from_numpy(ours.packed.operands[1])
    whole = torch.randint(-9_000, 9_000, (rows, 71)).index_fill(1, torch.tensor(7), 32_766)
    x = (whole / sizes * sizes.max() / 9_000).index_fill(1, torch.tensor(5), 0)
    norm = nn.RMSNorm(71, 1e-6).requires_grad_(False)
    norm.weight.copy_(torch.randn(71).sign())
    for options in ({"norm": norm, "gated": True}, {"onto": torch.randn(rows, 150)}):
        torch.testing.assert_close(
            INT8.project(x, ours, **options), PLAIN.project(x, linear, **options)
        )


def test_rounding_the_activations_costs_far_less_than_rounding_the_weights():
    x, linear, norm = torch.randn(9, 3072), nn.Linear(3072, 40), random_norm(3072)
    x[:, 11] = 300
    ours = packed(linear)
    linear.weight.copy_(rounded_weights(ours))
    assert decibels(INT8.project(x, ours, norm), linear(norm(x))) > 55  # the weights' is about 48


@pytest.mark.parametrize("dtype", [np.int8, np.int16])
def test_the_largest_possible_sum_does_not_overflow(dtype):
    linear = nn.Linear(6144, 3, bias=False)
    linear.weight.copy_(torch.randn(3, 6144).sign())
    assert decibels(packed(linear, dtype)(linear.weight), linear(linear.weight)) > 55


def test_a_row_is_the_same_to_the_bit_whatever_is_beside_it():
    x, ours = torch.randn(150, 70), packed(nn.Linear(70, 100))
    x[4], x[5], x[6] = 1e9, torch.nan, torch.inf
    together = ours(x)
    assert together[5:7].isnan().all()
    for rows in (slice(0, 1), slice(2, 4), slice(7, 10), slice(149, 150)):
        assert torch.equal(ours(x[rows]), together[rows])


def test_several_taps_make_a_dilated_convolution():
    conv, x = nn.Conv1d(9, 20, 7, dilation=3), torch.randn(41, 9)
    ours = PackedWeights(conv.weight.mT, conv.bias, np.int16, 3).apply(x.numpy())
    assert decibels(torch.from_numpy(ours), conv(x.T).T) > 75


def test_the_series_match_libm():
    for x in np.linspace(-80, 80, 2001, dtype=np.float32):
        assert scalar.exp(x) == pytest.approx(np.exp(np.float64(x)), rel=1e-5)
        assert scalar.squared_sine(x) == pytest.approx(np.sin(np.float64(x)) ** 2, abs=1e-5)
    assert scalar.exp(np.float32(-np.inf)) < 1e-37 < 1e37 < scalar.exp(np.float32(500))
    assert np.isnan([scalar.exp(np.float32("nan")), scalar.squared_sine(np.float32("nan"))]).all()


def test_a_sample_keeps_the_top_k_and_their_ties():
    filters = LogitFilters([(0.9, 50, 1), (0.2, 1, 1), (3, 0, 1), (1, 7, 1), (1, 90, 1)], 100)
    for rounded in (False, True) * 5:
        logits = torch.randn(5, 100) * 3 - 1
        logits = logits.round() + 0.5 if rounded else logits
        # The first noise favours the least likely survivor, which shows where the threshold fell.
        for noise in (torch.rand(5, 100) * 1e-2 - 20 * logits, torch.randn(5, 130)[:, :100]):
            assert torch.equal(*(ops.sample(logits, noise, filters) for ops in (INT8, PLAIN)))


@pytest.mark.parametrize("name", ["Qwen", "Mimi"])
def test_an_int16_codec_is_close_to_float32_however_it_is_chunked(name, checkpoints, mini):
    folder = checkpoints / "codec" if name == "Qwen" else fetch_codec("kyutai/mimi")
    exact, ours = (codec_for(folder, CPU, p, ignore_progress, None) for p in ("float32", "int8"))
    codes, state = torch.randint(128, (21, 16)), StreamState()
    audio = torch.cat([ours.decode(chunk, state) for chunk in codes.split([1, 2, 13, 5])])
    assert 50 < decibels(audio, exact.decode(codes, StreamState())) < 120
    assert codec_for(folder, CPU, "int8", ignore_progress, ours) is ours
    assert codec_for(folder, CPU, "float32", ignore_progress, ours) is not ours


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


@pytest.mark.parametrize(("start", "tokens"), [(0, 2), ([[3], [0], [7]], 1)])
def test_a_replay_is_the_blocks_own_result_to_the_bit(checkpoints, tmp_path, start, tokens):
    files = fetch_model(str(checkpoints / "large-base"))
    transformer = Engine(files, CPU, "int8", tmp_path).model.talker.transformer
    start = start if isinstance(start, int) else torch.tensor(start)
    x = torch.randn(3, tokens, transformer.config.width)
    ours = transformer.new_kv_cache(3, 8, torch.bfloat16)
    ours.tensor.normal_()
    theirs, plan = ours.clone(), INT8.plan_attention(transformer.config, x, start, 8)
    replayed = INT8.run_blocks(transformer.layers, x, plan, ours)
    assert torch.equal(replayed, Operations.run_blocks(INT8, transformer.layers, x, plan, theirs))
    assert torch.equal(ours.tensor, theirs.tensor)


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


def test_weights_that_are_overwritten_in_place_are_never_mixed_with_the_old(checkpoints, tmp_path):
    folder = shutil.copytree(checkpoints / "small-base", tmp_path / "model", symlinks=True)
    file = folder / "model.safetensors"
    tensors = {name: tensor.bfloat16() for name, tensor in load_file(file).items()}
    file.write_bytes(save(tensors))
    request = Request("Hello.", Clone(EXAMPLE_VOICES[0].clip), seed=1, max_frames=6)
    studio = Studio(str(folder), "int8")
    before = studio.speak(request)
    file.write_bytes(save({name: tensor.flip(0) for name, tensor in tensors.items()}))
    after, fresh = studio.speak(request), Studio(str(folder), "int8").speak(request)
    assert after.frames == fresh.frames != before.frames
    assert after.origin.revision == fresh.origin.revision


def test_no_memory_for_the_packed_weights_is_not_blamed_on_their_file(checkpoints, monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.ENOMEM, "Cannot allocate memory")

    monkeypatch.setattr("studio.kernels.packed.mmap", SimpleNamespace(mmap=refuse, ACCESS_COPY=3))
    with pytest.raises(StudioError, match="not enough memory to load"):
        Studio(str(checkpoints / "small-base"), "int8").load()


def test_a_gpu_refuses_int8_in_words():
    with pytest.raises(StudioError, match="CPU only"):
        check_precision("int8", torch.device("cuda"))


def test_a_limit_on_threads_outlasts_the_kernels_start():
    script = "import torch, numba, studio.kernels.int8; numba.set_num_threads(1)"
    command = [sys.executable, "-c", f"{script}; print(torch.get_num_threads())"]
    limited = os.environ | {"OMP_NUM_THREADS": "1", "NUMBA_NUM_THREADS": "2"}
    assert subprocess.check_output(command, env=limited, cwd=ROOT, text=True) == "1\n"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("target", "instruction", "count"),
    [
        (("aarch64-apple-darwin", "apple-m1", "+neon"), r"smlal2?\b", 32),
        (("x86_64-unknown-linux-gnu", "haswell", "+avx2"), r"vpmaddwd.*ymm", 16),
        (("x86_64-unknown-linux-gnu", "znver5", "+avx512bw"), r"vpdpwssd.*zmm", 16),
    ],
)
def test_other_processors_get_right_products_and_a_loop_in_registers(
    target, instruction, count, tmp_path
):
    command = [sys.executable, "-m", "tests.kernels.other_processor", *target]
    fresh = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    loop = subprocess.check_output(command, env=fresh, cwd=ROOT, text=True)
    assert len(re.findall(instruction, loop)) == count
    assert not re.search(r"\br?sp\b", loop)  # nothing is spilled to the stack

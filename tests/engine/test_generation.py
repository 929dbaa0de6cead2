import gc
import shutil
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import psutil
import pytest
import torch
from safetensors.torch import load_file, save_file

from studio import Clone, Preset, Request, Sampling, Studio, StudioError, save_audio, save_trace
from studio.audio.levels import window_levels_dbfs
from studio.engine import runner, silence
from studio.errors import CancelledError
from studio.library.take_files import load_take
from studio.model.codec import Codec
from studio.model.streaming import StreamState
from studio.postprocess.config import RuleConfig
from studio.resolve.examples import EXAMPLE_VOICES

WOMAN, MAN = (voice.clip for voice in EXAMPLE_VOICES)


@pytest.fixture
def usual(checkpoints):
    model = str(checkpoints / "small-base")
    return Request(
        "Hello there.", Clone(WOMAN), model=model, seed=3, max_frames=20, postprocess="off"
    )


def codes(take):
    return [frame.codes for frame in take.frames]


def assert_same(one, other):
    assert (codes(one), one.ended) == (codes(other), other.ended)
    np.testing.assert_allclose(one.audio, other.audio, atol=1e-5)


def test_a_row_in_a_batch_equals_the_row_alone(studio, usual):
    requests = [
        usual,
        replace(usual, text="A far longer text, fed a token a frame.", text_layout="fed", seed=4),
        replace(
            usual,
            voice=Clone(MAN, "I left the keys.", check_transcript=False),
            language="french",
            max_frames=5,
        ),
        replace(usual, sampling=Sampling(0.5, 0, 0.8, 1.3, 1.1, 5, 0.7), mask_frames=0),
        replace(usual, greedy=True, max_frames=40),
    ]
    for request, in_batch in zip(requests, studio.speak_all(requests), strict=True):
        assert_same(in_batch, studio.speak(request))


def test_the_streamed_chunks_are_the_take_and_equal_one_whole_decode(studio, usual, engine_for):
    updates = []
    (take,) = studio.speak_all([replace(usual, hold_stop_ms=9_000)], on_update=updates.append)
    assert [len(update.audio) // 1920 for update in updates] == [1, 1, 2, 2, 4, 4, 6]
    assert [update.finished for update in updates] == [False] * 6 + [True]
    np.testing.assert_array_equal(np.concatenate([update.audio for update in updates]), take.audio)
    whole = engine_for("small-base").codec.decode(torch.tensor(codes(take)), StreamState())
    np.testing.assert_allclose(take.audio, whole, atol=1e-5)


def test_a_seed_repeats_a_take_also_between_threads(studio, usual):
    in_context = replace(usual, voice=Clone(MAN, "I left the keys.", check_transcript=False))
    with ThreadPoolExecutor() as pool:
        first, again, other = pool.map(
            studio.speak, [in_context, in_context, replace(in_context, seed=4)]
        )
    assert_same(first, again)
    assert codes(first) != codes(other)
    assert_same(first, studio.speak(first.request))


def test_a_take_that_outgrows_the_cache_is_unchanged(studio, usual, monkeypatch):
    request = replace(usual, max_frames=80, hold_stop_ms=9_000)
    roomy = studio.speak(request)
    monkeypatch.setattr(runner, "_FRAMES_RESERVED", 1)
    assert_same(studio.speak(request), roomy)


def test_masked_and_unmasked_sample_alike_until_the_mask_turns_an_id_away(studio, usual):
    parted = 0
    for seed in range(12):
        request = replace(usual, seed=seed, max_frames=4, extra_mask_ids=tuple(range(20)))
        masked, free = studio.speak_all([request, replace(request, mask_frames=0)])
        barred = masked.origin.silence_ids | set(range(20))
        assert not barred & set(masked.trace.ids[:2])
        turned = next((n for n in (0, 1) if free.trace.ids[n] in barred), None)
        assert codes(masked)[:turned] == codes(free)[:turned]
        if turned is not None:
            assert masked.draws[turned].unmasked_id == free.trace.ids[turned]
            parted += 1
    assert 0 < parted < 12


def test_arms_that_no_mask_parts_are_generated_once(studio, usual, monkeypatch):
    decode, frames_decoded, counts = Codec.decode, [], set()

    def counting(codec, chunk, state):
        frames_decoded.append(len(chunk))
        return decode(codec, chunk, state)

    monkeypatch.setattr(Codec, "decode", counting)
    for seed in range(6):
        request = replace(usual, seed=seed, hold_stop_ms=9_000, extra_mask_ids=tuple(range(20)))
        arms, updates = [replace(request, mask_frames=n, max_frames=8) for n in (3, 0, 1, 2)], []
        frames_decoded.clear()
        takes = studio.speak_all(arms, on_update=updates.append)
        different = len({take.frames for take in takes})
        counts.add(different)
        assert sum(frames_decoded) <= different * 8 + (4 - different) * 3
        for row, (arm, take) in enumerate(zip(arms, takes, strict=True)):
            alone = studio.speak(arm)
            assert_same(take, alone)
            assert take.request == alone.request
            assert [d.masked for d in take.draws] == [d.masked for d in alone.draws]
            streamed = [update.audio for update in updates if update.row == row]
            np.testing.assert_array_equal(np.concatenate(streamed), take.audio)
    assert len(counts) > 1


def test_only_x_vector_clones_are_masked_by_default(studio, usual, checkpoints):
    preset = replace(usual, voice=Preset("ryan"), model=str(checkpoints / "small-presets"))
    requests = [
        usual,
        replace(usual, voice=Clone(WOMAN, "The morning train.", check_transcript=False)),
        preset,
    ]
    masked = [sum(draw.masked for draw in studio.speak(request).draws) for request in requests]
    assert masked == [2, 0, 0]


def test_each_mode_of_one_generation_equals_that_mode_alone(usual):
    studio = Studio(precision="float32", rules=RuleConfig(ceiling_reads=0, ceiling_slack_ms=800))
    request = replace(usual, postprocess="trim", max_frames=100, hold_stop_ms=9_000)
    updates = []
    (shared,) = studio.speak_all([replace(request, run_on_ms=1_600)], on_update=updates.append)
    early = next(update for update in updates if update.take)
    assert (early.finished, early.take.frames_heard("report"), len(shared.frames)) == (
        False,
        10,
        30,
    )
    # A limit within a chunk would shorten that chunk, and change its rounding.
    for mode, limit in (("trim", 100), ("report", 100), ("off", 30)):
        alone = studio.speak(replace(request, postprocess=mode, max_frames=limit))
        np.testing.assert_array_equal(alone.heard(), shared.heard(mode))
        assert len(alone.frames) == (30 if mode == "off" else 10)
        assert alone.verdict is None if mode == "off" else alone.verdict.suspect


def test_dead_air_stops_generation(usual, checkpoints, tmp_path):
    quiet = changed(checkpoints, tmp_path, "speech_tokenizer/", "decoder.decoder.6.", 1e-4)
    request = replace(usual, model=quiet, postprocess="report", max_frames=None, hold_stop_ms=9_000)
    take = Studio().speak(request)
    assert (len(take.frames), take.verdict.evidence.guard.name) == (38, "dead_air")
    assert (take.onset_ms, take.verdict.suspect) == (None, True)


def changed(checkpoints, tmp_path, part, prefix, factor):
    folder = shutil.copytree(checkpoints / "small-base", tmp_path / "changed")
    file = folder / part / "model.safetensors"
    tensors = {n: t * (factor if n.startswith(prefix) else 1) for n, t in load_file(file).items()}
    save_file(tensors, file)
    return str(folder)


@pytest.mark.parametrize(
    ("part", "prefix"),
    [
        ("", "talker.codec_head"),
        ("", "talker.code_predictor.lm_head.14"),
        ("speech_tokenizer/", "decoder.decoder.6."),
    ],
)
def test_a_nan_is_an_error_and_the_studio_goes_on(
    studio, usual, checkpoints, tmp_path, part, prefix
):
    with pytest.raises(StudioError, match="NaN"):
        studio.speak(replace(usual, model=changed(checkpoints, tmp_path, part, prefix, torch.nan)))
    assert studio.speak(usual).frames


def test_a_cancelled_take_never_passes_for_a_finished_one(studio, usual):
    cancel, updates = threading.Event(), []

    def stop_at_first_sound(update):
        updates.append(update)
        cancel.set()

    with pytest.raises(CancelledError):
        studio.speak_all([usual], on_update=stop_at_first_sound, cancel=cancel)
    assert [update.take for update in updates] == [None]
    assert studio.speak(usual).frames


def test_lack_of_memory_is_one_sentence_and_the_studio_goes_on(usual, monkeypatch):
    studio = Studio(precision="float32")
    with monkeypatch.context() as patch:
        patch.setattr(psutil, "virtual_memory", lambda: type("Memory", (), {"available": 0}))
        patch.setattr(psutil, "swap_memory", lambda: type("Swap", (), {"free": 0}))
        with pytest.raises(StudioError, match="not enough memory to load small-base"):
            studio.speak(usual)
    with monkeypatch.context() as patch:
        patch.setattr(runner, "_FRAMES_RESERVED", 2**48)  # a real allocation, that really fails
        with pytest.raises(StudioError, match="not enough memory to generate"):
            studio.speak(usual)
    assert studio.speak(usual).frames


def test_two_models_stay_loaded_while_they_fit_and_share_the_codec(usual, checkpoints, monkeypatch):
    studio, room = Studio(), type("Memory", (), {"available": 10**11})
    monkeypatch.setattr(psutil, "virtual_memory", lambda: room)

    def use(kind, voice=usual.voice):
        studio.speak(replace(usual, voice=voice, model=str(checkpoints / kind), max_frames=1))
        engine = studio._model_cache._engines[0]
        return weakref.ref(engine.model), engine.codec

    gc.disable()
    try:
        (small, codec), (large, shared) = use("small-base"), use("large-base")
        assert shared is codec
        assert use("small-base")[0]() is small() is not None
        presets, _ = use("small-presets", Preset("ryan"))
        assert (large(), small() is not None) == (None, True)
        room.available = 10**9
        use("large-base")
        assert small() is presets() is None
    finally:
        gc.enable()


def test_silence_ids_come_from_quiet_probes_once_for_each_codec(engine_for, tmp_path, monkeypatch):
    probes = silence.silence_probes(silence.SILENT_LEVELS_DBFS)
    levels = [window_levels_dbfs(probe, len(probe))[0] for _, probe in probes]
    assert np.round(levels).tolist() == [-120, *[*range(-90, -45, 5)] * 3]
    engine = engine_for("design")
    file = tmp_path / f"probes-{engine.codec.fingerprint}-50.json"
    file.write_text("[1, 2")
    assert silence.cached_silence_ids(engine.codec, tmp_path) == engine.silence_ids
    monkeypatch.delattr(silence, "silence_probes")
    assert silence.cached_silence_ids(engine.codec, tmp_path) == engine.silence_ids


def test_a_saved_take_loads_whole(studio, usual, tmp_path):
    take = studio.speak(usual)
    save_audio(take, tmp_path / "take.flac")
    save_trace(take, tmp_path / "take.json")
    loaded = load_take(tmp_path / "take.json", tmp_path / "take.flac")
    assert (loaded.frames, loaded.draws, loaded.timing) == (take.frames, take.draws, take.timing)
    named = replace(take.request.voice, clip=WOMAN.name)
    assert loaded.request == replace(take.request, model="small-base", voice=named)
    np.testing.assert_allclose(loaded.audio, take.audio, atol=2**-15)

import json
import os
import subprocess
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
import soundfile
import torch

from studio import Preset, Request, Sampling, Studio, StudioError
from studio.engine.prompt import lay_out
from studio.errors import CancelledError
from studio.model.catalog import fetch_model
from studio.model.tokenizer import TextTokenizer
from studio.resolve.examples import EXAMPLE_VOICES
from studio.train.batches import TrainingExample, collate
from studio.train.speaker import tuning
from studio.train.speaker.recordings import Recording, read_recordings
from studio.train.speaker.tuning import Tuning, tune
from studio.train.trainer import talker_states
from tests.conftest import ROOT, needs
from tests.speech import MAN

TEXT = EXAMPLE_VOICES[1].transcript
OFFICIAL = """import json, sys, torch
from tests.parity.cases import Case
from tests.parity.official import load, speak
case = Case("", "whole", text="Hi all.", speaker="Ann", frames=6)
print(json.dumps(speak(load(sys.argv[1]), case)[0].tolist()))"""


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    lines = []
    for number in range(6):
        soundfile.write(folder / f"{number}.wav", MAN * (1 + number / 9), 24_000)
        (folder / f"{number}.txt").write_text(TEXT)
        lines.append(json.dumps({"audio": f"./{number}.wav", "text": TEXT, "ref_audio": "0.wav"}))
    (folder / "train.jsonl").write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    return folder


def run(checkpoints, data, out, progress=lambda *_: None, **options):
    told, settings = [], {"epochs": 2, "batch_frames": 250, "rate": 1e-3} | options
    tune(
        Studio(str(checkpoints / "large-base")),
        Tuning(data, out, "Ann", **settings),
        progress,
        told.append,
    )
    return told


@pytest.fixture(scope="module")
def tuned(checkpoints, data, tmp_path_factory):
    """The checkpoint, the messages and the trained model are shared by these tests."""
    out, write, tunables = tmp_path_factory.mktemp("tuned"), tuning.write_checkpoint, []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            tuning, "write_checkpoint", lambda s, *rest: tunables.append(s) or write(s, *rest)
        )
        told = run(checkpoints, data / "train.jsonl", out)
    return SimpleNamespace(folder=out, told=told, tunable=tunables[0])


def speak(studio, tuned, **options):
    request = Request(
        "Hi all.", Preset("Ann"), model=str(tuned.folder), postprocess="off", **options
    )
    return studio.speak(request)


def test_it_learns_holds_clips_out_and_writes_a_custom_voice(tuned):
    steps = list(json.loads((tuned.folder / "losses.json").read_bytes())["steps"].values())
    assert steps[-1]["held-out codebook 0"] < steps[0]["held-out codebook 0"] - 0.2
    assert tuned.told[0].startswith("Training on 5 clips")
    assert "1 held out" in tuned.told[0]
    assert fetch_model(str(tuned.folder)).config.voice_kinds == ["preset"]
    assert not (tuned.folder / "unfinished-training").exists()


def test_its_teacher_forced_logits_are_those_of_generation(studio, tuned):
    """A label shifted by one, or a speaker in the wrong place, would part them."""
    uncut = Sampling(1, 0, 1, 1, 1, 0, 1)
    masked = tuple(range(0, 128, 3))  # so that the trace reports these ids' share as well
    take = speak(
        studio,
        tuned,
        sampling=uncut,
        seed=0,
        max_frames=9,
        hold_stop_ms=9_000,
        mask_frames=9,
        extra_mask_ids=masked,
    )
    config, codes = fetch_model(str(tuned.folder)).config, np.array([f.codes for f in take.frames])
    tunable = tuned.tunable.bfloat16().float()  # as it is stored
    prompt = lay_out(
        config, TextTokenizer(tuned.folder, config.text_vocabulary), "Hi all.", x_vector=True
    )
    batch = collate(
        [TrainingExample(prompt, codes, tunable.x_vector.detach().numpy())], config.ids.eos
    )
    with torch.no_grad():
        logits = tunable.talker.codec_head(talker_states(tunable.talker, batch))[:-1, :128]
    barred = sorted({*masked, *take.origin.silence_ids})
    shares = logits.softmax(-1)[:, barred].sum(-1)
    np.testing.assert_allclose(shares, [draw.mask_removed for draw in take.draws], atol=1e-4)
    assert shares.std() > 0.01
    assert batch.targets[:-1].tolist() == codes.tolist()


@pytest.mark.slow
def test_qwen_tts_loads_it_and_samples_the_same_codes(studio, tuned):
    needs(python := os.environ.get("ONSET_OFFICIAL_PYTHON"), "qwen-tts, at ONSET_OFFICIAL_PYTHON")
    printed = subprocess.check_output([python, "-c", OFFICIAL, tuned.folder], cwd=ROOT)
    take = speak(studio, tuned, greedy=True, max_frames=6)
    assert json.loads(printed.splitlines()[-1]) == [list(frame.codes) for frame in take.frames]


def test_a_broken_off_run_ends_in_the_same_weights(checkpoints, data, tuned, tmp_path):
    def stop_at_step_four(step, _):
        if step.startswith("Step 4 "):
            raise CancelledError

    listed, steps = data / "train.jsonl", []
    with pytest.raises(CancelledError):
        run(checkpoints, listed, tmp_path, stop_at_step_four)
    assert not (tmp_path / "config.json").exists()
    with pytest.raises(StudioError, match="other clips or settings"):
        run(checkpoints, listed, tmp_path, epochs=3)
    run(checkpoints, listed, tmp_path, lambda step, _: steps.append(step))
    assert not any(step.startswith("Step 1 ") for step in steps)
    assert (tmp_path / "model.safetensors").read_bytes() == (
        tuned.folder / "model.safetensors"
    ).read_bytes()


@pytest.mark.usefixtures("mini")
@pytest.mark.slow
def test_mini_is_tuned_from_a_folder_with_whisper_for_what_has_no_text(onset, data, tmp_path):
    clips = tmp_path / "clips"
    clips.mkdir()
    for name in [*(f"{n}.wav" for n in range(6)), *(f"{n}.txt" for n in range(5))]:
        (clips / name).write_bytes((data / name).read_bytes())
    soundfile.write(clips / "room.wav", MAN * 0, 24_000)
    code, printed = onset(
        "train", "--model", "mini", "--data", clips, "--out", "new", "--epochs", 1
    )
    assert code == 0
    for words in ("Left out room.wav", "Training on 5 clips", "held-out codebook 0"):
        assert words in printed.err
    config = fetch_model(str(tmp_path / "new")).config
    assert (config.voice_kinds, list(config.speaker_ids)) == (["preset"], ["speaker"])


def test_a_folder_is_read_with_the_text_beside_each_clip(data):
    assert read_recordings(data)[1] == Recording(data / "1.wav", TEXT)


@pytest.mark.parametrize(
    ("line", "ending"),
    [
        ("{}", '; check its "audio" and "text".'),
        ('{"audio": "a.wav", "text": "Hi.", "ref_audio": 3}', '; check its "ref_audio".'),
        ("[]", ' with "audio" and "text".'),
        ("{", ' with "audio" and "text".'),
    ],
)
def test_a_bad_line_of_a_list_is_refused_by_its_keys(tmp_path, line, ending):
    (tmp_path / "bad.jsonl").write_text(line)
    with pytest.raises(StudioError, match=f"^Line 1 of bad.jsonl .*{ending}$"):
        read_recordings(tmp_path / "bad.jsonl")


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (["--data", "bad.jsonl"], 'Line 2 of bad.jsonl must be JSON with "audio"'),
        (["--data", "."], "Training takes 5 to"),
        (["--out", "."], "is not empty"),
        (["--language", "Klingon"], "no language 'Klingon'"),
        ([], "not enough memory to train large-base: it needs about 1."),
    ],
)
def test_what_cannot_work_is_said_before_starting(
    onset, checkpoints, data, tmp_path, monkeypatch, options, complaint
):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=5e8))
    (tmp_path / "bad.jsonl").write_text('{"audio": "a.wav", "text": "Hi."}\n{"audio": "b.wav"}')
    usual = ["--model", checkpoints / "large-base", "--data", data, "--out", "new"]
    assert complaint in onset("train", *usual, *options)[0]
    assert not (tmp_path / "new").exists()

"""The studio's own Whisper, and how it shares the device and the hub."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import soxr
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from studio import Clone, Request, Studio, StudioError
from studio.errors import CancelledError, DownloadError
from studio.model.catalog import fetch_whisper
from studio.model.whisper import Whisper
from studio.model.whisper_decoding import Window
from studio.resolve.examples import EXAMPLE_VOICES
from tests.conftest import needs
from tests.engine.test_machines import _lacking_on_mps
from tests.local_hub import local_hub, use_in_this_process
from tests.simulated_gpu import simulated_gpu
from tests.speech import MAN

HIS = EXAMPLE_VOICES[1].transcript


@pytest.fixture(scope="module")
def folder():
    try:
        return fetch_whisper(Studio().whisper)
    except DownloadError as error:
        return needs(False, f"Whisper: {error}")


@pytest.mark.slow
def test_it_scores_tokens_as_transformers_does_and_nearly_so_with_thin_padding(folder, monkeypatch):
    from transformers import WhisperFeatureExtractor, WhisperForConditionalGeneration

    monkeypatch.setattr("studio.model.whisper.best_precision", lambda _: "float32")
    whisper = Whisper(folder, torch.device("cpu"))
    tokens = whisper.tokens(f" {HIS}")
    prompt = whisper.prompt("en")
    extract = WhisperFeatureExtractor.from_pretrained(folder)
    features = extract(
        soxr.resample(MAN, 24_000, 16_000), sampling_rate=16_000, return_tensors="pt"
    )
    with torch.inference_mode():
        model = WhisperForConditionalGeneration.from_pretrained(folder)
        logits = model(**features, decoder_input_ids=torch.tensor([prompt + tokens])).logits[0]
    scores = logits[len(prompt) - 1 :, : whisper.end + 1].log_softmax(1)
    theirs = scores[range(len(scores)), [*tokens, whisper.end]].tolist()
    for thin, error in ((False, 1e-3), (True, 0.3)):
        window = Window(whisper, MAN, "en", lambda call: call(), thin=thin)
        window.force([*tokens[:4], *tokens[6:]])  # what this leaves in the cache must not count
        ours = [prediction.log_probability for prediction in window.force(tokens)]
        assert ours == pytest.approx(theirs, abs=error)


@pytest.mark.slow
def test_a_check_and_another_callers_take_go_on_together(folder, studio, checkpoints):
    endless = {"postprocess": "off", "hold_stop_ms": 10**7, "max_frames": 30_000}
    model = str(checkpoints / "small-base")
    request = Request("Hello.", Clone(EXAMPLE_VOICES[0].clip), model=model, **endless)
    started, cancel = threading.Event(), threading.Event()
    updates, seen = [], set()

    def on_update(update):
        updates.append(update)
        started.set()

    with ThreadPoolExecutor() as pool:
        take = pool.submit(studio.speak_all, [request], on_update=on_update, cancel=cancel)
        try:
            assert started.wait(60)
            (words,) = studio.hear([MAN], [HIS], "en", lambda *_: seen.add(len(updates)))
            assert not take.done()
        finally:
            cancel.set()
    assert {word.status for word in words} == {"spoken"}
    assert len(seen) > 1


def test_a_check_can_be_stopped_and_leaves_room_for_the_next(folder, studio):
    def stop(step, _):
        if step == "Transcribing":
            raise CancelledError

    for _ in range(3):
        with pytest.raises(CancelledError):
            studio.hear([MAN], [HIS], "en", stop)


def test_a_hub_that_has_just_failed_is_not_asked_again_for_each_take(tmp_path, monkeypatch):
    with local_hub({"some/whisper": tmp_path}, tmp_path / "cache") as hub:
        use_in_this_process(hub, monkeypatch)
        hub.fault = lambda *_: 503
        studio = Studio(whisper="some/whisper")
        asked = []
        for _ in range(3):
            with pytest.raises(DownloadError, match="HTTP 503"):
                studio.hear([MAN], [HIS])
            asked.append(len(hub.requests))
        assert asked == [4, 4, 4]
        monkeypatch.setattr("studio.engine.listener.time.monotonic", lambda: 1e12)
        hub.fault = lambda *_: 404
        with pytest.raises(DownloadError, match="HTTP 404"):
            studio.hear([MAN], [HIS])


def test_a_damaged_checkpoint_is_refused_in_a_sentence(folder, tmp_path):
    with pytest.raises(StudioError, match="not a Whisper checkpoint"):
        Studio(whisper=str(tmp_path)).hear([MAN], [HIS])
    for file in folder.glob("*.json"):
        (tmp_path / file.name).symlink_to(file)
    (tmp_path / "model.safetensors").write_bytes(b"half a file")
    with pytest.raises(StudioError, match="not a readable weights file"):
        Studio(whisper=str(tmp_path)).hear([MAN], [HIS])


def test_preparing_returns_before_whisper_is_fetched_and_then_loads_it(folder, monkeypatch):
    fetched, loaded = threading.Event(), threading.Event()
    monkeypatch.setattr(
        "studio.engine.listener.fetch_whisper", lambda *_: fetched.wait(60) and folder
    )
    monkeypatch.setattr("studio.engine.model_cache.Whisper", lambda *_: loaded.set())
    Studio().prepare_hearing()
    assert not loaded.is_set()
    fetched.set()
    assert loaded.wait(60)


@pytest.mark.slow
def test_a_mac_hears_in_bfloat16_with_operations_that_mps_has(folder, monkeypatch):
    used = set()

    class Watch(TorchDispatchMode):
        def __torch_dispatch__(self, op, types, args=(), kwargs=None):
            used.add(op._schema.name.removeprefix("aten::") + f".{op._schema.overload_name}")
            return op(*args, **kwargs or {})

    with simulated_gpu(monkeypatch, "mps") as gpu:
        gpu.watch = Watch
        (words,) = Studio().hear([MAN], [HIS.replace("table", "floor")])
    assert [word.text for word in words if word.status != "spoken"] == ["floor,"]
    assert gpu.used == {"mps"}
    on_the_cpu = {"_scaled_dot_product_flash_attention_for_cpu"}  # MPS has a kernel of its own
    assert {name.rstrip(".") for name in used} & _lacking_on_mps() <= on_the_cpu

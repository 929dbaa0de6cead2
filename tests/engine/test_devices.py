"""What can be known about a GPU without one."""

import pytest
import torch

from studio import Request, Sampling, residence
from studio.engine.engine import PreparedVoice, build_model
from studio.engine.loop import FrameLoop
from studio.engine.prefill import PromptReader
from studio.engine.sampler import Sampler
from studio.model.codec import Codec, build_codec
from studio.model.device import best_precision
from studio.model.operations import PLAIN
from studio.model.streaming import StreamState


def test_a_frame_runs_on_a_device_that_has_no_values_to_read(engine_for):
    """On the meta device, a tensor left on the CPU or a read of a value is an error."""
    engine, meta = engine_for("large-base"), torch.device("meta")
    model = build_model(engine.files, "bfloat16").requires_grad_(False)
    codec = Codec(
        build_codec(engine.files.codec_folder).requires_grad_(False), "", meta, torch.float32
    )
    audio = torch.zeros(24_000, device=meta)
    voice = PreparedVoice(model.speaker_encoder.embed(audio[None]))
    requests = [Request("One.", mask_frames=2), Request("And two.", sampling=Sampling(top_p=0.5))]
    prompts = [engine.prompt(request, voice) for request in requests]
    prefills = PromptReader(model.talker, False).read_all(prompts, [voice.x_vector] * 2)
    sampler = Sampler(requests, engine.config, {1, 2})
    loop = FrameLoop(model.talker, sampler, 64, PLAIN, graphed=False)
    loop.start(sampler, prefills)
    assert loop.first_frame().device == loop.next_frame().device == meta
    assert codec.network.decode(codec.encode(audio, 16)[None], StreamState()).shape == (
        1,
        13 * 1920,
    )


@pytest.mark.parametrize(
    ("free", "model"), [(0, "0.6B-Base"), (4e9, "0.6B-Base"), (12e9, "1.7B-Base")]
)
def test_the_default_model_is_the_largest_that_the_gpu_has_room_for(monkeypatch, free, model):
    monkeypatch.setattr(residence, "free_gpu_bytes", lambda _: free)
    assert residence.Residence().default_model("clone") == model


def test_a_gpu_without_bfloat16_gets_float32_and_never_float16(monkeypatch):
    monkeypatch.setattr(
        torch.cuda, "is_bf16_supported", lambda including_emulation: including_emulation
    )
    assert best_precision(torch.device("cuda")) == "float32"

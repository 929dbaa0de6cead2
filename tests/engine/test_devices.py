"""What can be known about a GPU without one."""

import torch

from studio import Request, Sampling
from studio.engine.decode import DecodeLoop, Prefill
from studio.engine.engine import PreparedVoice, build_model
from studio.engine.sampler import Sampler
from studio.model.codec import Codec, build_codec
from studio.model.operations import PLAIN
from studio.model.streaming import StreamState


def test_a_frame_runs_on_a_device_that_has_no_values_to_read(engine_for):
    """On the meta device, a tensor left on the CPU or a read of a value is an error."""
    engine, meta = engine_for("large-base"), torch.device("meta")
    model = build_model(engine.config, "bfloat16").requires_grad_(False)
    codec = Codec(
        build_codec(engine.files.codec_folder).requires_grad_(False), "", meta, torch.float32
    )
    audio = torch.zeros(24_000, device=meta)
    voice = PreparedVoice(model.speaker_encoder.embed(audio[None]))
    requests = [Request("One.", mask_frames=2), Request("And two.", sampling=Sampling(top_p=0.5))]
    prompts = [engine.prompt(request, voice) for request in requests]
    prefills = Prefill(model.talker, False).run_all(prompts, [voice.x_vector] * 2)
    sampler = Sampler(requests, engine.config, {1, 2})
    loop = DecodeLoop(model.talker, sampler, 64, PLAIN, graphed=False)
    loop.start(sampler, prefills)
    assert loop.first_frame().device == loop.next_frame().device == meta
    assert codec.network.decode(codec.encode(audio, 16)[None], StreamState()).shape == (
        1,
        13 * 1920,
    )

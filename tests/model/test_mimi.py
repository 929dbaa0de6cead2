import numpy as np
import pytest
import torch
from transformers import MimiModel

from studio.audio.files import read_audio
from studio.model.catalog import fetch_codec
from studio.model.codec import load_codec
from studio.model.streaming import StreamState
from studio.resolve.examples import EXAMPLE_VOICES


@pytest.mark.usefixtures("mini")
@torch.inference_mode()
@pytest.mark.slow
def test_our_mimi_equals_transformers_on_speech_past_its_window():
    folder = fetch_codec("kyutai/mimi")
    ours = load_codec(folder, torch.device("cpu"), torch.float32)
    theirs = MimiModel.from_pretrained(folder)
    speech = np.concatenate([read_audio(voice.clip, 10) for voice in EXAMPLE_VOICES])
    audio = torch.from_numpy(np.resize(speech, 14 * 24_000 + 700))

    codes = theirs.encode(audio[None, None], num_quantizers=8).audio_codes
    assert torch.equal(ours.encode(audio, 8), codes[0].T)
    state = StreamState()
    streamed = torch.cat([ours.decode(part, state) for part in codes[0].T.split([1, 2, 173])])
    torch.testing.assert_close(streamed, theirs.decode(codes).audio_values[0, 0], atol=1e-4, rtol=0)

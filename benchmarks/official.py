"""Prints qwen-tts's ms a frame. Runs in its own environment: MODEL CLIP TEXT FRAMES"""

import sys
import time
from importlib.machinery import ModuleSpec
from typing import Any
from unittest import mock

import soundfile
import torch


def load_official(folder: str, dtype: torch.dtype) -> Any:
    """Load a checkpoint with the official package."""
    import transformers.modeling_utils  # noqa: F401  (it must see that torchaudio is absent)

    # Only the 25 Hz code uses torchaudio, which has no build for this torch.
    for name in ("torchaudio", "torchaudio.compliance", "torchaudio.compliance.kaldi"):
        sys.modules.setdefault(name, mock.MagicMock(__spec__=ModuleSpec(name, None)))
    from qwen_tts import Qwen3TTSModel

    return Qwen3TTSModel.from_pretrained(folder, dtype=dtype)


def main(folder: str, clip: str, text: str, frames: str) -> None:
    """Print the official package's time for each frame, in ms."""
    features = torch.cpu.get_capabilities()  # emulated bfloat16 would be an unfair comparison
    has_bfloat16 = features.get("avx512_bf16") or features.get("amx_bf16")
    model = load_official(folder, torch.bfloat16 if has_bfloat16 else torch.float32)
    voice = model.create_voice_clone_prompt(
        soundfile.read(clip, dtype="float32"), x_vector_only_mode=True
    )
    for limit in (4, int(frames) + 1):  # a warm-up first; it gives one frame fewer than its limit
        started = time.perf_counter()
        (audio,), _ = model.generate_voice_clone(
            text, "Auto", voice_clone_prompt=voice, max_new_tokens=limit, non_streaming_mode=True
        )
    print(1000 * (time.perf_counter() - started) / (len(audio) / 1920))


if __name__ == "__main__":
    main(*sys.argv[1:])

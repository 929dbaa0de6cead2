"""Runs the cases through qwen-tts, in its own environment.

python -m tests.parity.official CHECKPOINTS OUT.npz SAMPLE_STEP [CASE ...]
"""

import sys
from functools import cache
from pathlib import Path
from unittest import mock

import numpy as np
import torch
from safetensors import safe_open

from benchmarks.official import load_official
from tests.parity.cases import CASES, SAMPLED, SAMPLING, long_codes, reference_audio


@cache
def load(folder):
    tts = load_official(str(folder), torch.float32)
    # The official loader only warns of a tensor that it lacks, and keeps random values for it.
    for module, part in ((tts.model, "."), (tts.model.speech_tokenizer.model, "speech_tokenizer")):
        with safe_open(Path(folder) / part / "model.safetensors", "pt") as stored:
            assert set(stored.keys()) == set(module.state_dict())
    return tts


def speak(tts, case, **settings):
    """The codes and the audio."""
    settings = {
        "text": case.text,
        "language": case.language,
        "non_streaming_mode": case.layout == "whole",
        "max_new_tokens": case.frames + 1,
        "do_sample": False,
        "subtalker_dosample": False,
    } | settings
    generate, drawn = tts.model.generate, []

    def keeping_codes(**arguments):
        drawn.append(generate(**arguments))
        return drawn[-1]

    with mock.patch.object(tts.model, "generate", keeping_codes):
        if case.speaker:
            audio, _ = tts.generate_custom_voice(
                speaker=case.speaker, instruct=case.instruction, **settings
            )
        elif case.instruction:
            audio, _ = tts.generate_voice_design(instruct=case.instruction, **settings)
        else:
            audio, _ = tts.generate_voice_clone(
                ref_audio=(reference_audio(case), 24_000),
                ref_text=case.transcript,
                x_vector_only_mode=case.transcript is None,
                **settings,
            )
    return drawn[0][0][0].numpy(), audio[0]


def sampled(tts):
    """A sampled take, with the distribution behind each of its draws."""
    settings = {k.replace("predictor_", "subtalker_"): value for k, value in SAMPLING.items()}
    torch.manual_seed(0)
    with mock.patch("torch.multinomial", wraps=torch.multinomial) as draw:
        codes, _ = speak(tts, SAMPLED, **settings, do_sample=True, subtalker_dosample=True)
    chances = [call.args[0][0].numpy() for call in draw.call_args_list[: codes.size]]
    return {"sampled/codes": codes, "sampled/chances": np.concatenate(chances)}


@torch.inference_mode()
def main(root, out, step, only):
    results = {}
    for name in only or CASES:
        case = CASES[name]
        tts = load(root / case.kind)
        codes, audio = speak(tts, case)
        # It finds where a reference ends by a division that may round down by one sample.
        audio = audio[-len(codes) * 1920 :]
        results |= {f"{name}/codes": codes.astype(np.int16), f"{name}/audio": audio[::step]}
        if case.transcript:
            (voice,) = tts.create_voice_clone_prompt((reference_audio(case), 24_000), "Unused.")
            results[f"{name}/reference"] = voice.ref_code.numpy().astype(np.int16)
            results[f"{name}/x_vector"] = voice.ref_spk_embedding.numpy()
    if not only:
        results |= sampled(load(root / SAMPLED.kind))
        decoder = tts.model.speech_tokenizer.model.decoder
        results["long/audio"] = decoder(torch.from_numpy(long_codes().T[None]))[
            0, 0, ::step
        ].numpy()
    np.savez_compressed(out, **results)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]), sys.argv[4:])

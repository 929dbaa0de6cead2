"""This module writes `mini`'s config and vocabulary in the released checkpoints' format."""

from __future__ import annotations

import json
import string
from pathlib import Path

from tokenizers import pre_tokenizers

from studio.train.mini.clips import CODEBOOKS

CODEC = "kyutai/mimi"
WIDTH = 256
PRESETS = {  # narrator and semitones
    "deep": ("john", -2.0),
    "mellow": ("john", 2.5),
    "warm": ("ljspeech", -3.0),
    "bright": ("ljspeech", 0.5),
}
_SPOKEN = string.ascii_lowercase + " ',.?!;-"
# The corpus lacks these characters, so each is read as one that it has. Others read as a space.
_ALIKE = {"\u2018": "'", "\u2019": "'", ":": ",", "\u2013": ",", "\u2014": ",", "\u2026": "."}
_ALIKE |= dict.fromkeys('"()\n\u201c\u201d', " ")
_CONTROLS = ("im_start", "im_end", "tts_bos", "tts_eos", "tts_pad")


def _as_bytes(character: str) -> str:
    return pre_tokenizers.ByteLevel(False, use_regex=False).pre_tokenize_str(character)[0][0]


def _merges() -> list[tuple[str, str]]:
    """Return only the BPE merges that make each typographic mark one token."""
    marks = [_as_bytes(mark) for mark in _ALIKE]
    return list(dict.fromkeys((m[:n], m[n]) for m in marks for n in range(1, len(m))))


def _vocabulary() -> dict[str, int]:
    merged = [left + right for left, right in _merges()]
    tokens = [*sorted(pre_tokenizers.ByteLevel.alphabet()), *merged, "assistant", *_CONTROLS]
    return {token: index for index, token in enumerate(tokens)}


def read_as() -> list[int]:
    """Return, for each text id, the id whose embedding it shares."""
    vocabulary = _vocabulary()
    shared = {c: c.lower() for c in _SPOKEN + string.ascii_uppercase} | _ALIKE
    tokens = {_as_bytes(character): _as_bytes(alike) for character, alike in shared.items()}
    tokens |= {token: token for token in ("assistant", *_CONTROLS)}
    return [vocabulary[tokens.get(token, _as_bytes(" "))] for token in vocabulary]


def _transformer_config(layers: int, width: int, mlp_width: int) -> dict[str, float]:
    return {
        "num_hidden_layers": layers,
        "hidden_size": width,
        "intermediate_size": mlp_width,
        "num_attention_heads": width // 64,
        "num_key_value_heads": width // 64,
        "head_dim": 64,
        "rms_norm_eps": 1e-6,
        "rope_theta": 1000,
        "num_code_groups": CODEBOOKS,
    }


def write_blueprint(folder: Path) -> None:
    """Write every file of the checkpoint except its weights."""
    vocabulary = _vocabulary()
    config = {
        "model_type": "qwen3_tts",
        "tokenizer_type": "qwen3_tts_tokenizer_12hz",
        "tts_model_type": "base",
        **{f"{name}_token_id": vocabulary[name] for name in _CONTROLS},
        "speaker_encoder_config": {
            "enc_dim": WIDTH,
            "enc_channels": [48, 48, 48, 96],
            "enc_kernel_sizes": [3, 3, 3, 1],
            "enc_dilations": [1, 2, 3, 1],
            "enc_attention_channels": 32,
            "enc_res2net_scale": 2,
            "enc_se_channels": 16,
        },
        "talker_config": {
            **_transformer_config(6, WIDTH, 704),
            "code_predictor_config": {**_transformer_config(2, 192, 512), "vocab_size": 2048},
            "vocab_size": 3072,
            "text_vocab_size": len(vocabulary),
            "text_hidden_size": 128,
            "codec_pad_id": 2148,
            "codec_bos_id": 2149,
            "codec_eos_token_id": 2150,
            "codec_think_id": 2154,
            "codec_nothink_id": 2155,
            "codec_think_bos_id": 2156,
            "codec_think_eos_id": 2157,
            "codec_language_id": {"english": 2050},
            "spk_id": {name: 3000 + index for index, name in enumerate(PRESETS)},
        },
        "onset": {
            "codec": CODEC,
            "about": "mini is a small stand-in, not Qwen3-TTS: it speaks English only, "
            "and its clones follow a reference's pitch within its two synthetic voices.",
            "follows_descriptions": True,
            "attributes": ["gender", "pitch", "pace"],
            "max_text_characters": 110,
            "max_reference_seconds": 6,
            "fed_text": False,
            "alphabet": _SPOKEN + "".join(_ALIKE),
        },
    }
    # At the released temperature of 0.9, a model this small makes many word errors in male voices.
    generation = {"temperature": 0.4, "top_k": 50, "top_p": 1.0, "repetition_penalty": 1.05}
    generation |= {"subtalker_temperature": 0.4, "subtalker_top_k": 50, "subtalker_top_p": 1.0}
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in (("config", config), ("generation_config", generation)):
        (folder / f"{name}.json").write_text(json.dumps(content, indent=2) + "\n")
    (folder / "vocab.json").write_text(json.dumps(vocabulary) + "\n")
    (folder / "merges.txt").write_text("".join(f"{a} {b}\n" for a, b in _merges()), "utf-8")

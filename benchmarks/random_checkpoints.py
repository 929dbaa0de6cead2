"""Checkpoints in the released format, with every tensor drawn at random from its name."""

from __future__ import annotations

import json
import shutil
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import save_file
from tokenizers import pre_tokenizers
from torch import Tensor, nn

from studio.model.codec import build_codec
from studio.model.config import Json, read_config
from studio.model.talker import SpeechModel
from studio.model.weights import stored_tensors

CODEBOOK_SIZE = 128
LANGUAGES = [
    *("chinese", "english", "german", "italian", "portuguese"),
    *("spanish", "japanese", "korean", "french", "russian"),
]
# As released: the type, and the size that decides the predictor's projection and instructions.
KINDS = {
    "small-base": ("base", "0b6"),
    "large-base": ("base", "1b7"),
    "small-presets": ("custom_voice", "0b6"),
    "large-presets": ("custom_voice", "1b7"),
    "design": ("voice_design", "1b7"),
}
CONTROLS = ["<|endoftext|>", "<|im_start|>", "<|im_end|>", "<tts_pad>", "<tts_bos>", "<tts_eos>"]
_RELEASED_CODEC = {
    "num_hidden_layers": 8,
    "hidden_size": 512,
    "head_dim": 64,
    "codebook_size": 2048,
}
_RELEASED_ENCODER = _RELEASED_CODEC | {
    "intermediate_size": 2048,
    "num_attention_heads": 8,
    "num_key_value_heads": 8,
    "num_filters": 64,
    "num_quantizers": 32,
    "codebook_dim": 256,
}
_RELEASED_DECODER = _RELEASED_CODEC | {
    "intermediate_size": 1024,
    "num_attention_heads": 16,
    "num_key_value_heads": 16,
    "codebook_dim": 512,
    "latent_dim": 1024,
    "decoder_dim": 1536,
}


def write_json(file: Path, content: Json) -> None:
    """Write one of a checkpoint's JSON files."""
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps(content))


def random_tensor(name: str, shape: tuple[int, ...]) -> Tensor:
    """Return seeded random values on a scale that suits the tensor's name."""
    random = np.random.default_rng(zlib.crc32(name.encode()))
    values = random.standard_normal(shape, np.float32)
    if "cluster_usage" in name:
        values = np.exp(0.3 * values)
    elif len(shape) == 1:
        is_gain = name.endswith(("weight", "scale", "gamma"))
        values = 0.2 * values + 1 if is_gain else 0.02 * values
        values *= 10 if name.endswith(("alpha", "beta")) else 1
    elif "embed" not in name:
        values /= np.sqrt(np.prod(shape[1:]))
    if name.startswith("decoder.decoder.") and name.endswith("conv.weight"):
        if name.endswith("block.1.conv.weight"):  # transposed: two taps of every input meet
            values *= np.sqrt(np.prod(shape[1:]) / (2 * shape[0]))
        # Keeps the audio loud but inside the clamp, where errors show.
        values *= 0.1 if shape[0] == 1 else 0.6
    if name == "encoder.encoder.layers.0.conv.weight":
        values *= 200  # so that the sound, not the biases, picks the codes
    return torch.from_numpy(values)


def write_random_weights(module: nn.Module, file: Path, dtype: torch.dtype = torch.float32) -> None:
    """Write a safetensors file with every tensor that a module needs."""
    shapes = {name: tuple(tensor.shape) for name, tensor in stored_tensors(module).items()}
    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        tensors = pool.map(lambda name: random_tensor(name, shapes[name]).to(dtype), shapes)
        save_file(dict(zip(shapes, tensors, strict=True)), file)


def transformer(width: int, heads: int, kv_heads: int, **extra: Any) -> dict[str, Any]:
    """Return the config of a small transformer."""
    return {
        "num_hidden_layers": 2,
        "hidden_size": width,
        "intermediate_size": width + 16,
        "num_attention_heads": heads,
        "num_key_value_heads": kv_heads,
        "head_dim": 16,
        "rope_theta": 10_000,
        **extra,
    }


def write_codec(folder: Path, released: bool = False) -> None:
    """Write a random codec, which is small unless it has the released shapes."""
    rates = {"input_sample_rate": 24_000, "output_sample_rate": 24_000}
    encoder = transformer(32, 2, 2, norm_eps=1e-5, sliding_window=250, hidden_act="gelu") | {
        "num_filters": 4,
        "upsampling_ratios": [8, 6, 5, 4],
        "upsample_groups": 32,
        "kernel_size": 7,
        "last_kernel_size": 3,
        "residual_kernel_size": 3,
        "num_residual_layers": 1,
        "dilation_growth_rate": 2,
        "compress": 2,
        "num_quantizers": 18,
        "codebook_size": CODEBOOK_SIZE,
        "codebook_dim": 16,
        "vector_quantization_hidden_dimension": 16,
    }
    decoder = transformer(24, 2, 2, rms_norm_eps=1e-5, sliding_window=72) | {
        "num_quantizers": 16,
        "codebook_size": CODEBOOK_SIZE,
        "codebook_dim": 32,
        "latent_dim": 40,
        "decoder_dim": 64,
        "upsample_rates": [8, 5, 4, 3],
        "upsampling_ratios": [2, 2],
    }
    if released:
        encoder, decoder = encoder | _RELEASED_ENCODER, decoder | _RELEASED_DECODER
    config = {"model_type": "qwen3_tts_tokenizer_12hz", **rates}
    write_json(
        folder / "config.json", config | {"encoder_config": encoder, "decoder_config": decoder}
    )
    write_json(
        folder / "preprocessor_config.json",
        {"feature_extractor_type": "EncodecFeatureExtractor", "sampling_rate": 24_000},
    )
    write_random_weights(build_codec(folder), folder / "model.safetensors")


def write_tokenizer(folder: Path) -> dict[str, int]:
    """Write a small tokenizer, and return its vocabulary."""
    words = ["assistant", "user", "Ġthe"]
    merges = [(word[:n], word[n]) for word in words for n in range(1, len(word))]
    tokens = [*sorted(pre_tokenizers.ByteLevel.alphabet()), *(a + b for a, b in merges)]
    write_json(folder / "vocab.json", {token: index for index, token in enumerate(tokens)})
    (folder / "merges.txt").write_text("".join(f"{a} {b}\n" for a, b in merges), "utf-8")
    ids = {token: index for index, token in enumerate(CONTROLS, start=len(tokens))}
    added = {str(index): {"content": token, "special": True} for token, index in ids.items()}
    write_json(
        folder / "tokenizer_config.json",
        {"tokenizer_class": "Qwen2Tokenizer", "added_tokens_decoder": added},
    )
    write_json(folder / "preprocessor_config.json", {"processor_class": "Qwen3TTSProcessor"})
    return ids


def write_checkpoint(folder: Path, kind: str, codec_folder: Path, released: bool = False) -> None:
    """Tiny, or with the `released` sizes in everything but the text's vocabulary."""
    model_type, size = KINDS[kind]
    ids, width = write_tokenizer(folder), 32 if size == "0b6" else 48
    codebook_size = 2048 if released else CODEBOOK_SIZE
    control = iter(range(codebook_size + 100, codebook_size + 1024))
    tags = ["pad", "bos", "eos_token", "think", "nothink", "think_bos", "think_eos"]
    presets = model_type == "custom_voice"
    common = {"rms_norm_eps": 1e-6, "num_code_groups": 16}
    talker: dict[str, Any] = transformer(width, 4, 2, **common) | {
        "code_predictor_config": transformer(32, 4, 2, vocab_size=codebook_size, **common),
        "vocab_size": codebook_size + 1024,
        "text_vocab_size": max(ids.values()) + 1,
        "text_hidden_size": 40,
        "rope_scaling": {"interleaved": True, "mrope_section": [4, 2, 2], "rope_type": "default"},
        **{f"codec_{tag}_id": next(control) for tag in tags},
        "codec_language_id": {name: next(control) for name in [*LANGUAGES, "sichuan_dialect"]},
        "spk_id": {"ryan": next(control), "eric": next(control)} if presets else {},
        "spk_is_dialect": {"ryan": False, "eric": "sichuan_dialect"} if presets else {},
    }
    config = {
        "model_type": "qwen3_tts",
        "tokenizer_type": "qwen3_tts_tokenizer_12hz",
        "tts_model_type": model_type,
        "tts_model_size": size,
        **{f"{token.strip('<|>')}_token_id": ids[token] for token in CONTROLS[1:]},
        "talker_config": talker,
        "speaker_encoder_config": {
            "enc_dim": width,
            "enc_channels": [16, 16, 16, 16, 48],
            "enc_attention_channels": 8,
            "enc_se_channels": 8,
        },
    }
    if released:
        width = 1024 if size == "0b6" else 2048
        talker |= _released_stack(28, width) | {"text_hidden_size": 2048}
        talker["code_predictor_config"] |= _released_stack(5, 1024)
        config["speaker_encoder_config"] = {"enc_dim": width}
    write_json(folder / "config.json", config)
    write_json(folder / "generation_config.json", {"temperature": 0.9, "repetition_penalty": 1.05})
    with torch.device("meta"):
        model = SpeechModel(read_config(folder))
    dtype = torch.bfloat16 if released else torch.float32
    write_random_weights(model, folder / "model.safetensors", dtype)
    (folder / "speech_tokenizer").symlink_to(codec_folder)


def _released_stack(layers: int, width: int) -> dict[str, Any]:
    sizes = {"num_hidden_layers": layers, "intermediate_size": 3 * width, "head_dim": 128}
    return transformer(width, 16, 8, rope_theta=1_000_000, **sizes)


def write_all(root: Path) -> Path:
    """Write a small checkpoint of each kind, and return their parent folder."""
    write_codec(root / "codec")
    for kind in KINDS:
        write_checkpoint(root / kind, kind, root / "codec")
    return root


def write_full_size(folder: Path, released: Path, tokenizer: Path) -> None:
    """Random weights under a released checkpoint's own JSON files."""
    for source in (released, tokenizer):
        shutil.copytree(source, folder, dirs_exist_ok=True, copy_function=shutil.copyfile)
    codec = folder / "speech_tokenizer"
    for made in (folder, codec):
        made.chmod(0o755)
    write_random_weights(build_codec(codec), codec / "model.safetensors")
    with torch.device("meta"):
        model = SpeechModel(read_config(folder))
    write_random_weights(model, folder / "model.safetensors", torch.bfloat16)

"""This module has Piper read at a chosen pitch and pace, and aligns its speech with the text."""

from __future__ import annotations

import re
import unicodedata
from dataclasses import dataclass

import numpy as np
import onnx
import onnxruntime
import soxr
import torch
from huggingface_hub import hf_hub_download
from piper import PiperVoice
from torch import Tensor
from torch.nn import functional as F

from studio.audio import SAMPLE_RATE, Samples

NO_SOUND = 0  # the phoneme label of a pause
_VOICES = "rhasspy/piper-voices"
_HOP = 256
# Piper's noise is kept low, which leaves a small model less random variation to learn.
_NOISE = 0.2
_DURATION_NOISE = 0.1
_SPEECH_RMS = 0.07


@dataclass(frozen=True)
class AlignedSpeech:
    """This holds audio with the phoneme and the place in the text of every sample."""

    audio: Samples
    phoneme: np.ndarray
    place: np.ndarray


def piper_files(name: str) -> tuple[str, str]:
    """Download a US English Piper voice, and return the paths of its model and its config."""
    stem = f"en/en_US/{name}/medium/en_US-{name}-medium.onnx"
    return hf_hub_download(_VOICES, stem), hf_hub_download(_VOICES, f"{stem}.json")


class Narrator:
    """A narrator is one Piper voice that also reports how long each phoneme lasts."""

    def __init__(self, name: str, dtype: torch.dtype) -> None:
        model, config = piper_files(name)
        self._piper = PiperVoice.load(model, config)
        self._symbols = {ids[0]: s for s, ids in self._piper.config.phoneme_id_map.items()}
        self._word_sounds: dict[str, int] = {}
        network = onnx.load(model)
        self._vocoder = _Vocoder(network, dtype)
        self._front = _without_vocoder(network)

    def read(self, text: str, semitones: float, pace: float) -> AlignedSpeech:
        """Synthesise a text, shifted by `semitones`, at `pace` times the voice's usual speed."""
        shift = 2 ** (semitones / 12)
        ids = np.array(self._ids(text))
        # Resampling raises the pitch and hurries the reading alike, so Piper reads slower by it.
        scales = np.array([_NOISE, shift / pace, _DURATION_NOISE], np.float32)
        latent, hops = self._front.run(
            None, {"input": ids[None], "input_lengths": np.array([len(ids)]), "scales": scales}
        )
        rate = self._piper.config.sample_rate * shift
        audio = soxr.resample(self._vocoder(torch.from_numpy(latent)).numpy(), rate, SAMPLE_RATE)
        audio *= _SPEECH_RMS / audio.std()

        ends = np.cumsum(hops.ravel()) * _HOP * SAMPLE_RATE / rate
        loud = np.flatnonzero(np.abs(audio) > _SPEECH_RMS / 7)
        kept = np.arange(max(loud[0] - 120, 0), min(loud[-1] + 1000, len(audio)))
        playing = np.searchsorted(ends, kept).clip(max=len(ids) - 1)
        phoneme, place = self._align(text, ids)
        return AlignedSpeech(audio[kept], phoneme[playing], place[playing])

    def _ids(self, text: str) -> list[int]:
        return self._piper.phonemes_to_ids([p for s in self._piper.phonemize(text) for p in s])

    def _is_sound(self, symbol_id: int) -> bool:
        return unicodedata.category(self._symbols[symbol_id][0]) in ("Ll", "Lo")

    def _align(self, text: str, ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each id's phoneme, and the character that spells it, to within about one."""
        sounds = np.array([self._is_sound(i) for i in ids])
        pauses = np.array([self._symbols[i] in ",.;?!" for i in ids])
        latest = np.maximum.accumulate(np.where(sounds | pauses, np.arange(len(ids)), 0))
        phoneme = np.where(sounds[latest], ids[latest], NO_SOUND)

        counts = [0.0]
        places = [0.0]
        for word in re.finditer(r"[\w']+", text):
            if word[0] not in self._word_sounds:
                self._word_sounds[word[0]] = sum(map(self._is_sound, self._ids(word[0])))
            counts += [counts[-1] + 1e-3, counts[-1] + self._word_sounds[word[0]]]
            places += [word.start() - 0.5, word.end() - 0.5]
        said = (np.cumsum(sounds) - 0.5) * counts[-1] / sounds.sum()
        return phoneme, np.interp(said, counts, places) + pauses[latest]


def _without_vocoder(network: onnx.ModelProto) -> onnxruntime.InferenceSession:
    """Cut Piper's graph off at its latent frames, and add each phoneme's duration as an output."""
    graph = network.graph
    first = next(n for n, node in enumerate(graph.node) if node.name.startswith("/dec/"))
    durations = next(node.output[0] for node in graph.node if node.op_type == "Ceil")
    graph.output.pop()
    graph.output.extend(
        onnx.ValueInfoProto(name=n) for n in (graph.node[first].input[0], durations)
    )
    del graph.node[first:]
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(network.SerializeToString(), options)


class _Vocoder:
    """This runs Piper's HiFi-GAN in torch, where bfloat16 is twice as fast as onnxruntime."""

    _STRIDES = (8, 8, 4)
    _DILATIONS = ((1, 2), (2, 6), (3, 12))
    _LENGTH_STEP = 32  # every new shape costs a kernel compilation

    def __init__(self, network: onnx.ModelProto, dtype: torch.dtype) -> None:
        self._dtype = dtype
        self._weights = {
            stored.name.removeprefix("dec."): self._laid_out(onnx.numpy_helper.to_array(stored))
            for stored in network.graph.initializer
            if stored.name.startswith("dec.")
        }

    def _laid_out(self, values: np.ndarray | Tensor) -> Tensor:
        x = torch.asarray(values, dtype=self._dtype, copy=True)
        return x[:, :, None].contiguous(memory_format=torch.channels_last) if x.ndim == 3 else x

    def _conv(self, name: str, x: Tensor, dilation: int = 1) -> Tensor:
        weight = self._weights[f"{name}.weight"]
        bias = self._weights.get(f"{name}.bias")
        return F.conv2d(x, weight, bias, 1, (0, weight.shape[-1] // 2 * dilation), (1, dilation))

    def __call__(self, latent: Tensor) -> Tensor:
        hops = latent.shape[-1]
        x = self._laid_out(F.pad(latent, (0, -hops % self._LENGTH_STEP), mode="replicate"))
        x = self._conv("conv_pre", x)
        for level, stride in enumerate(self._STRIDES):
            weight, bias = (self._weights[f"ups.{level}.{part}"] for part in ("weight", "bias"))
            x = F.conv_transpose2d(
                F.leaky_relu(x, 0.1), weight, bias, (1, stride), (0, stride // 2)
            )
            active = F.leaky_relu(x, 0.1)
            branches = []
            for block, (near, far) in enumerate(self._DILATIONS, start=3 * level):
                y = self._conv(f"resblocks.{block}.convs.0", active, near).add_(x)
                branches.append(
                    self._conv(f"resblocks.{block}.convs.1", F.leaky_relu(y, 0.1), far).add_(y)
                )
            x = branches[0].add_(branches[1]).add_(branches[2]).div_(3)
        return self._conv("conv_post", F.leaky_relu(x)).float().tanh().ravel()[: hops * _HOP]

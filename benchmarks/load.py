"""Many callers at once on `mini`, through the API: python -m benchmarks.load

Three copies of `mini` take turns in two places, so models are really unloaded and loaded.
"""

from __future__ import annotations

import json
import os
import random
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import Any

import httpx
import numpy as np
import psutil
import typer
from websockets.sync.client import connect

from benchmarks.scoring import SENTENCES, transcribe, word_error_rate
from studio.paths import ASSETS

_MODELS = {"mini": 90, "0.6B-Base": 5, "1.7B-Base": 5}  # and how often each is asked for
_KINDS = {"whole": 35, "stream": 25, "socket": 10, "cancel": 10, "disconnect": 10, "bad": 10}
_VOICES = ("alloy", "onyx", "warm", "deep")
_BAD = ({"input": ""}, {"voice": "nobody"}, {"speed": 9}, {"input": "你好"}, {"language": "x"})


def free_port() -> int:
    """Return a loopback port that nothing listens on."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def running_studio(model: str = "mini") -> Iterator[tuple[str, psutil.Process]]:
    """Its address and its process. A folder of a released model's name stands in for that model."""
    port, root = free_port(), Path(__file__).parents[1]
    command = [sys.executable, "-m", "app", "--model", model, "--port", str(port)]
    with tempfile.TemporaryDirectory() as folder:
        for name in _MODELS.keys() - {"mini", model}:
            shutil.copytree(ASSETS / "mini", Path(folder, name))
        environment = os.environ | {"PYTHONPATH": str(root)}
        with subprocess.Popen(
            command, cwd=folder, env=environment, stdout=subprocess.PIPE
        ) as served:
            try:
                assert served.stdout is not None
                served.stdout.readline()
                yield f"127.0.0.1:{port}", psutil.Process(served.pid)
            finally:
                served.terminate()


class Crowd:
    """Each answer is held against what the same request gave when it had the studio to itself."""

    def __init__(self, address: str, cases: int) -> None:
        self._address, self._client = address, httpx.Client(timeout=300)
        self._url = f"http://{address}/v1/audio/speech"
        self._cases = [
            {"input": text, "voice": _VOICES[n % 4], "seed": n, "response_format": "pcm"}
            for n, text in enumerate(SENTENCES[:cases])
        ]
        self._alone = [self._whole(case) for case in self._cases]
        self._others: list[tuple[int, np.ndarray]] = []

    def call(self, number: int) -> str:
        """What came of it."""
        dice = random.Random(number)
        kind, model = (dice.choices([*d], [*d.values()])[0] for d in (_KINDS, _MODELS))
        case = dice.randrange(len(self._cases))
        body = self._cases[case] | {"model": model}
        if kind == "bad":
            status = self._client.post(self._url, json=body | dice.choice(_BAD)).status_code
            return "refused as bad" if status == 400 else f"WRONG status {status}"
        if kind in ("cancel", "disconnect"):
            return self._leave(body, dice.random() if kind == "disconnect" else None)
        audio = {"whole": self._whole, "stream": self._stream, "socket": self._socket}[kind](body)
        alone = self._alone[case]
        if len(audio) == len(alone) and np.abs(audio - alone).max() < 0.02:
            return "the same take as alone"
        self._others.append((case, audio))
        return "another take"

    def crossed(self) -> int:
        """Of the takes that a batch's rounding changed, those nearer to another caller's text."""
        texts = [str(case["input"]) for case in self._cases]
        heard = transcribe([audio for _, audio in self._others])
        return sum(
            min(texts, key=lambda text: word_error_rate([text], [said])) != texts[case]
            for (case, _), said in zip(self._others, heard, strict=True)
        )

    def _whole(self, body: dict[str, Any]) -> np.ndarray:
        return self._stream(body | {"stream": False})

    def _stream(self, body: dict[str, Any]) -> np.ndarray:
        response = self._client.post(self._url, json=body).raise_for_status()
        self._check(
            body, self._client.get(f"{self._url}/{response.headers['x-request-id']}").json()
        )
        return _samples(response.content)

    def _socket(self, body: dict[str, Any]) -> np.ndarray:
        with connect(f"ws://{self._address}/v1/audio/speech", open_timeout=300) as peer:
            peer.send(json.dumps(body | {"input": body["input"][:5]}))
            peer.send(json.dumps({"input": body["input"][5:], "end": True}))
            messages = list(peer)
        self._check(body, json.loads(messages[-1])["report"])
        return _samples(b"".join(m for m in messages if isinstance(m, bytes)))

    def _check(self, body: dict[str, Any], report: dict[str, Any]) -> None:
        told = report["status"], report["model"], report["seed"]
        assert told == ("done", body.get("model", "mini"), body["seed"]), report

    def _leave(self, body: dict[str, Any], seconds: float | None) -> str:
        """After the first audio or, given `seconds`, after so long a wait for a whole file."""
        long = body | {"input": " ".join(SENTENCES), "stream": seconds is None}
        try:
            with self._client.stream(
                "POST", self._url, json=long, timeout=seconds or 300
            ) as answer:
                next(answer.raise_for_status().iter_bytes())
        except httpx.TimeoutException:
            return "left while waiting"
        return "left in mid-stream"


def _samples(pcm: bytes) -> np.ndarray:
    return np.frombuffer(pcm, "<i2") / np.float32(2**15)


def main(requests: int = 1_000, callers: int = 16, cases: int = 24) -> None:
    """Run the load, and print what went wrong and how the memory moved."""
    with running_studio() as (address, process), ThreadPoolExecutor(callers) as pool:
        crowd, outcomes, memory = Crowd(address, cases), Counter[str](), []
        started, threads = time.perf_counter(), process.num_threads()
        for outcome in pool.map(crowd.call, range(requests)):
            outcomes[outcome] += 1
            memory.append(process.memory_info().rss / 1e6)
        print(f"{requests:,} requests from {callers} in {time.perf_counter() - started:.0f} s")
        time.sleep(2)
        print(f"Afterwards: {process.cpu_percent(2):.0f}% of a core;", end=" ")
        print(f"{process.num_threads()} threads, and {threads} before")
    print(*(f"{count:6,} {outcome}" for outcome, count in outcomes.most_common()), sep="\n")
    print(f"{crowd.crossed():6,} crossed")
    fifths = [median(part) for part in np.array_split(memory, 5)]
    print("Memory by fifths, MB:", *(f"{fifth:,.0f}" for fifth in fifths))
    print(f"The last fifth over the second: {fifths[-1] / fifths[1]:.2f}x")


if __name__ == "__main__":
    typer.run(main)

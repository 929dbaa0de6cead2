"""What chat clients, containers and scripts need of the API."""

import json
import signal
import socket
import time
from contextlib import suppress

import httpx
import numpy as np
import openai
import pytest
from websockets.sync.client import connect

from benchmarks.noises import with_noise
from studio.audio.encoding import encode_audio
from studio.resolve.examples import EXAMPLE_VOICES
from studio.server import deadline
from tests.components.browser import serving
from tests.server.conftest import asked, decoded, streamed, whole
from tests.server.test_streams import until
from tests.speech import MAN


@pytest.mark.parametrize("text", ["...", "---", "🙂", "ℹ️"])
def test_a_text_with_no_words_is_a_short_silence(client, text):
    with connect(client.socket_url) as peer:
        peer.send(json.dumps({"input": text, "end": True}))
        answers = [until(peer, "speech.audio.done"), whole(client, text), streamed(client, text)]
    for audio, report in answers:
        assert (len(audio), audio.any()) == (6_000, False)
        assert "short silence" in json.dumps(report)
    mp3 = decoded(client.audio.speech.create(**asked(text)).content)
    assert len(mp3) == pytest.approx(6_000, abs=1_200)


def test_open_webui_finds_the_models(client):
    listed = client.plain.get("audio/models").json()["models"]
    assert [model["id"] for model in listed] == [model.id for model in client.models.list()]


def test_a_voice_is_added_listed_spoken_and_deleted(client, library):
    noisy = encode_audio(with_noise(np.pad(MAN, 24_000), "hum"), "MP3", synthetic=False)
    name, sample = "Zoë/2 <b>", ("../../clip.mp3", noisy)
    added = client.audio.voices.create(name=name, audio_sample=sample, consent="any")
    assert (added.id, added.in_context, "hum" in added.warnings[0]) == (name, False, True)
    listed = {voice["id"]: voice for voice in client.plain.get("audio/voices").json()["voices"]}
    assert listed[name]["seconds"] == pytest.approx(library.voices.get(name).seconds, abs=1e-3)
    assert "hum" in " ".join(whole(client, "Hello there.", name)[1]["notes"])
    with pytest.raises(openai.ConflictError, match="already a voice"):
        client.audio.voices.create(name=name.upper(), audio_sample=sample, consent="any")
    assert client.plain.delete("audio/voices/ZOË%2F2%20%3Cb%3E").json()["id"] == name
    assert library.voices.find(name) is None
    for gone in ("ZOË%2F2%20%3Cb%3E", "alloy"):
        assert client.plain.delete(f"audio/voices/{gone}").status_code == 404


@pytest.mark.slow
def test_a_new_voices_transcript_is_checked(client, library):
    def add(**fields):
        files = {"audio_sample": EXAMPLE_VOICES[1].clip.read_bytes()}
        return client.plain.post("audio/voices", data={"name": "Tom"} | fields, files=files)

    wrong = add(transcript="We ordered pizza and watched movies in the long winter evenings.")
    assert (wrong.status_code, "Whisper hears" in wrong.text) == (400, True)
    assert library.voices.find("Tom") is None
    assert add(transcribe="true", stretch="0-4").json()["transcript"].startswith("I left the keys")
    assert library.voices.delete("Tom").card.in_context


@pytest.mark.parametrize(
    ("sent", "status", "complaint"),
    [
        ({"json": {"name": "A", "audio_sample": "/etc/hostname"}}, 400, "multipart form"),
        ({"files": {"audio_sample": b"RIFF"}}, 400, 'name\\" cannot be used'),
        ({"data": {"name": "A"}, "files": {"audio_sample": b"Minutes"}}, 400, "is not audio"),
        ({"data": {"name": "A"}, "files": [("audio_sample", b"a")] * 2}, 400, "Too many files"),
        ({"content": iter([b"a"])}, 411, "state its length"),
    ],
    ids=range(5),
)
def test_a_bad_voice_is_refused_and_nothing_is_saved(client, library, sent, status, complaint):
    response = client.plain.post("audio/voices", **sent)
    assert (response.status_code, complaint in response.text) == (status, True), response.text
    assert ("/tmp" in response.text, library.voices.find("A")) == (False, None)


def answer_to(client, path, length, pieces):
    with socket.create_connection((client.base_url.host, client.base_url.port), 60) as raw:
        head = f"Host: localhost\r\nContent-Length: {length}\r\n"
        head += "Content-Type: multipart/form-data; boundary=a\r\n"
        raw.sendall(f"POST {path} HTTP/1.1\r\n{head}\r\n".encode())
        with suppress(ConnectionError):
            for piece in pieces:
                raw.sendall(piece)
                time.sleep(0.05)
        return raw.makefile("rb").readline()


@pytest.mark.parametrize(
    "path", ["/v1/audio/speech", "/v1/audio/voices", "/gradio_api/run/predict"]
)
def test_a_body_that_never_ends_is_timed_out(client, monkeypatch, path):
    monkeypatch.setattr(deadline, "BODY_SECONDS", 0.3)
    opening = b'--a\r\nContent-Disposition: form-data; name="name"\r\n\r\n'
    assert b"408" in answer_to(client, path, 10_000, [opening])
    assert b"408" in answer_to(client, path, 10_000, [opening, *[b" "] * 20])


def test_a_slow_but_steady_body_is_not(client, monkeypatch):
    monkeypatch.setattr(deadline, "BODY_SECONDS", 1)
    pieces = [*[b" " * 2_000] * 30, b'{"input": "..."}']
    assert b"200" in answer_to(client, "/v1/audio/speech", sum(map(len, pieces)), pieces)


def test_an_upload_past_the_limit_is_refused_before_it_is_sent(client):
    assert b"413" in answer_to(client, "/v1/audio/voices", 300_000_000, [])


@pytest.mark.slow
def test_sigterm_ends_each_stream_with_an_error(checkpoints):
    body = {"input": "It goes on. " * 2_000, "postprocess": "off", "response_format": "pcm"}
    with (
        serving(None, "--model", checkpoints / "small-base", "--precision", "float32") as process,
        connect(f"{process.url.replace('http', 'ws')}v1/audio/speech", max_queue=None) as peer,
        httpx.stream(
            "POST",
            f"{process.url}v1/audio/speech",
            json=body | {"stream_format": "sse"},
            timeout=99,
        ) as events,
    ):
        peer.send(json.dumps(body))
        peer.recv(60)
        process.send_signal(signal.SIGTERM)
        *_, last = filter(None, events.iter_lines())
        for event in (json.loads(last.removeprefix("data: ")), until(peer, "error")[1]):
            assert event["error"]["message"] == "The studio is stopping."
            assert event["error"]["type"] == "server_error"
        process.wait(60)
    assert (peer.close_code, process.returncode) == (1001, 0)

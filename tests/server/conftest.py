import io
import time
from contextlib import contextmanager

import httpx
import numpy as np
import pytest
from openai import OpenAI

from benchmarks.load import free_port
from components.launch import launched
from components.state.page import Page
from studio import Library
from studio.audio.files import decode_audio
from studio.server.access import Access
from studio.server.api.routes import api
from studio.server.tasks import running_tasks

LINE = "Please close the window before you leave."


@contextmanager
def api_of(studio, library):
    """Gives the official client. The server is this process, so a test can plant a fault in it."""
    with Page() as page:
        pass
    with launched(page, Access(port=free_port()), [api(studio, library.voices)]) as (url,):
        client = OpenAI(base_url=f"{url}v1", api_key="any", max_retries=0, timeout=120)
        with client, httpx.Client(base_url=f"{url}v1", timeout=120) as client.plain:
            client.socket_url = f"{url.replace('http', 'ws')}v1/audio/speech"
            yield client


@pytest.fixture(scope="package")
def library(tmp_path_factory):
    return Library(tmp_path_factory.mktemp("library"))


@pytest.fixture(scope="package")
def client(mini, library):
    with api_of(mini, library) as served:
        yield served


def asked(text=LINE, voice="alloy", model="tts-1", **more):
    """The official client's arguments, with the studio's own fields where it wants them."""
    theirs = ("instructions", "response_format", "speed", "stream_format")
    own = {"seed": 1} | {name: more.pop(name) for name in list(more) if name not in theirs}
    return {"input": text, "voice": voice, "model": model, "extra_body": own} | more


def report_of(client, response):
    return client.plain.get(f"audio/speech/{response.headers['x-request-id']}").json()


def whole(client, *arguments, **more):
    response = client.audio.speech.create(**asked(*arguments, **{"response_format": "wav"} | more))
    return decoded(response.content), report_of(client, response.response)


def streamed(client, *arguments, **more):
    settings = asked(*arguments, response_format="pcm", **more)
    with client.audio.speech.with_streaming_response.create(**settings) as response:
        return samples(response.read()), report_of(client, response)


def decoded(content):
    return decode_audio(io.BytesIO(content), "the answer", 600)


def samples(pcm):
    return np.frombuffer(pcm, "<i2") / np.float32(2**15)


def assert_same_sound(one, other):
    np.testing.assert_allclose(one, other, atol=2**-15)


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def is_idle(studio):
    return not running_tasks() and studio._worker.is_idle

"""A stand-in for the Hugging Face hub and its Xet store, so that no test asks the real ones."""

import hashlib
import json
import os
import re
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

from huggingface_hub import constants

_CHUNK, _CHUNKS_A_TERM = 2**16, 4


class _Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        hub = self.server.hub
        if (found := self._file()) is None:
            return
        content, commit = found
        digest = hashlib.sha256(content).hexdigest()
        headers = {"X-Repo-Commit": commit, "ETag": digest, "Content-Length": len(content)}
        if hub.xet and self.path.endswith("safetensors"):
            hub.stored[digest] = content
            headers |= {"X-Xet-Hash": digest, "X-Xet-Refresh-Route": f"{hub.address}/token"}
        self._answer(200, headers)

    def do_GET(self):
        with suppress(ConnectionError):  # the client has stopped
            if "/resolve/" in self.path:
                self._plain()
            else:
                self._xet()

    def _file(self):
        hub = self.server.hub
        repository, _, rest = self.path[1:].partition("/resolve/")
        asked, _, name = rest.partition("/")
        self.name = f"{repository}/{name}"
        hub.requests.append((self.command, name))
        fault = hub.fault(self.command, name) if repository in hub.repositories else 403
        if fault == "hang":
            time.sleep(1)
        elif isinstance(fault, int):
            self._answer(fault, {"Content-Length": 0})
        else:
            self.breaks = fault == "break"
            content = (hub.repositories[repository] / name).read_bytes()
            return content, hub.commit if asked == "main" else asked
        return None

    def _plain(self):
        hub = self.server.hub
        if (found := self._file()) is None:
            return
        start = self._range()[0] if hub.takes_ranges else 0
        content = found[0][start:]
        hub.downloads.append((self.name, start))
        hub.commit = f"{len(hub.downloads):040}"  # the repository moves on in mid-download
        self._answer(206 if start else 200, {"Content-Length": len(content)})
        self.wfile.write(content[: len(content) // 2])
        if self.name.endswith("safetensors"):
            hub.flowing.wait(60)
        if not self.breaks:
            self.wfile.write(content[len(content) // 2 :])

    def _xet(self):
        """As Xet's download protocol describes it, with each file as one uncompressed xorb."""
        hub, (*route, digest) = self.server.hub, self.path[1:].split("/")
        if digest == "token":
            facts = {"accessToken": "any", "exp": int(time.time()) + 3_600, "casUrl": hub.xet_host}
            self._send(200, json.dumps(facts).encode())
        elif route == ["v1", "reconstructions"]:
            self._reconstruction(digest)
        elif route == ["xorb"]:
            start, end = self._range()
            xorb = b"".join(map(_with_header, _chunks(hub.stored[digest])))
            if start > len(xorb) // 2:
                hub.flowing.wait(60)
            self._send(206, xorb[start : end + 1])
        else:
            self._send(404, b"")

    def _reconstruction(self, digest):
        hub = self.server.hub
        chunks, (start, end) = _chunks(hub.stored[digest]), self._range()
        if start >= len(hub.stored[digest]):
            return self._send(416, b"")
        hub.xet_starts.append(start)
        terms, sources = [], []
        last = min(end // _CHUNK + 1, len(chunks))
        for first in range(start // _CHUNK, last, _CHUNKS_A_TERM):
            own = chunks[first : min(first + _CHUNKS_A_TERM, last)]
            span, size = {"start": first, "end": first + len(own)}, sum(map(len, own))
            offset = first * (_CHUNK + 8)
            place = {"start": offset, "end": offset + size + 8 * len(own) - 1}
            terms.append({"hash": digest, "unpacked_length": size, "range": span})
            sources.append(
                {"range": span, "url": f"{hub.address}/xorb/{digest}", "url_range": place}
            )
        plan = {"offset_into_first_range": start % _CHUNK, "terms": terms}
        return self._send(200, json.dumps(plan | {"fetch_info": {digest: sources}}).encode())

    def _range(self):
        start, end = re.fullmatch(
            r"bytes=(\d+)-(\d*)", self.headers["Range"] or "bytes=0-"
        ).groups()
        return int(start), int(end or 2**60)

    def _send(self, status, content):
        self._answer(status, {"Content-Length": len(content)})
        self.wfile.write(content)

    def _answer(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()

    def log_message(self, *_):
        pass


def _chunks(content):
    return [content[first : first + _CHUNK] for first in range(0, len(content), _CHUNK)]


def _with_header(chunk):
    return 2 * (b"\0" + len(chunk).to_bytes(3, "little")) + chunk


@contextmanager
def local_hub(repositories, cache, xet=False):
    """Serves each name's folder, and refuses all other names.

    Clear `flowing` to stall weights halfway. `fault(method, file)` may give a status to answer
    with, "hang" to answer nothing, or "break" to send half.
    """
    hub = SimpleNamespace(repositories=repositories, xet=xet, commit="a" * 40, takes_ranges=True)
    hub.requests, hub.downloads, hub.xet_starts, hub.stored = [], [], [], {}
    hub.flowing, hub.fault = threading.Event(), lambda method, file: None
    hub.flowing.set()
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.hub = hub
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        hub.address = hub.xet_host = f"http://127.0.0.1:{server.server_port}"
        hub.cache = cache
        hub.environment = os.environ | {
            "HF_ENDPOINT": hub.address,
            "HF_HUB_CACHE": str(cache),
            "HF_HUB_DISABLE_XET": "0",
        }
        try:
            yield hub
        finally:
            hub.flowing.set()
            server.shutdown()


def use_in_this_process(hub, monkeypatch):
    """The hub's library read its environment when it was imported."""
    template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, hub.address)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr(constants, "ENDPOINT", hub.address)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(hub.cache))
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", False)
    monkeypatch.setattr("studio.model.download.PAUSES_SECONDS", (0.01,) * 6)

"""A stand-in for the Hugging Face hub, so that no test asks the real one for Qwen."""

import hashlib
import os
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace


@contextmanager
def local_hub(repositories, cache):
    """Serves each name's folder, and refuses all other names. Clear `flowing` to stall weights."""
    hub = SimpleNamespace(downloads=[], flowing=threading.Event(), commit="a" * 40)
    hub.flowing.set()

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            repository, _, rest = self.path[1:].partition("/resolve/")
            if repository not in repositories:
                self.send_error(403)
                return None
            self.file = f"{repository}/{rest.partition('/')[2]}"
            content = (repositories[repository] / rest.partition("/")[2]).read_bytes()
            asked = rest.partition("/")[0]
            self.send_response(200)
            self.send_header("X-Repo-Commit", hub.commit if asked == "main" else asked)
            self.send_header("ETag", hashlib.sha1(content).hexdigest())
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            return content

        def do_GET(self):
            if content := self.do_HEAD():
                hub.downloads.append(self.file)
                hub.commit = f"{len(hub.downloads):040}"  # the repository moves on in mid-download
                self.wfile.write(content[:-1])
                if self.file.endswith("safetensors"):
                    hub.flowing.wait(60)
                self.wfile.write(content[-1:])

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        hub.environment = os.environ | {"HF_ENDPOINT": address, "HF_HUB_CACHE": str(cache)}
        try:
            yield hub
        finally:
            hub.flowing.set()
            server.shutdown()

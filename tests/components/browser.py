"""The real page, in real Chromium."""

import os
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager

from tests.conftest import ROOT

CHROMIUM = os.environ.get("ONSET_CHROMIUM") or shutil.which("chromium")
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--mute-audio"]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def serving(environment, *options):
    port = free_port()
    command = [sys.executable, "app.py", "--port", str(port), *map(str, options)]
    with subprocess.Popen(
        command, cwd=ROOT, env=environment, stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            process.url = f"http://127.0.0.1:{port}/"
            assert process.url in process.stdout.readline()
            yield process
        finally:
            process.terminate()
            process.communicate(timeout=60)


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def field(page, label):
    """The one on the tab that is in view."""
    return page.get_by_label(label, exact=True).filter(visible=True)


def choose(page, label, option):
    field(page, label).click()
    page.get_by_role("option", name=option).click()


def open_tab(page, name):
    page.get_by_role("tab", name=name, exact=True).click()


def downloaded(page, link):
    with page.expect_download() as started:
        link.click()
    return started.value.path()

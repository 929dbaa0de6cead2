"""The real page, in real Chromium."""

import os
import shutil
import subprocess
import sys
from contextlib import contextmanager

from playwright.sync_api import expect

from benchmarks.load import free_port
from studio.paths import data_folder
from tests.conftest import ROOT

CHROMIUM = os.environ.get("ONSET_CHROMIUM") or shutil.which("chromium")
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--mute-audio"]
UNFOLD = """setInterval(() => {
  const closed = '.fold-title[aria-expanded="false"], .more:not([open]) > summary';
  for (const title of document.querySelectorAll(closed)) title.click();
}, 100)"""


def home_with_cache(tmp_path_factory):
    """A new data folder, but for the silence ids, which take a while to find."""
    home = tmp_path_factory.mktemp("home")
    shutil.copytree(data_folder() / "cache", home / "cache")
    return home


@contextmanager
def serving(environment, *options, port=None):
    port = port or free_port()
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
            process.said = process.communicate(timeout=60)[0]


def unfolded(page):
    """Return the page, on which every fold is opened from now on, as soon as it is drawn."""
    if not getattr(page, "is_unfolded", False):
        page.is_unfolded = True
        page.add_init_script(UNFOLD)
        page.evaluate(UNFOLD)
    return page


def button(page, name):
    return unfolded(page).get_by_role("button", name=name, exact=True)


def field(page, label):
    """The one on the tab that is in view."""
    return unfolded(page).get_by_label(label, exact=True).filter(visible=True)


def choose(page, label, option):
    field(page, label).click()
    page.get_by_role("option", name=option).click()


def open_tab(page, name):
    unfolded(page).get_by_role("tab", name=name, exact=True).click()


def downloaded(page, link):
    with page.expect_download() as started:
        link.click()
    return started.value.path()


def upload(page, file):
    reference = unfolded(page).locator("#reference")
    if (clear := reference.get_by_label("Clear").first).is_visible():
        clear.click()
        expect(reference.locator(".block.clip")).to_be_hidden()
    reference.locator("input[type=file]").first.set_input_files(file)
    expect(reference.locator(".block.clip :is(dl, .notice.error)")).to_be_visible()


def generate(page, text):
    """The status line, once it is done."""
    status = page.locator("#speak-status")
    field(page, "Text").fill(text)
    status.locator(".notice").evaluate_all("all => all.forEach(n => n.classList.add('old'))")
    button(page, "Generate").click()
    expect(status.locator(".notice:not(.old, .busy)")).to_be_attached()
    return status


def speak(page, text):
    field(page, "Text").fill(text)
    button(page, "Generate").click()
    expect(page.locator("#take .summary h2")).to_contain_text(text)
    expect(button(page, "Generate")).to_be_enabled()
    expect(page.locator("#take-figure .bartext").first).to_be_attached()


def download(page, name):
    return downloaded(page, page.locator("#take-actions").get_by_text(name))

"""How soon the page answers, in Chromium: python -m benchmarks.page URL-OF-A-RUNNING-STUDIO

It generates takes, which that studio keeps. Start the studio with ONSET_CHECK=off.
"""

from __future__ import annotations

import json
import shutil
import tempfile
from pathlib import Path
from statistics import median

import numpy as np
import soundfile
import typer
from playwright.sync_api import Page, sync_playwright

from benchmarks.scoring import SENTENCES
from studio.audio.reference import read_clip
from studio.resolve.examples import EXAMPLE_VOICES

_WATCH = """() => {
  addEventListener("click", () => (window.clickedAt = performance.now()), true);
  const start = AudioBufferSourceNode.prototype.start;
  AudioBufferSourceNode.prototype.start = function (when) {
    const ahead = 1000 * (when - this.context.currentTime);
    packets.push({ ms: performance.now() - clickedAt, ahead, when, seconds: this.buffer.duration });
    start.call(this, when);
  };
}"""
_SINCE_CLICK = """([selector, words]) =>
  document.querySelector(selector)?.textContent.includes(words) && performance.now() - clickedAt"""


def _ms_until(page: Page, selector: str, words: str) -> float:
    return page.wait_for_function(_SINCE_CLICK, arg=[selector, words], timeout=0).json_value()


def _speak(page: Page, text: str) -> dict[str, float]:
    page.evaluate("window.packets = []")
    page.get_by_label("Text", exact=True).fill(text)
    page.get_by_role("button", name="Generate").click()
    _ms_until(page, "#take h2", text)
    page.wait_for_timeout(500)
    packets = page.evaluate("packets")
    engine = page.locator("#take dt:text('First audio') + dd").inner_text()
    first = float(engine.removesuffix(" ms").replace(",", ""))
    ends = [packet["when"] + packet["seconds"] for packet in packets]
    return {
        "engine's first audio, ms": first,
        "click to first scheduled sample, less that, ms": packets[0]["ms"] - first,
        "scheduled this far ahead, ms": packets[0]["ahead"],
        "gaps": sum(p["when"] > end + 1e-4 for p, end in zip(packets[1:], ends, strict=False)),
    }


def _switch(page: Page, mode: str, words: str) -> float:
    page.locator("#take .mode-toggle").get_by_text(mode).click()
    return _ms_until(page, "#take-figure", words)


def _draw_ten_minutes(page: Page) -> float:
    frames = range(7_500)
    trace = {
        "frame_ms": 80,
        "ended": True,
        "codes": [[n * n % 2048] for n in frames],
        "silent": [n % 40 < 5 for n in frames],
        "stop_probability": [10.0 ** -(2 + n % 13) for n in frames],
    }
    with tempfile.TemporaryDirectory() as scratch:
        files = [Path(scratch, "long.json"), Path(scratch, "long.wav")]
        files[0].write_text(json.dumps(trace))
        soundfile.write(
            files[1], np.resize(read_clip(EXAMPLE_VOICES[0].clip), 600 * 24_000), 24_000
        )
        page.get_by_role("tab", name="Inspect").click()
        page.locator("#inspected-files input[type=file]").set_input_files(files)
        _ms_until(page, "#inspected-figure", "thresholds")
    page.locator("#inspected .mode-toggle").get_by_text("off").click()
    page.wait_for_timeout(3_000)
    page.locator("#inspected .mode-toggle").get_by_text("trim").click()
    return _ms_until(page, "#inspected-figure", "thresholds")


def main(url: str, takes: int = 7) -> None:
    """Print the page's times in a real browser."""
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-background-networking", "--mute-audio"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        page = browser.new_page(viewport={"width": 1440, "height": 1000})
        page.goto(url)
        page.get_by_text("Loaded:").wait_for(timeout=0)
        page.evaluate(_WATCH)
        runs = [_speak(page, text) for text in SENTENCES[: takes + 1]][1:]  # after a warm-up
        figures = {name: median(run[name] for run in runs) for name in runs[0]}
        figures["gaps"] = sum(run["gaps"] for run in runs)
        page.get_by_role("button", name="A take that failed").click()
        _ms_until(page, "#take-figure", "cut by")
        for mode, words in (("report", "would be cut"), ("off", "not checked")):
            switches = []
            for _ in range(5):
                switches.append(_switch(page, mode, words))
                page.locator("#take .mode-toggle").get_by_text("trim").click()
                page.wait_for_timeout(600)
            figures[f"switch from trim to {mode}, ms"] = median(switches)
        figures["switch from off to trim over ten minutes, ms"] = _draw_ten_minutes(page)
    print(json.dumps({name: round(value) for name, value in figures.items()}, indent=1))


if __name__ == "__main__":
    typer.run(main)

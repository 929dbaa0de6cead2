import json

import pytest
import soundfile
from playwright.sync_api import expect

from studio.audio.files import read_audio
from studio.resolve.examples import EXAMPLE_VOICES, STORED_TAKES
from tests.components.browser import button, field, open_tab
from tests.evaluation.test_inspection import with_a_stray_word

WOMAN = EXAMPLE_VOICES[0]


@pytest.fixture
def page(page):
    open_tab(page, "Inspect")
    return page


def drop(page, *files):
    page.locator("#inspected-files input[type=file]").set_input_files(files)


def test_a_recording_is_judged_and_judged_again_when_a_constant_changes(page, screenshot, tmp_path):
    soundfile.write(tmp_path / "other.ogg", with_a_stray_word(read_audio(WOMAN.clip, 9)), 24_000)
    drop(page, tmp_path / "other.ogg")
    view, trim = page.locator("#inspected"), page.locator("#inspected [data-mode=trim]")
    expect(trim).to_contain_text("with no text to go by")
    for words in ("terminal_echo cannot run", "With no text", "no EOS probability", "onset"):
        expect(view).to_contain_text(words)

    field(page, "What it should say").fill(WOMAN.transcript.replace(",", ""))
    expect(trim).to_contain_text("silence, then one stray word")
    expect(view).to_contain_text("cut by ended_tail")
    screenshot(page, "inspect")
    field(page, "seam_ms").fill("2000")
    expect(trim).to_contain_text("Nothing to cut")
    field(page, "seam_ms").fill("-1")
    expect(page.locator("#judging-status")).to_contain_text("seam_ms must be a number from 0")
    button(page, "Back to the defaults").click()
    expect(view).to_contain_text("cut by ended_tail")


def test_a_trace_with_its_audio_gets_the_whole_view(page):
    failed = STORED_TAKES[2]
    drop(page, failed.trace, failed.audio)
    for words in ("cut by", "onset", "thresholds", "mask on"):
        expect(page.locator("#inspected-figure")).to_contain_text(words)
    expect(page.locator("#inspected")).not_to_contain_text("cannot run")
    page.locator("#inspected-files").get_by_label("Clear").click()
    drop(page, WOMAN.clip)
    expect(page.locator("#inspected h2")).to_have_text("Text unknown")  # and not the trace's


def test_players_give_the_length_of_audio_that_ends_before_its_trace(page, tmp_path):
    stored = STORED_TAKES[0]
    soundfile.write(tmp_path / "cut.wav", read_audio(stored.audio, 2)[:36_000], 24_000)
    drop(page, stored.trace, tmp_path / "cut.wav")
    expect(page.locator("#inspected .summary")).to_contain_text("cut.wav ends at 1.50 s")
    expect(page.locator("#inspected .length")).to_have_text(["1.50 s"] * 3)


def test_bare_traces_of_any_frame_length_are_stepped_through(page, screenshot, tmp_path):
    short = {
        "text": "No!",
        "frame_ms": 40,
        "codes": [[7]] * 9,
        "silent": [False] * 9,
        "ended": True,
    }
    long = short | {"text": "", "codes": [[n] for n in range(9000)], "silent": [0, 0, 1] * 3000}
    (tmp_path / "many.jsonl").write_text("\n".join(["{}", json.dumps(short), json.dumps(long)]))
    drop(page, tmp_path / "many.jsonl")
    expect(page.locator("#inspect-status")).to_contain_text("Line 1 of many.jsonl cannot be shown")
    field(page, "Which trace").fill("2")
    expect(page.locator("#inspected .summary")).to_contain_text("9 of 40 ms")
    expect(page.locator("#inspected-figure")).to_contain_text("no audio")
    screenshot(page, "inspect-trace")
    field(page, "Which trace").fill("3")
    expect(page.locator("#inspected .summary")).to_contain_text("9,000 of 40 ms")
    expect(page.locator("#inspected-figure image")).to_be_attached()

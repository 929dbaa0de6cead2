"""Nothing is lost to a reload, a slow or broken connection or a restart, or to a late result."""

import os
import re
import threading
from contextlib import contextmanager

import numpy as np
import pytest
import soundfile
from playwright.sync_api import expect

from benchmarks.load import free_port
from components.state.desk import read_desk
from studio import Library, Studio
from studio.audio import SAMPLE_RATE
from studio.library.takes import Takes
from studio.paths import data_folder
from studio.resolve.examples import EXAMPLE_VOICES
from tests.components.browser import (
    button,
    choose,
    field,
    home_with_cache,
    open_tab,
    serving,
    speak,
    unfolded,
    upload,
)
from tests.speech import MAN, WOMAN

EVENTS = "**/gradio_api/run/predict*"


@pytest.fixture
def page(page_here):
    return page_here


class Gate:
    """Holds the calls of a method back until it is opened."""

    def __init__(self, monkeypatch, owner, name):
        self.reached, self.opened, self.calls = threading.Event(), threading.Event(), 0
        real = getattr(owner, name)

        def held(*arguments, **named):
            self.calls += 1
            self.reached.set()
            assert self.opened.wait(120)
            return real(*arguments, **named)

        monkeypatch.setattr(owner, name, held)

    def wait(self, page):
        for _ in range(1200):
            if self.reached.is_set():
                return
            page.wait_for_timeout(50)
        pytest.fail("The job did not start.")


@contextmanager
def slow_link(page, latency_ms=700):
    session = page.context.new_cdp_session(page)
    session.send("Network.enable")
    link = {"offline": False, "downloadThroughput": -1, "uploadThroughput": -1}
    session.send("Network.emulateNetworkConditions", link | {"latency": latency_ms})
    yield
    session.send("Network.emulateNetworkConditions", link | {"latency": 0})


def newest_take():
    takes = Library().takes
    return takes.open(takes.find(limit=1)[0][0].id)


def make_candidates(page, count=2):
    open_tab(page, "Design")
    field(page, "Line to try").fill("Good morning to you.")
    field(page, "number input for Candidates").fill(str(count))
    button(page, "Make candidates").click()
    expect(page.locator(".candidate")).to_have_count(count)


def card(page, number):
    return page.locator(".candidate", has_text=f"Candidate {number}")


def name_box(page, number):
    return page.get_by_label(f"Name for candidate {number}", exact=True)


def test_everything_survives_a_reload_and_a_restart_and_reaches_no_other_visitor(
    visit, browser, cache_with_mimi, tmp_path_factory
):
    home, port = home_with_cache(tmp_path_factory), free_port()
    settings = {"HF_HUB_CACHE": str(cache_with_mimi), "ONSET_HOME": str(home)}
    studio = os.environ | settings, "--model", "mini"
    url = f"http://127.0.0.1:{port}/"

    def holds_a_clip():
        return any(read_desk(desk)["uploads"]["files"] for desk in home.glob("page/desks/*.json"))

    def all_is_there():
        expect(page.get_by_role("tab", name="Design")).to_have_attribute("aria-selected", "true")
        expect(page.locator(".candidate")).to_have_count(2)
        expect(name_box(page, 2)).to_have_value("Half typed")
        assert card(page, 1).locator("audio").evaluate("a => fetch(a.src).then((r) => r.ok)")
        open_tab(page, "Compare")
        expect(page.locator("#comparison")).to_contain_text("Two arms.")
        open_tab(page, "Inspect")
        expect(page.locator("#inspected h2")).to_contain_text("What she says")
        open_tab(page, "Speak")
        expect(field(page, "Text")).to_have_value("Not spoken yet.")
        expect(field(page, "Seed")).to_have_value("7")
        expect(page.locator("#reference .block.clip")).to_contain_text("0.00 to 3.00 s")
        expect(page.locator("#take .summary h2")).to_contain_text("Kept for later.")
        expect(page.locator("#take-figure .bartext").first).to_be_attached()

    with serving(*studio, port=port):
        page = visit(url)
        upload(page, EXAMPLE_VOICES[1].clip)
        field(page, "To (s)").fill("3")
        unfolded(page)
        field(page, "Seed").fill("7")
        speak(page, "Kept for later.")
        field(page, "Text").fill("Not spoken yet.")
        open_tab(page, "Compare")
        field(page, "Text").fill("Two arms.")
        button(page, "Compare").click()
        expect(page.locator("#comparison")).to_contain_text("Two arms.")
        open_tab(page, "Inspect")
        page.locator("#inspected-files input[type=file]").set_input_files(EXAMPLE_VOICES[0].clip)
        expect(page.locator("#inspected h2")).to_have_text("Text unknown")
        field(page, "What it should say").fill("What she says")
        make_candidates(page)
        name_box(page, 2).fill("Half typed")
        page.reload()
        all_is_there()

        with browser.new_context() as elsewhere:
            other = elsewhere.new_page()
            other.goto(url)
            expect(other.locator("#model-status")).to_contain_text("Loaded: mini")
            expect(field(other, "Text")).to_have_value(re.compile("^Good morning"))
            open_tab(other, "Design")
            expect(other.locator("#candidates")).to_contain_text("Describe a voice")

        open_tab(page, "Script")
        button(page, "Save the two example voices").click()
        field(page, "Script, as Name: text").fill("Man: This takes a while to say.\n" * 200)
        button(page, "Read the script").click()
        expect(page.locator("#reading h2")).to_be_visible()
        open_tab(page, "Design")
    expect(page.locator("#connection")).to_contain_text("cannot be reached")

    with serving(*studio, port=port):
        expect(page.locator("#alerts")).to_contain_text("The studio was restarted")
        all_is_there()
        speak(page, "And again.")
        expect(page.locator("#take .summary")).to_contain_text("example-man.wav")
        open_tab(page, "Script")
        expect(page.locator("#script-status")).to_contain_text("shut down before this was done")
        expect(page.locator("#reading h2")).to_contain_text("Unfinished")

        page.goto("about:blank")  # which is all that closing a tab tells the page
        page = visit(url)
        expect(field(page, "Script, as Name: text")).to_have_value(re.compile("takes a while"))
        page.on("dialog", lambda dialog: dialog.accept())
        assert holds_a_clip()
        button(page, "Start afresh").click()
        expect(field(page, "Text")).to_have_value(re.compile("^Good morning"))
        assert not holds_a_clip()


def test_a_job_is_found_again_after_a_reload_and_can_be_stopped(page, monkeypatch):
    gate = Gate(monkeypatch, Studio, "generate")
    field(page, "Text").fill("Found again.")
    button(page, "Generate").click()
    gate.wait(page)
    page.reload()
    expect(button(page, "Generate")).to_be_disabled()
    gate.opened.set()
    expect(page.locator("#take .summary h2")).to_contain_text("Found again.")
    expect(button(page, "Generate")).to_be_enabled()
    assert gate.calls == 1

    gate.opened.clear()
    button(page, "Generate").click()
    expect(page.locator("#speak-stop")).to_be_enabled()
    page.reload()
    page.locator("#speak-stop").click()
    expect(page.locator("#speak-status")).to_contain_text("Stopped")
    gate.opened.set()


def test_a_click_outlasts_a_broken_connection_and_is_carried_out_once(page):
    page.evaluate("window.sameLoad = true")
    speak(page, "Before it breaks.")
    before = Library().takes.find()[1]
    page.context.set_offline(True)
    field(page, "Text").fill("Said while offline.")
    button(page, "Generate").click()
    expect(page.locator("#connection")).to_be_visible()
    page.wait_for_timeout(2000)
    lost = set()

    def lose_each_first_answer(route):
        event = route.request.headers["x-onset-event"]
        if event in lost:
            return route.continue_()
        lost.add(event)
        route.fetch()  # The studio does what was asked, and the page never hears of it.
        return route.abort()

    page.route(EVENTS, lose_each_first_answer)
    page.context.set_offline(False)
    expect(page.locator("#take .summary h2")).to_contain_text("Said while offline.")
    expect(page.locator("#speak-status")).to_contain_text("Kept in the library")
    expect(page.locator("#connection")).to_have_count(0)
    page.unroute_all(behavior="wait")
    assert len(lost) > 1
    assert Library().takes.find()[1] == before + 1
    assert page.evaluate("window.sameLoad")


@pytest.mark.parametrize("action", ["type", "stretch", "clip"])
def test_a_late_transcript_undoes_nothing(page, monkeypatch, tmp_path, action):
    monkeypatch.setattr(Studio, "transcribe", lambda _, clips, *__, **___: ["Late."] * len(clips))
    gate = Gate(monkeypatch, Studio, "transcribe")
    soundfile.write(tmp_path / "long.wav", np.tile(MAN, 8), SAMPLE_RATE)
    upload(page, tmp_path / "long.wav")
    field(page, "in-context").check()
    gate.wait(page)
    field(page, "x-vector").check()  # so that no second transcript is started
    if action == "type":
        field(page, "Transcript").fill("My own words.")
    elif action == "stretch":
        field(page, "From (s)").fill("1")
        field(page, "To (s)").fill("4")
    else:
        soundfile.write(tmp_path / "other.wav", WOMAN, SAMPLE_RATE)
        upload(page, tmp_path / "other.wav")
    labels = ("From (s)", "To (s)", "Transcript")
    chosen = [field(page, label).input_value() for label in labels]
    gate.opened.set()
    expect(page.locator("#reference-transcribe-status")).to_contain_text("left out")
    assert [field(page, label).input_value() for label in labels] == chosen


def test_a_late_take_does_not_replace_one_that_was_opened_since(page, monkeypatch):
    gate = Gate(monkeypatch, Takes, "add")
    field(page, "Text").fill("This comes late.")
    button(page, "Generate").click()
    gate.wait(page)
    button(page, "Mask off").click()
    expect(page.locator("#take .summary")).to_contain_text("Stored example")
    gate.opened.set()
    expect(page.locator("#speak-status")).to_contain_text("Kept in the library")
    expect(page.locator("#take .summary")).to_contain_text("Stored example")
    page.reload()
    expect(page.locator("#take .summary")).to_contain_text("Stored example")


def test_quick_actions_on_a_slow_link_all_count_and_never_replace_typing(page):
    open_tab(page, "Design")
    description = field(page, "Description")
    description.fill("A narrator.")
    with slow_link(page):
        button(page, "man").click()
        button(page, "slow").click()
        expect(description).to_have_value(re.compile("(?=.*man)(?=.*slow)", re.IGNORECASE))
        with page.expect_response(lambda r: "fast" in (r.request.post_data or "")):
            button(page, "fast").click()
            description.fill("Typed since.")
        expect(button(page, "slow")).to_have_attribute("aria-pressed", "false")
        expect(description).to_have_value("Typed since.")


def test_candidates_keep_their_names_and_pins_and_follow_the_library(page, monkeypatch):
    make_candidates(page)
    name_box(page, 2).fill("Second")
    gate = Gate(monkeypatch, Studio, "generate")
    button(page, "Make candidates").click()
    gate.wait(page)
    card(page, 2).get_by_role("button", name="Refine").click()
    expect(page.locator("#candidates")).to_contain_text("Refining candidate 2")
    gate.opened.set()
    expect(page.locator(".candidate")).to_have_count(3)
    assert [name_box(page, n).input_value() for n in (2, 3, 4)] == ["Second", "", ""]

    name_box(page, 3).fill("Third")
    with slow_link(page):
        for number in (2, 3):
            card(page, number).get_by_role("button", name="Keep this voice").click()
        for name in ("Second", "Third"):
            expect(page.locator("#candidates")).to_contain_text(f"Kept as {name}")
            expect(page.locator("#showcase")).to_contain_text(name)

    open_tab(page, "Speak")
    field(page, "Saved").check()
    choose(page, "Saved voice", "Second")
    open_tab(page, "Library")
    Library().voices.delete("Second")
    open_tab(page, "Speak")
    expect(page.get_by_text("no longer a saved voice named Second")).to_be_visible()
    expect(field(page, "Saved voice")).to_have_value("Second")
    open_tab(page, "Design")
    expect(card(page, 2)).to_contain_text("Second, was deleted")
    card(page, 2).get_by_role("button", name="Keep this voice").click()
    expect(card(page, 2)).to_contain_text("Kept as Second")


def test_compare_keeps_its_arms_and_takes_over_a_stretch_from_any_kind_of_voice(page):
    open_tab(page, "Compare")
    field(page, "Arms").fill("5")
    field(page, "Arms").press("Enter")
    field(page, "Vary").focus()
    page.keyboard.press("Tab")
    field(page, "Saved").check()
    open_tab(page, "Speak")
    upload(page, EXAMPLE_VOICES[1].clip)
    field(page, "To (s)").fill("3")
    open_tab(page, "Compare")
    expect(page.locator("#compare-reference .block.clip")).to_contain_text("0.00 to 3.00 s")
    field(page, "Text").fill("Go on.")
    button(page, "Compare").click()
    expect(page.locator("#comparison .arm")).to_have_count(5)
    assert "0.00 to 3.00" in newest_take().origin.notes[0]


def test_a_transcript_with_no_clip_is_not_ignored(page):
    field(page, "in-context").check()
    field(page, "Transcript").fill("Words of a clip that is not there.")
    button(page, "Generate").click()
    expect(page.locator("#speak-status")).to_contain_text("a transcript but no clip")


def test_a_text_goes_with_the_file_that_it_was_typed_for(page):
    open_tab(page, "Inspect")
    files = page.locator("#inspected-files")
    files.locator("input[type=file]").set_input_files(EXAMPLE_VOICES[0].clip)
    expect(page.locator("#inspected h2")).to_have_text("Text unknown")
    field(page, "What it should say").fill("Her words.")
    expect(page.locator("#inspected h2")).to_contain_text("Her words.")
    files.get_by_label("Clear").click()
    files.locator("input[type=file]").set_input_files(EXAMPLE_VOICES[1].clip)
    expect(page.locator("#inspected .summary")).to_contain_text("example-man")
    expect(page.locator("#inspected h2")).to_have_text("Text unknown")


def test_a_clip_that_is_gone_is_named_and_not_restored(page):
    upload(page, EXAMPLE_VOICES[1].clip)
    for file in (data_folder() / "page" / "uploads").rglob("*.wav"):
        file.unlink()
    page.reload()
    expect(page.locator("#alerts")).to_contain_text("example-man.wav is no longer kept")
    speak(page, "With the example.")


def test_a_sweep_says_what_stop_kept_and_its_report_follows_a_reload_and_its_deletion(
    page, monkeypatch
):
    open_tab(page, "Lab")
    field(page, "Prompts, one a line").fill("Go.")
    field(page, "Seeds").fill("1")
    choose(page, "Speech recogniser", "none")
    gate = Gate(monkeypatch, Studio, "generate")
    button(page, "Run the sweep").click()
    gate.wait(page)
    page.locator("#lab-stop").click()
    expect(page.locator("#lab-status")).to_contain_text("Its 0 finished takes are kept")
    gate.opened.set()
    button(page, "Run the sweep").click()
    expect(page.locator("#report")).to_contain_text("Sweep of 8 takes")
    page.reload()
    expect(page.locator("#report")).to_contain_text("Sweep of 8 takes")
    page.on("dialog", lambda dialog: dialog.accept())
    finished = page.locator("#sweeps li", has=page.get_by_text("8 takes", exact=True)).first
    finished.locator("[data-action=delete]").click()
    expect(page.locator("#report")).not_to_contain_text("Sweep of 8 takes")


def test_a_value_that_gradio_refuses_is_explained_and_the_page_goes_on(page):
    def too_long_a_pause(route):
        route.continue_(post_data=re.sub(r"(?<=[\[,])150(?=[,\]])", "999", route.request.post_data))

    page.route(EVENTS, too_long_a_pause)
    button(page, "Generate").click()
    expect(page.locator("#alerts")).to_contain_text("999 is greater than maximum")
    page.unroute_all(behavior="wait")
    speak(page, "It goes on.")

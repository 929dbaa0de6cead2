"""The words on the page: seen, played, checked and retaken."""

import threading
from dataclasses import replace

import numpy as np
import pytest
import soundfile
from playwright.sync_api import expect

from studio import Clone, Library, Request, Studio
from studio.audio.files import read_audio
from studio.errors import DownloadError
from studio.library.take_files import load_take
from studio.postprocess.words import Word
from studio.resolve.examples import EXAMPLE_VOICES, STORED_TAKES
from tests.components.browser import button, choose, download, field, generate, open_tab

WOMAN = EXAMPLE_VOICES[0]
TEXT = "The shop on the corner sells fresh bread."
MARKED_UP = '<a href="x">%{x}</a>'
FAULTY = (
    Word("The", 100, 240),
    Word(MARKED_UP, 240, 900),
    Word("on", 900, 900, "missing"),
    Word("天气", 900, 1400, "wrong"),
    Word("sells", 1400, 1800),
    Word("sells", 1800, 2200, "repeated"),
    Word("uh", 2200, 2500, "extra"),
    Word("bread.", 2500, 3000),
)
SPY = """() => {
  window.played = [];
  const start = AudioBufferSourceNode.prototype.start;
  AudioBufferSourceNode.prototype.start = function (when, offset, length) {
    const [first, count] = [offset, length].map((seconds) => Math.round(seconds * 24000));
    if (length) played.push([...this.buffer.getChannelData(0).subarray(first, first + count)]);
    start.apply(this, arguments);
  };
}"""


@pytest.fixture
def page(page_here):
    page_here.evaluate(SPY)
    field(page_here, "Check the words").check()
    return page_here


def faulty_take():
    return replace(load_take(STORED_TAKES[0].trace, STORED_TAKES[0].audio), words=FAULTY)


def keep(take):
    voiced = replace(take.origin, request=replace(take.request, voice=Clone(WOMAN.clip)))
    return Library().takes.add(replace(take, origin=voiced))[0]


def open_in_library(page, take_id):
    open_tab(page, "Library")
    page.locator(f".entry[data-take='{take_id}']").click()
    expect(page.locator("#kept h2")).to_contain_text(f"Take {take_id}")
    return page.locator("#kept")


def newest():
    takes = Library().takes
    take_id = takes.find(limit=1)[0][0].id
    return take_id, takes.open(take_id)


def assert_plays(page, act, take, word):
    page.evaluate("played.length = 0")
    act()
    page.wait_for_function("played.length === 1")
    sound = take.audio[24 * word.start_ms : 24 * word.end_ms]
    np.testing.assert_allclose(page.evaluate("played[0]"), sound, atol=2**-14)


def axis_range(view):
    return view.locator(".js-plotly-plot").evaluate("plot => plot.layout.xaxis.range")


def assert_on_the_axis(view, box, word):
    """A zoom redraws the plot and then the words, so this waits for the two to agree."""
    off_by = """(boxes, seconds) => boxes.map((box) => {
      const plot = box.closest(".js-plotly-plot"), [start, end] = plot.layout.xaxis.range;
      const row = plot.querySelector(".nsewdrag").getBoundingClientRect();
      return box.getBoundingClientRect().x - row.x - row.width * (seconds - start) / (end - start);
    })"""
    expect(box).to_be_visible()
    for _ in range(100):
        if (pixels := box.evaluate_all(off_by, word.start_ms / 1000)) == [pytest.approx(0, abs=2)]:
            return
        view.page.wait_for_timeout(100)
    pytest.fail(f"The word is drawn {pixels} pixels from its time.")


def test_words_lie_on_the_axis_name_their_faults_stay_text_and_play(page, screenshot):
    take = faulty_take()
    view = open_in_library(page, keep(take))
    boxes, strip = view.locator(".word-row .word:not(.flag)"), view.locator(".word-strip")
    expect(strip.locator(".say")).to_have_text([word.text for word in FAULTY])
    expect(strip.locator("small")).to_have_text(["missing", "wrong", "repeated", "extra"])
    expect(boxes.nth(1)).to_have_text(MARKED_UP)
    expect(view.locator(".flag")).to_have_count(4)
    expect(view.locator("a[href=x]")).to_have_count(0)
    assert_on_the_axis(view, boxes.nth(4), FAULTY[4])
    screenshot(page, "words")
    assert_plays(page, boxes.nth(4).click, take, FAULTY[4])
    assert_plays(page, strip.locator(".say").nth(6).click, take, FAULTY[6])
    page.keyboard.press("ArrowRight")
    assert_plays(page, lambda: page.keyboard.press("Enter"), take, FAULTY[7])
    numbers = strip.locator(".retake").evaluate_all("all => all.map(mark => mark.dataset.word)")
    assert numbers == list("12345666")

    view.locator(".js-plotly-plot").evaluate("p => Plotly.relayout(p, {'xaxis.range': [1.3, 2.1]})")
    expect(boxes).to_have_count(3)
    assert_on_the_axis(view, boxes.nth(1), FAULTY[4])
    view.locator(".mode-toggle").get_by_text("off").click()
    expect(boxes).to_have_count(0)
    expect(strip).to_have_text("Mode off has no verdict and no word check.", use_inner_text=True)

    view.locator(".mode-toggle").get_by_text("trim").click()
    expect(boxes).to_have_count(3)  # The zoom is kept.
    page.set_viewport_size({"width": 390, "height": 800})
    expect(view.locator(".figure").get_by_text("Waveform")).to_have_count(0)
    assert view.locator(".nsewdrag").first.bounding_box()["width"] > 230
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_a_long_take_leads_to_its_faults_and_its_spectrogram_follows_the_zoom(page, monkeypatch):
    from studio.audio import spectrogram

    short, analysed, analyse = faulty_take(), [], spectrogram.spectrogram
    monkeypatch.setattr(spectrogram, "spectrogram", lambda *a: analysed.append(a) or analyse(*a))
    times = 600_000 // (80 * len(short.frames))
    words = [Word("word", 400 * n, 400 * n + 380) for n in range(1450)]
    words[1000] = replace(words[1000], status="wrong")
    request = replace(short.request, text=" ".join([short.request.text] * times))
    take = replace(
        short,
        origin=replace(short.origin, request=request),
        audio=np.tile(short.audio, times),
        frames=short.frames * times,
        draws=short.draws[:-1] * times + short.draws[-1:],
        words=tuple(words),
    )
    view = open_in_library(page, keep(take))
    expect(view.locator(".word-row")).to_contain_text("zoom in for the words")
    expect(view.locator(".word-row .flag")).to_contain_text("wrong")
    assert analysed == []

    field(page, "Spectrogram and pitch").check()
    expect(view.locator(".figure")).to_contain_text("8 kHz")
    assert_plays(page, button(page, "Go to the fault").click, take, words[1000])
    assert_on_the_axis(view, view.locator(".word-row .wrong:not(.flag)"), words[1000])
    plot = "document.querySelector('#kept .js-plotly-plot')"
    page.wait_for_function(f"{plot}.layout.meta.spectrogram.isFinest")
    assert page.evaluate(f"{plot}.data.find(t => t.z?.bdata).x0") == pytest.approx(397.19, abs=0.01)
    page.wait_for_function(f"{plot}.layout.xaxis.range[0] > 390")
    # Plotly times the two clicks itself, so a busy page can take them for single ones.
    for _ in range(10):
        view.locator(".nsewdrag").first.dblclick()
        page.wait_for_timeout(1000)
        if axis_range(view)[0] < 390:
            break
    page.wait_for_function(f"{plot}.layout.meta.spectrogram.end > 590")


def test_a_blip_is_told_from_the_start_of_speech(page, mini):
    request = Request("Please take a seat.", Clone(WOMAN.clip, WOMAN.transcript))
    takes = mini.speak_all([replace(request, seed=seed) for seed in range(3)])
    take = max(takes, key=lambda take: take.speech_start_ms - take.onset_ms)
    view = open_in_library(page, Library().takes.add(take)[0])
    said = f"onset {take.onset_ms:.0f} ms (blip), speech {take.speech_start_ms:.0f} ms"
    expect(view.locator(".figure")).to_contain_text(said)
    expect(view).not_to_contain_text("Clean")
    button(page, "Check them now").click()
    expect(view.locator(".say").first).to_have_text("Please")


@pytest.fixture
def held_check(monkeypatch):
    """Whisper waits until this event is set."""
    released, hear = threading.Event(), Studio.hear

    def held(studio, clips, texts, language, progress):
        while not released.wait(0.05):
            progress("Checking the words", None)
        return hear(studio, clips, texts, language, progress)

    monkeypatch.setattr(Studio, "hear", held)
    yield released
    released.set()


def test_the_take_comes_before_its_words_and_is_not_called_clean_until_then(page, held_check):
    field(page, "Text").fill(TEXT)
    button(page, "Generate").click()
    view, player = page.locator("#take"), page.locator("#take [data-mode=report] audio")
    expect(view.get_by_text("Checking the words…")).to_be_visible()
    assert "clean" not in view.inner_text().lower()
    player.evaluate("audio => { audio.playbackRate = 0.1; return audio.play(); }")
    download(page, "Trace")
    held_check.set()
    expect(view.locator(".word-strip :is(.spoken, .wrong, .missing) .say")).to_have_text(
        TEXT.split()
    )
    assert not player.evaluate("audio => audio.paused")
    assert '"start_ms"' in download(page, "Trace").read_text()
    assert newest()[1].words


def test_a_take_that_is_stopped_during_its_check_is_kept_unchecked(page, held_check):
    field(page, "Text").fill("Stop me while you listen.")
    button(page, "Generate").click()
    expect(page.get_by_text("Checking the words…")).to_be_visible()
    button(page, "Stop").click()
    expect(page.locator("#speak-status")).to_contain_text("The take is kept")
    held_check.set()
    button(page, "Check them now").click()
    expect(page.locator("#take .say").first).to_have_text("Stop")
    assert newest()[1].request.text == "Stop me while you listen."


def test_without_whisper_or_with_the_check_off_nothing_is_clean(page, monkeypatch):
    calls = []

    def unavailable(*_):
        calls.append(1)
        raise DownloadError("Whisper could not be downloaded.")

    monkeypatch.setattr(Studio, "hear", unavailable)
    trim = page.locator("#take [data-mode=trim]")
    generate(page, TEXT)
    expect(trim).to_contain_text("Whisper could not be downloaded")
    assert "clean" not in page.locator("#take").inner_text().lower()
    field(page, "Check the words").uncheck()
    generate(page, TEXT)
    expect(trim).to_contain_text("not checked")
    assert "clean" not in page.locator("#take").inner_text().lower()
    field(page, "Check the words").check()
    page.locator("#take .mode-toggle").get_by_text("off").click()
    generate(page, TEXT)
    assert calls == [1]


def assert_retaken(child, parent, parent_id, word):
    lineage = child.origin.parent
    assert (lineage.take, lineage.word) == (parent_id, word)
    assert lineage.frames > 5
    assert [f.codes for f in child.frames[: lineage.frames]] == [
        f.codes for f in parent.frames[: lineage.frames]
    ]
    assert child.request.seed != parent.request.seed


def test_one_click_retakes_under_speak_and_in_the_library(page, screenshot):
    field(page, "Seed").fill("3")
    generate(page, TEXT)
    first_id, first = newest()
    view = page.locator("#take")
    field(page, "Text").fill("A stall on the corner sells warm milk.")
    button(page, "Retake from word 6").click()
    expect(page.locator("#speak-status")).to_contain_text("Word 1 of the take is “The”")
    expect(page.locator("#speak-status")).to_be_in_viewport()
    field(page, "Text").fill("The shop on the corner sells warm milk.")
    button(page, "Retake from word 6").click()
    expect(view.locator(".say").filter(has_text="milk.")).to_be_visible()
    expect(view.locator(".figure")).to_contain_text("kept up to here")
    second_id, second = newest()
    assert_retaken(second, first, first_id, 6)
    screenshot(page, "retake")
    for typed, is_used in (("3", False), ("4", True)):  # Only a newly typed seed is wanted.
        field(page, "Seed").fill(typed)
        kept = f"as take {newest()[0] + 1}."
        button(page, "Retake from word 1").first.click()
        expect(page.locator("#speak-status")).to_contain_text(kept)
        assert (newest()[1].request.seed == int(typed)) == is_used
    for ancestor in (second_id + 1, second_id):
        button(page, f"Open take {ancestor}").click()
    button(page, f"Open take {first_id}").click()
    expect(view.locator("h2")).to_contain_text(TEXT)

    view = open_in_library(page, second_id)
    expect(page.locator("#takes")).to_contain_text(f"retake of #{first_id}")
    field(page, "Text for a retake").fill("The shop on the corner is shut.")
    view.locator(".say").filter(has_text="sells").first.press("r")
    expect(view.locator("h2")).to_contain_text("is shut.")
    assert_retaken(newest()[1], second, second_id, 6)
    button(page, "Regenerate from its settings").click()
    expect(page.locator("#regenerate-status")).to_contain_text("Kept as take " + str(second_id + 4))
    expect(view.locator(".parent")).to_contain_text(f"take {second_id}")


def test_one_click_retakes_a_line_of_a_script(page):
    library = Library()
    if not library.voices.find("Woman"):
        library.voices.add("Woman", WOMAN.clip, WOMAN.transcript)
    open_tab(page, "Script")
    box, view = field(page, "Script, as Name: text"), page.locator("#reading-part")
    box.fill(f"Woman: Good morning to you.\nWoman: {TEXT}")
    button(page, "Read the script").click()
    expect(page.locator("#script-status")).to_contain_text("in 2 parts")

    def takes():
        return [
            p.outcome.take for p in library.readings.open(library.readings.newest(1)[0].id).parts
        ]

    before = takes()
    button(page, "Play part 2").click()
    box.fill("Woman: Good morning to you.\nWoman: The shop on the corner is shut.")
    button(page, "Retake from word 6").click()
    expect(view.locator("h2")).to_contain_text("is shut.")
    expect(page.locator("#reading li").nth(1)).to_contain_text("is shut.")
    after = takes()
    assert after[0] == before[0]
    assert_retaken(library.takes.open(after[1]), library.takes.open(before[1]), before[1], 6)
    button(page, f"Open take {before[1]}").click()
    expect(view.locator("h2")).to_contain_text(TEXT)
    expect(view.locator(".retake")).to_have_count(0)


def test_compare_lines_its_arms_up_by_word_and_a_blind_test_shows_none(page, screenshot):
    open_tab(page, "Compare")
    field(page, "Text").fill(TEXT)
    button(page, "Compare").click()
    rows = page.locator("#word-table tbody tr").filter(has_not_text="added")
    expect(rows.locator("th")).to_have_text(TEXT.split())
    takes = Library().takes
    for arm, entry in enumerate(reversed(takes.find(limit=4)[0])):
        take = takes.open(entry.id)
        word = [word for word in take.words if word.is_asked_for][4]
        cell = rows.nth(4).locator(".say").nth(arm)
        expect(cell).to_have_text(f"{word.start_ms / 1000:.2f} s {word.end_ms - word.start_ms} ms")
        assert_plays(page, cell.click, take, word)
        expect(page.locator(".arm").nth(arm)).to_have_attribute("aria-pressed", "true")
    screenshot(page, "compare-words")

    unheard = Library().takes.add(replace(take, words=None))[0]
    open_tab(page, "Library")
    for take_id in (entry.id, unheard):
        page.locator(f"#takes [data-action=pick][data-take='{take_id}']").click()
    button(page, "Compare 2 ticked").click()
    expect(page.locator("#word-table thead")).to_contain_text(f"take {unheard} not checked")
    button(page, "Compare").click()
    expect(rows.first.locator(".say")).to_have_count(2)

    choose(page, "Vary", "Masked frames")
    open_tab(page, "Blind test")
    field(page, "Texts, one a line").fill("Good morning.")
    field(page, "number input for Seeds for each text").fill("2")
    button(page, "Start the test").click()
    expect(page.locator(".trial")).to_contain_text("Trial 1 of")
    expect(page.locator("#blind :is(.word, [data-start], [data-audio])")).to_have_count(0)


def test_inspect_checks_a_recording_against_the_text_as_it_is_typed(page, tmp_path):
    soundfile.write(tmp_path / "cut.wav", read_audio(WOMAN.clip, 9)[:48_000], 24_000)
    open_tab(page, "Inspect")
    page.locator("#inspected-files input[type=file]").set_input_files(tmp_path / "cut.wav")
    view = page.locator("#inspected")
    expect(view).to_contain_text("With no text, this is only what Whisper heard.")
    field(page, "What it should say").fill(WOMAN.transcript)
    expect(view.locator(".word-strip .missing .say").last).to_have_text("river.")
    expect(view.locator("[data-mode=trim]")).to_contain_text("Suspect")
    expect(view.locator(".retake")).to_have_count(0)
    button(page, "Inspect").click()
    expect(page.locator("#inspect-status .busy")).to_be_attached()
    expect(button(page, "Inspect")).to_be_enabled()
    expect(view.locator(".word-strip .missing .say").last).to_have_text("river.")

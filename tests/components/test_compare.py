import csv
import io
import re

import numpy as np
import pytest
import soundfile
from playwright.sync_api import expect

from studio.evaluation.playback import disguised
from tests.components.browser import button, choose, downloaded, field, open_tab, upload
from tests.speech import encoded

SWITCHER = "[...document.querySelectorAll('onset-switcher')].find(s => s.offsetParent)"
FIGURE = "document.querySelector('#comparison .js-plotly-plot')"


def player(page, expression):
    return page.evaluate(f"(s => {expression})({SWITCHER})")


def wait_for(page, expression):
    page.wait_for_function(f"(s => s && {expression})({SWITCHER})")


def compare(page, text, seed=None):
    field(page, "Text").fill(text)
    if seed is not None:
        field(page, "Seed").fill(str(seed))
    button(page, "Compare").click()
    expect(page.locator("#comparison h2")).to_contain_text(text)
    expect(page.locator("#comparison .bartext").first).to_be_attached()
    wait_for(page, "s.sounds")


@pytest.fixture
def page(page):
    open_tab(page, "Compare")
    return page


def test_the_default_arms_are_drawn_switched_aligned_and_looped(page, server, screenshot):
    compare(page, "Could you close the window?", seed=3)
    ids = [entry.id for entry in reversed(server.library.takes.find(limit=4)[0])]
    takes = [server.library.takes.open(take) for take in ids]
    assert [(t.request.mask_frames, t.request.seed) for t in takes] == [(n, 3) for n in range(4)]
    figure, arms = page.locator("#comparison .figure"), page.locator(".arm")
    expect(figure).to_contain_text("they part at frame 0")
    for n, take in enumerate(takes):
        expect(arms.nth(n)).to_contain_text(re.compile(rf"onset {take.onset_ms:.0f} ms, .*\d dB"))
        expect(figure).to_contain_text(f"onset {take.onset_ms:.0f} ms")
    assert takes[0].onset_ms > takes[2].onset_ms + 200

    page.keyboard.press("l")
    page.keyboard.press("1")
    wait_for(page, "s.now > 0.3")
    started = player(page, "s.startedAt")
    page.keyboard.press("3")
    expect(arms.nth(2)).to_have_attribute("aria-pressed", "true")
    wait_for(page, "s.voices[0].volume.gain.value < 1e-3")
    gains = player(page, "s.voices.map(v => v.volume.gain.value)")
    matched = 10 ** (float(arms.nth(2).get_attribute("data-gain-db")) / 20)
    assert gains == pytest.approx([0, 0, matched, 0], abs=0.01)
    assert player(page, "s.startedAt") == started  # a switch restarts nothing
    screenshot(page, "compare")

    onsets = (
        "s.voices.map(v => v.source.buffer.getChannelData(0).findIndex(x => x * x >= 4e-4) / 24)"
    )
    assert player(page, onsets) == pytest.approx([take.onset_ms + 2.5 for take in takes], abs=2.5)
    page.get_by_role("button", name="Align at the onset").click()
    assert player(page, onsets) == pytest.approx([102.5] * 4, abs=2.5)
    page.get_by_role("button", name="Match loudness").click()
    assert player(page, "s.voices[2].volume.gain.value") == 1
    expect(arms.nth(2).locator(".gain")).to_be_hidden()

    button(page, "Opening second").click()
    wait_for(page, "String(s.span) === '0,1'")
    assert page.evaluate(f"{FIGURE}.layout.xaxis.range") == [0, 1]
    screenshot(page, "compare-zoomed")
    page.keyboard.press(" ")
    page.get_by_role("button", name="Align at the onset").click()
    figure.locator(".nsewdrag[data-subplot=xy5]").click()
    assert player(page, "[s.playing, s.chosen]") == [False, 1]
    assert player(page, "s.now") == pytest.approx(0.5, abs=0.01)

    field(page, "Text").press("4")
    assert not player(page, "s.playing")  # typing is not switching
    arms.first.click()
    open_tab(page, "Speak")
    page.wait_for_function("!document.querySelector('onset-switcher')?.playing")


def test_other_settings_can_vary_and_identical_arms_are_shown_as_such(page, screenshot):
    choose(page, "Vary", "Extra masked ids")
    expect(page.locator(".token").last).to_have_text("1221")
    compare(page, "These two are the same.", seed=1)
    expect(page.locator(".arm").last).to_contain_text("identical to arm 1")
    expect(page.locator("#comparison")).to_contain_text("Every arm came out identical")
    screenshot(page, "compare-identical")

    choose(page, "Vary", "Cloning mode")
    expect(page.locator(".token").last).to_have_text("in-context")
    compare(page, "These two differ.")
    expect(page.locator(".arm .name")).to_have_text(["1 x-vector", "2 in-context"])

    choose(page, "Vary", "Temperature")
    expect(page.locator(".token").last).to_have_text("1.2")
    field(page, "Arms").fill("0,7")
    field(page, "Arms").press("Enter")
    button(page, "Compare").click()
    expect(page.locator("#compare-status")).to_contain_text("a number such as 0.7, not '0,7'")

    page.get_by_title("Remove 0,7").click()
    compare(page, "Three heats.")
    open_tab(page, "Library")
    field(page, "Search").fill("heats")
    heats = [f"temperature {heat}" for heat in (1.2, 0.9, 0.5)]
    expect(page.locator("#takes .differs")).to_have_text(heats)
    names = set()
    for heat in heats[:2]:
        page.locator("#takes .entry", has_text=heat).click()
        expect(page.locator("#takes .chosen")).to_contain_text(heat)
        with page.expect_download() as started:
            page.locator("#kept-actions").get_by_text("WAV").click()
        names.add(started.value.suggested_filename)
    assert len(names) == 2


def hear_all(page, count):
    wait_for(page, "s.sounds")
    for key in "123"[:count]:
        page.keyboard.press(key)


def start_blind(page, kind, texts, seeds):
    open_tab(page, "Blind test")
    expect(field(page, "Second arm")).to_have_value("2-frame mask")
    field(page, kind).check()
    field(page, "Texts, one a line").fill("\n".join(texts))
    field(page, "number input for Seeds for each text").fill(str(seeds))
    button(page, "Start the test").click()
    expect(page.locator(".trial")).to_contain_text("Trial 1 of")


def test_abx_gives_nothing_away_and_scores_a_listener_who_hears_the_difference(
    page, server, screenshot
):
    library, listed = server.library, server.library.takes.find()[1]
    start_blind(page, "ABX", ["Good morning.", "=Thank you."], seeds=4)
    test = library.votes.get(next(iter(library.votes.titles())))
    assert len(test.trials) + test.identical_pairs == 8
    assert library.takes.find()[1] == listed  # nor can its takes be looked up meanwhile
    expect(button(page, "X is A")).to_be_disabled()
    markups = set()
    for trial in test.trials:
        expect(page.locator(".trial")).to_contain_text(f"Trial {trial.number} of")
        wait_for(page, "s.sounds")
        markup = page.locator(".trial").evaluate("trial => trial.outerHTML")
        markup = re.sub(r'“.*”|/tmp\w+/|(Trial |value="|number=")\d+', "", markup)
        markups.add(tuple(sorted(re.split("[ >]", markup))))  # attributes come in any order
        urls = player(page, "s.arms.map(arm => arm.dataset.sound)")
        assert [url.rsplit("/", 1)[1] for url in urls] == ["A.wav", "B.wav", "X.wav"]
        files = [page.request.get(server.url + url).body() for url in urls]
        assert len(set(map(len, files))) == 1
        a, _, x = (soundfile.read(io.BytesIO(file))[0] for file in files)
        takes = [library.takes.open(t, even_if_sealed=True) for t in (trial.take_a, trial.take_b)]
        np.testing.assert_allclose(a, disguised(takes, False, True)[0], atol=2**-15)
        hear_all(page, 3)
        if trial.number == 2:
            screenshot(page, "blind-trial")
        button(page, "X is A" if np.array_equal(a, x) else "X is B").click()
    assert len(markups) == 1  # the same page, whichever way the trial was dealt

    results = page.locator(".results")
    expect(results).to_contain_text(f"p = {0.5 ** len(test.trials):.2g}")
    screenshot(page, "blind-results")
    table = downloaded(page, results.get_by_text("Download the votes"))
    rows = list(csv.DictReader(table.read_text("utf-8-sig").splitlines()))
    assert [row["correct"] for row in rows] == ["1"] * len(test.trials)
    assert {row["text"] for row in rows} <= {"Good morning.", "'=Thank you."}
    assert library.takes.find()[1] == listed + 16


def test_a_preference_test_outlives_the_page_and_says_when_it_is_too_short(page):
    start_blind(page, "Preference", ["Hello."], seeds=8)
    hear_all(page, 2)
    page.keyboard.press("a")
    expect(page.locator(".trial")).to_contain_text("Trial 2 of")
    page.reload()
    expect(page.locator(".trial")).to_contain_text("Trial 2 of")
    hear_all(page, 2)
    button(page, "No preference").dblclick()
    expect(page.locator(".trial")).to_contain_text("Trial 3 of")
    page.on("dialog", lambda dialog: dialog.accept())
    button(page, "End the test now").click()
    expect(page.locator(".results")).to_contain_text("Too few trials")
    expect(page.locator(".results")).to_contain_text("Ended after 2 of")


def test_it_takes_over_speaks_voice_whenever_that_has_changed(page, tmp_path):
    open_tab(page, "Speak")
    upload(page, encoded(tmp_path, "a.flac"))
    field(page, "To (s)").fill("3")
    open_tab(page, "Compare")
    expect(page.locator("#compare-reference .block.clip").first).to_contain_text("0.00 to 3.00 s")
    compare(page, "Carried over.")
    expect(page.locator("#comparison")).to_contain_text("a.flac, x-vector")
    field(page, "To (s)").fill("2")
    open_tab(page, "Speak")
    open_tab(page, "Compare")
    compare(page, "Left as it was.")
    expect(field(page, "To (s)")).to_have_value("2")
    open_tab(page, "Speak")
    page.get_by_role("radio", name="Preset").check()
    choose(page, "Speaker", "warm")
    open_tab(page, "Compare")
    expect(field(page, "Speaker")).to_have_value("warm")
    compare(page, "And a preset.")
    expect(page.locator("#comparison")).to_contain_text("warm")

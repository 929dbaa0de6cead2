"""The page as a newcomer finds it: folded, on a phone or a laptop, and with only a keyboard.

These tests do without `button` and `field`, which open every fold.
"""

import re

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from studio import Library
from studio.resolve.examples import EXAMPLE_VOICES, STORED_TAKES
from tests.faults import plant_words

PHONE = {"width": 390, "height": 844}
LAPTOP = {"width": 1280, "height": 720}
# Each tab's main button, and the part of its result that must come into view.
TABS = {
    "Speak": ("Generate", "#take [data-plays]"),
    "Script": ("Read the script", "#reading .heading"),
    "Compare": ("Compare", "#comparison .arms"),
    "Design": ("Make candidates", ".candidate audio"),
    "Lab": ("Run the sweep", "#report h2:text('Sweep of')"),
    "Library": (None, "#kept [data-plays]"),
    "Inspect": ("Inspect", "#inspected [data-plays]"),
}
ONLY_VIOLATIONS = {"resultTypes": ["violations"]}
COLOUR_RULES = ["color-contrast", "link-in-text-block"]  # The themes differ in nothing else.
CLOSED = '.fold-title[aria-expanded="false"], .more > summary'
SET = """(field, value) => {
  field.value = value;
  field.dispatchEvent(new Event("input", { bubbles: true }));
}"""


@pytest.fixture
def page(page_here):
    return page_here


def pressable(page, name):
    return page.get_by_role("button", name=name, exact=True)


def go_to(page, name):
    page.get_by_role("tab", name=name, exact=True).click()
    return page.locator("#tabs > .tabitem").filter(visible=True)


def faults_found(page, name):
    """Return what is too wide, and what axe rates as serious or critical, in light and dark."""
    faults = []
    for theme, options in [("light", {}), ("dark", {"runOnly": COLOUR_RULES})]:
        page.wait_for_function("!document.getAnimations().some(a => a instanceof CSSTransition)")
        faults += [
            f"{name}, {theme}: {rule['id']}: {node['html'][:200]} {node['failureSummary']}"
            for rule in Axe().run(page, options=ONLY_VIOLATIONS | options).response["violations"]
            for node in rule["nodes"]
            if node["impact"] in ("serious", "critical")
        ]
        page.evaluate("document.body.classList.toggle('dark')")
    # The page clips what is too wide, so its scroll width would not show that.
    too_wide = """() => [...document.querySelectorAll(".card, .controls, button, input, audio, p")]
      .filter((part) => part.checkVisibility() && !part.closest(".scroll, .word-table, .word-row"))
      .filter((part) => !part.closest("[aria-hidden]"))
      .filter((part) => part.getBoundingClientRect().right > innerWidth)
      .map((part) => part.outerHTML.slice(0, 200))"""
    if page.evaluate("document.documentElement.scrollWidth > innerWidth"):
        faults.append(f"{name} scrolls sideways")
    return faults + [f"{name} is too wide: {part}" for part in page.evaluate(too_wide)]


def test_every_tab_fits_shows_its_result_and_passes_axe(page, monkeypatch):
    plant_words(monkeypatch, lambda word, _: "wrong" if word == "coffee" else "spoken")
    voices = Library().voices
    for voice in EXAMPLE_VOICES:
        if not voices.find(voice.name):
            voices.add(voice.name.title(), voice.clip, voice.transcript)
    page.get_by_label("Check the words").check()
    short = {
        "Script": {"Script, as Name: text": "Woman: Hello there.\nMan: It is 5:30."},
        "Compare": {"Text": "More coffee?"},
        "Design": {"Line to try": "Welcome."},
        "Lab": {"Prompts, one a line": "Sit down.", "Seeds": "1"},
    }
    faults = []
    for name, (start, result) in TABS.items():
        tab = go_to(page, name)
        for size in (LAPTOP, PHONE):
            page.set_viewport_size(size)
            if start:  # It must be there by the layout, and not only by sticking to the screen.
                expect(pressable(page, start)).to_be_in_viewport(ratio=1)
                after = tab.locator(".controls > .work-area ~ .column, .outcome")
                expect(after.first).to_be_in_viewport()
        if name == "Speak":
            tab.locator("#reference input[type=file]").first.set_input_files(EXAMPLE_VOICES[1].clip)
            expect(tab.locator("onset-stretch")).to_be_visible()
        for label, value in short.get(name, {}).items():
            tab.get_by_label(label, exact=True).evaluate(SET, value)
        if name == "Lab":
            pressable(page, "Seeds, model and scorers").click()
            tab.get_by_label("Speech recogniser").click()
            page.get_by_role("option", name="none").click()
        if name == "Library":
            tab.locator("#takes .entry").first.click()
        elif name == "Inspect":
            failed = STORED_TAKES[2]
            tab.locator("input[type=file]").set_input_files([failed.trace, failed.audio])
        else:
            pressable(page, start).click()
        expect(page.locator(result).first).to_be_attached(timeout=180_000)
        expect(page.locator(result).first).to_be_in_viewport(ratio=1)
        expect(tab.locator(".busy")).to_have_count(0)
        expect(tab.locator(".figure:visible:not(:has(.main-svg))")).to_have_count(0)
        page.set_viewport_size(LAPTOP)
        page.evaluate("scrollTo(0, 0)")
        expect(page.locator(result).first).to_be_in_viewport(ratio=1)
        page.set_viewport_size(PHONE)
        tab.locator(CLOSED).evaluate_all("titles => titles.forEach((title) => title.click())")
        faults += faults_found(page, name)
        if name == "Library":
            go_to(page, "Voices")
            expect(page.locator(".voice").first).to_be_visible()
            faults += faults_found(page, "Voices")
    assert faults == []


def tab_to(page, control):
    """Press Tab until a control has the focus, and check that each stop can be seen."""
    ring = """() => {
      const focused = document.activeElement;
      const parts = [focused, focused.closest("label"), focused.closest(".wrap")].filter(Boolean);
      const isRinged = (part) => {
        const { outlineStyle, opacity } = getComputedStyle(part);
        return outlineStyle !== "none" && opacity !== "0" && part.offsetWidth > 1;
      };
      return focused.matches("audio") || parts.some(isRinged) || focused.outerHTML;
    }"""
    expect(control).to_be_visible()
    for _ in range(100):
        if control.evaluate("control => control === document.activeElement"):
            return
        page.keyboard.press("Tab")
        assert page.evaluate(ring) is True
    pytest.fail("The Tab key does not reach it.")


def test_the_keyboard_does_it_all_and_never_loses_its_place(page):
    page.set_viewport_size(LAPTOP)
    page.on("dialog", lambda dialog: dialog.accept())
    press = page.keyboard.press
    expect(page.get_by_label("Seed", exact=True)).to_be_hidden()
    tab_to(page, page.get_by_label("Text", exact=True))
    press("Control+a")
    page.keyboard.insert_text("By keyboard.")
    tab_to(page, page.get_by_label("x-vector"))
    press("ArrowRight")
    expect(page.get_by_label("Transcript", exact=True)).to_be_visible()
    press("ArrowLeft")
    generate = pressable(page, "Generate")
    tab_to(page, generate)
    for _ in range(2):
        with page.expect_response("**/run/predict*"):
            press("Enter")
        expect(page.locator("#speak-status .busy")).to_be_visible()
        expect(page.locator("#speak-status")).to_contain_text("Kept in the library")
        expect(generate).to_be_focused()  # though it was disabled meanwhile
    newest = Library().takes.find()[0][0].id
    tab_to(page, pressable(page, "Settings"))
    press("Enter")
    tab_to(page, page.get_by_label("Seed", exact=True))
    marked = page.locator(".fold-title[aria-description=changed]")
    expect(marked).to_have_count(0)
    press("7")
    expect(marked).to_have_text(["Settings"])
    tab_to(page, page.locator("#take [data-plays]"))
    press("Enter")
    page.wait_for_function("document.querySelector('#take .mode audio').currentTime > 0")
    figure = page.locator("#take .js-plotly-plot")
    tab_to(page, figure)
    shown = "plot => plot.layout.xaxis.range.map(seconds => seconds / plot.layout.meta.whole[1])"
    for key, share in [("+", [0, 0.5]), ("ArrowRight", [0.125, 0.625]), ("0", [0, 1])]:
        press(key)
        assert figure.evaluate(shown) == pytest.approx(share)
    page.reload()
    expect(page.get_by_label("Seed", exact=True)).to_be_visible()

    tab_to(page, page.get_by_role("tab", name="Speak"))
    for key in ("End", "ArrowLeft", "Enter"):
        press(key)
    for take in (newest, newest - 1):
        tick = page.get_by_label(f"Tick take {take}", exact=True)
        tab_to(page, tick)
        press(" ")
        expect(tick).to_be_checked()
        expect(tick).to_be_focused()
    tab_to(page, pressable(page, "Compare 2 ticked"))
    press("Enter")
    expect(page.get_by_role("tab", name="Compare")).to_be_focused()
    tab_to(page, page.get_by_role("tab", name="Blind test"))
    press("Enter")
    expect(page.get_by_label("Second arm")).to_have_value(f"take {newest - 1}")
    tab_to(page, pressable(page, "Start the test"))
    press("Enter")
    tab_to(page, pressable(page, "Carry on later"))
    assert faults_found(page, "trial") == []
    press("Enter")
    tab_to(page, page.get_by_role("button", name=re.compile(f"take {newest} .*unfinished")))
    press("Enter")
    expect(page.locator(".trial")).to_contain_text("Trial 1 of")
    tab_to(page, pressable(page, "End the test now"))
    press("Enter")
    expect(page.locator(".results")).to_contain_text("Too few trials")
    expect(page.locator("#tabs :focus")).to_be_visible()
    assert faults_found(page, "results") == []

import os
from contextlib import suppress

import pytest
from playwright.sync_api import Error, expect

from studio import Library
from studio.resolve.examples import EXAMPLE_VOICES
from tests.components.browser import button, downloaded, field, open_tab, serving
from tests.local_hub import local_hub


@pytest.fixture
def page(page):
    open_tab(page, "Design")
    return page


def test_a_voice_is_described_refined_kept_presented_and_exported(
    page, server, browser, screenshot, tmp_path
):
    expect(page.locator("#chips")).to_contain_text("mini ignores age and tone")
    expect(button(page, "young")).to_be_disabled()
    description = field(page, "Description")
    button(page, "Newsreader").click()
    expect(description).to_have_value("A serious woman with a low voice, speaking quickly.")
    button(page, "high").click()
    expect(description).to_have_value("A serious woman with a high voice, speaking quickly.")
    expect(button(page, "high")).to_have_attribute("aria-pressed", "true")

    field(page, "Line to try").fill("Here is the news at nine.")
    button(page, "Make candidates").click()
    cards = page.locator(".candidate")
    expect(cards).to_have_count(4)
    seeds = cards.locator("h2 .notes").all_inner_texts()
    assert len(set(seeds)) == 4
    cards.nth(1).get_by_text("Refine").click()
    expect(page.locator("#candidates")).to_contain_text("Refining candidate 2")
    description.fill("A woman with a <b>high</b> voice, speaking slowly.")
    field(page, "number input for Candidates").fill("3")
    button(page, "Make candidates").click()
    expect(cards.nth(1)).to_contain_text("<b>high</b> voice, speaking slowly")
    assert cards.locator("h2 .notes").all_inner_texts()[:2] == [seeds[1]] * 2

    cards.nth(1).get_by_placeholder("Its name").fill("Ada <i>&</i>")
    cards.nth(1).get_by_text("Keep this voice").click()
    expect(cards.nth(1)).to_contain_text("Kept as Ada <i>&</i>")
    expect(page.locator(".exhibit audio")).to_have_count(2)
    assert server.library.voices.get("ada <i>&</i>").card.transcript == "Here is the news at nine."
    cards.first.get_by_placeholder("Its name").fill("ADA <i>&</i>")
    cards.first.get_by_placeholder("Its name").press("Enter")
    expect(page.locator("#design-status")).to_contain_text("already a voice named")
    cards.first.get_by_placeholder("Its name").fill("")
    cards.first.get_by_text("Keep this voice").click()
    expect(page.locator(".exhibit audio")).to_have_count(4)
    screenshot(page, "design")

    lines = field(page, "Lines, one a line")
    spoken = lines.input_value()
    lines.fill("Another line.")
    page.get_by_text("Export as one HTML file").click()
    expect(page.locator("#showcase-saving")).to_contain_text("speak the lines first")
    lines.fill(spoken)
    exported = downloaded(page, page.get_by_text("Export as one HTML file"))
    with page.context.expect_page() as opened:
        page.get_by_role("link", name="Presentation view").click()
    expect(opened.value.locator("h2")).to_have_text(["Ada <i>&</i>", "Voice 1"])
    with opened.value.expect_event("close"), suppress(Error):  # It may close under the key.
        opened.value.keyboard.down("Escape")

    with browser.new_context(offline=True) as offline:
        showcase = offline.new_page()
        showcase.goto(exported.replace(tmp_path / "showcase.html").as_uri())
        for words in (
            "speech on this page is synthetic",
            "Ada <i>&</i>",
            "<b>high</b>",
            "not Qwen3",
        ):
            expect(showcase.locator("body")).to_contain_text(words)
        expect(showcase.locator("audio")).to_have_count(4)
        showcase.locator("audio").last.evaluate("audio => audio.play()")
        showcase.wait_for_function(
            "() => [...document.querySelectorAll('audio')].at(-1).currentTime > 0.2"
        )
        screenshot(showcase, "showcase")

    open_tab(page, "Speak")
    field(page, "Saved").check()
    expect(field(page, "Saved voice")).to_have_value("Ada <i>&</i>")
    expect(field(page, "in-context")).to_be_checked()
    button(page, "Generate").click()
    expect(page.locator("#take .summary")).to_contain_text("Ada <i>&</i>, in context")


def test_presets_read_a_line_in_a_style(page):
    field(page, "Preset voices").check()
    expect(field(page, "deep")).to_be_checked()
    field(page, "mellow").uncheck()
    field(page, "Style instruction").fill("Speak quickly.")
    button(page, "Make candidates").click()
    styled = [f"{speaker}: Speak quickly." for speaker in ("deep", "warm", "bright")]
    expect(page.locator(".candidate .about")).to_have_text(styled)


def test_each_step_loads_the_checkpoint_that_it_needs(visit, checkpoints, tmp_path):
    kinds = {"1.7B-VoiceDesign": "design"}
    for size in ("0.6B", "1.7B"):
        kinds |= {f"{size}-Base": "small-base", f"{size}-CustomVoice": "small-presets"}
    served = {f"Qwen/Qwen3-TTS-12Hz-{name}": checkpoints / kind for name, kind in kinds.items()}
    home = {"ONSET_HOME": os.fspath(tmp_path / "home")}
    library = Library(tmp_path / "home" / "library")
    library.voices.add("Ann", EXAMPLE_VOICES[0].clip)  # With none, the showcase is hidden.
    with (
        local_hub(served, tmp_path) as hub,
        serving(hub.environment | home, "--model", "0.6B-Base") as process,
    ):
        page = visit(process.url)
        expect(page.locator("#model-status")).to_contain_text("Loaded: 0.6B-Base")
        open_tab(page, "Design")
        named = "from 1.7B-VoiceDesign, and kept voices speak with 0.6B-Base"
        expect(page.locator("#design-models")).to_contain_text(named)
        expect(button(page, "young")).to_be_enabled()
        hub.flowing.clear()
        button(page, "Load both models now").click()
        expect(page.locator("#design-status")).to_contain_text("Downloading model.safetensors")
        hub.flowing.set()
        expect(page.locator("#design-status")).to_contain_text("Ready")
        for name in ("1.7B-VoiceDesign", "0.6B-Base"):
            expect(page.locator("#model-status")).to_contain_text(name)

        field(page, "number input for Candidates").fill("1")
        button(page, "Make candidates").click()
        field(page, "Lines, one a line").fill("Hello.")
        button(page, "Keep this voice").click()
        expect(page.locator(".exhibit audio")).to_have_count(1)
        entries, _ = library.takes.find()
        assert [entry.model for entry in entries] == ["0.6B-Base", "1.7B-VoiceDesign"]
        field(page, "Preset voices").check()
        expect(page.get_by_text("CustomVoice ignores style instructions")).to_be_visible()


def test_two_voices_that_are_kept_before_any_answer_arrives_both_join_the_showcase(page):
    field(page, "number input for Candidates").fill("2")
    button(page, "Make candidates").click()
    cards = page.locator(".candidate")
    expect(cards).to_have_count(2)
    held = []
    page.route("**/run/predict", lambda route: held.append(route))
    for card, name in zip(cards.all(), ("Quick", "Quicker"), strict=True):
        card.get_by_placeholder("Its name").fill(name)
        card.get_by_text("Keep this voice").click()
    page.route("**/run/predict", lambda route: route.continue_())
    for route in held:
        route.continue_()
    expect(page.locator(".exhibit h3")).to_have_text(["Quick", "Quicker"])
    expect(page.locator(".exhibit audio")).to_have_count(4)

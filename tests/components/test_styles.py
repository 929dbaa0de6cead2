import pytest
from playwright.sync_api import expect

from studio.resolve.examples import EXAMPLE_VOICES
from tests.components.browser import button, choose, field, open_tab, speak, upload

WOMAN, MAN = EXAMPLE_VOICES
EVE = "Eve <i>"


@pytest.fixture
def voices(server):
    voices = server.library.voices
    before = {voice.name for voice in voices.all()}
    voices.add(EVE, WOMAN.clip)
    yield voices
    for name in {voice.name for voice in voices.all()} - before:
        voices.delete(name)


def pick(page, label, name):
    field(page, label).click()
    own_list = field(page, label).get_attribute("aria-controls")  # Another may still be fading.
    page.locator(f"#{own_list}").get_by_role("option", name=name, exact=True).click()


def test_styles_are_uploaded_designed_spoken_and_deleted(voices, page, screenshot):
    upload(page, MAN.clip)
    choose(page, "Save as", f"A style of {EVE}")
    page.get_by_role("textbox", name="Name").fill("gruff")
    button(page, "Save the style").click()
    expect(page.locator("#reference-saving-status .warning")).to_contain_text("someone else")

    open_tab(page, "Design")
    field(page, "Description").fill("A woman with a high voice, speaking slowly.")
    field(page, "number input for Candidates").fill("1")
    button(page, "Make candidates").click()
    card = page.locator(".candidate")
    card.get_by_role("combobox").select_option(EVE)
    card.get_by_label("Style name").fill("slow")
    screenshot(page, "candidate-style")
    card.get_by_label("Style name").press("Enter")
    expect(card).to_contain_text(f"Kept as {EVE} (slow)")
    expect(card).to_contain_text(f"{voices.get(EVE).get_style('slow').similarity:.2f}")

    open_tab(page, "Speak")
    field(page, "Saved").check()
    pick(page, "Saved voice", f"{EVE} (slow)")
    expect(field(page, "in-context")).to_be_checked()  # the style's own mode
    speak(page, "Good evening.")
    expect(page.locator("#take .summary")).to_contain_text(f"{EVE} (slow), in context")

    open_tab(page, "Library")
    open_tab(page, "Voices")
    button(page, f"Hear {EVE} (gruff)").click()
    page.wait_for_function("document.querySelector('.styles audio')?.currentTime > 0")
    screenshot(page, "styles")
    page.once("dialog", lambda dialog: dialog.accept())
    button(page, f"Delete {EVE} (slow)").click()
    expect(page.locator(".voice", has_text=EVE).locator("li")).to_have_count(1)
    open_tab(page, "Speak")
    expect(page.get_by_text("has no style 'slow'; choose from gruff")).to_be_visible()
    expect(field(page, "Saved voice")).to_have_value(f"{EVE} (slow)")


def test_a_blend_is_spoken_kept_through_a_reload_saved_and_compared(
    voices, page, server, screenshot
):
    voices.add("Max", MAN.clip)
    field(page, "Blend").check()
    pick(page, "First voice", EVE)
    pick(page, "Second voice", "Max")
    page.get_by_role("slider", name="Blend weight").press("ArrowLeft")
    speak(page, "Good evening.")
    shares = f"55% {EVE} + 45% Max"
    expect(page.locator("#take .summary")).to_contain_text(shares)
    screenshot(page, "blend")

    page.reload()
    field(page, "Name of the blend").fill("Mix")
    button(page, "Save the blend").click()
    expect(page.get_by_text(f"Saved as Mix: {shares}.")).to_be_visible()

    open_tab(page, "Compare")
    expect(field(page, "Second voice")).to_have_value("Max")
    choose(page, "Vary", "Blend weight")
    expect(page.get_by_text("0 is its first voice")).to_be_visible()
    field(page, "Text").fill("Hello.")
    button(page, "Compare").click()
    expect(page.locator(".arm")).to_have_count(5)
    takes = server.library.takes
    arms = [takes.open(entry.id) for entry in reversed(takes.find(limit=5)[0])]
    assert [take.request.voice.weight for take in arms] == [0, 0.25, 0.5, 0.75, 1]
    assert len({take.frames for take in arms}) == 5
    screenshot(page, "blend-compared")

import io
import os
from base64 import b64decode

import httpx
import pytest
from playwright.sync_api import expect

import app
from benchmarks.load import free_port
from benchmarks.scoring import transcribe, word_error_rate
from components.tabs.guest import GuestPage
from studio import Library, Studio
from studio.audio.files import decode_audio
from studio.errors import StudioError
from studio.resolve.examples import EXAMPLE_VOICES
from studio.server.access import Access
from tests.components.browser import button, field, home_with_cache, serving
from tests.showcases import spoken_showcase

WOMAN, MAN = EXAMPLE_VOICES


@pytest.fixture(scope="module")
def hosted(mini, tmp_path_factory):
    home = home_with_cache(tmp_path_factory)
    library = Library(home / "library")
    for name, voice in (("Ann <b>", WOMAN), ("Tom", MAN), ("Private", MAN)):
        library.voices.add(name, voice.clip)
    library.showcases.save(spoken_showcase(mini, library, "Private"))
    options = ["--guest", "ann <b>", "--guest", "Tom", "--guest-line", "Welcome to our shop."]
    with serving(os.environ | {"ONSET_HOME": str(home)}, "--model", "mini", *options) as process:
        process.library, process.home = library, home
        yield process


def say(page, text):
    field(page, "Your line").fill(text)
    button(page, "Say it").click()


@pytest.fixture
def another_guest(browser):
    """Opens a page in a browser of its own, since the tabs of one browser are one guest."""
    with browser.new_context() as context:

        def open_page(url):
            page = context.new_page()
            page.goto(url)
            return page

        yield open_page


def stars(page, voice, count):
    group = page.get_by_role("radiogroup", name=f"Your rating of {voice}")
    return group.get_by_role("radio", name=f"{count} of 5")


def test_guests_hear_the_chosen_voices_and_only_their_own_lines(
    visit, another_guest, hosted, screenshot
):
    one, other = visit(hosted.url), another_guest(hosted.url)
    line = "We went for a walk after lunch, and then we took the train home in the evening."
    expect(one.locator("#guest-voices h2")).to_have_text(["Ann <b>", "Tom"])
    expect(one.locator("#guest-voices .caption")).to_have_text(["“Welcome to our shop.”"] * 2)
    expect(field(one, "Check the words")).to_have_count(0)  # The host has turned the check off.
    one.get_by_role("radio", name="Tom", exact=True).check()
    say(one, line)
    say(other, "Good <i>night</i>.")
    expect(one.locator("#guest-takes .exhibit")).to_have_text([f"Tom “{line}”"])
    expect(other.locator("#guest-takes .caption")).to_have_text(["“Good <i>night</i>.”"])
    stars(one, "Tom", 4).check()
    expect(one.locator("#rating-status")).to_contain_text("Saved for Tom: 4 of 5 stars.")
    assert [(r.voice, r.stars) for r in hosted.library.ratings.of(None)] == [("Tom", 4)]
    one.reload()
    expect(one.locator("#guest-takes .exhibit")).to_have_text([f"Tom “{line}”"])
    expect(stars(one, "Tom", 4)).to_be_checked()
    screenshot(one, "guest")
    sound = b64decode(one.locator("#guest-takes audio").get_attribute("src").partition(",")[2])
    assert word_error_rate([line], transcribe([decode_audio(io.BytesIO(sound), "it", 60)])) <= 0.5
    assert "Private" not in one.content() + httpx.get(f"{hosted.url}config").text
    assert hosted.library.takes.find()[1] == 1  # which is the host's showcase


def test_their_words_are_checked_and_a_failure_names_no_file(visit, hosted, tmp_path):
    environment = {name: value for name, value in os.environ.items() if name != "ONSET_CHECK"}
    environment |= {"ONSET_HOME": str(hosted.home), "ONSET_WHISPER": str(tmp_path / "unshown")}
    with serving(environment, "--model", "mini", "--guest", "Tom") as process:
        page = visit(process.url)
        say(page, "Good morning.")
        said = page.locator("#guest-takes .exhibit")
        expect(said).to_contain_text("Its words could not be checked.")
        assert "unshown" not in page.content()
        field(page, "Check the words").uncheck()
        say(page, "Good night.")
        expect(said.first).to_have_text("Tom “Good night.”")
        expect(page.locator("#guest-takes [data-action]")).to_have_count(0)
        page.close()


def test_they_have_no_files_no_uploads_and_no_api(hosted):
    for path in (hosted.library.voices.get("Tom").clip, WOMAN.clip):
        assert httpx.get(f"{hosted.url}gradio_api/file={path}").status_code == 403
    for path in ("gradio_api/upload", "v1/audio/speech"):
        assert httpx.post(hosted.url + path, json={"input": "Hi."}).status_code in (404, 405)
    assert "<audio" not in httpx.get(f"{hosted.url}present?showcase=1").text
    assert "Private" not in httpx.get(f"{hosted.url}v1/audio/voices").text


def test_they_are_told_of_their_limits_and_not_of_the_hosts_files(visit, hosted):
    page = visit(hosted.url)
    status = page.locator("#guest-status")
    expect(page.locator("#guest-voices h2")).to_have_count(2)
    for text, complaint in (("word " * 101, "limit is 500"), ("Hi. [pause 11s]", "up to 10 s")):
        say(page, text)
        expect(status).to_contain_text(complaint)
    clip = hosted.library.voices.get("Ann <b>").clip
    away = clip.rename(clip.with_suffix(".away"))
    say(page, "Hello.")
    expect(status.locator(".words")).to_have_text(
        "That could not be spoken. The host's terminal says why."
    )
    away.rename(clip)


def test_a_voice_that_is_not_saved_is_refused_before_anything_is_served(onset):
    assert "no saved voice 'Nobody'" in onset("--guest", "Nobody")[0]
    assert "needs a --guest" in onset("--guest-line", "Hello.")[0]
    assert "no saved showcase 'None'" in onset("--showcase", "None")[0]
    assert "its own lines" in onset("--showcase", "None", "--guest-line", "Hello.")[0]


@pytest.mark.parametrize("line", ["Привет.", "[pause 1s]", "Hi. [pause 11s]", "..."])
def test_a_line_that_cannot_be_read_is_refused_by_its_number(mini, tmp_path, line):
    with pytest.raises(StudioError, match=r"Guest line 2, .* cannot be spoken"):
        GuestPage(mini, Library(tmp_path), [], ["Hello.", line])


def test_guests_rate_a_showcase_and_see_only_their_own_ratings(
    visit, another_guest, mini, monkeypatch, tmp_path, screenshot
):
    monkeypatch.setenv("ONSET_HOME", str(tmp_path))
    library = Library()
    for name, voice in (("Ann", WOMAN), ("Tom", MAN)):
        library.voices.add(name, voice.clip)
    saved = library.showcases.save(spoken_showcase(mini, library, "Ann", "Tom"))
    library.voices.delete("Ann")
    unloaded, access = Studio("mini"), Access(port=free_port())
    with app.serving_guests(unloaded, access, [], [], "shop <B>") as (url,):
        one = visit(url)
        expect(one.locator("h1")).to_have_text("Shop <b>")
        status, comment = one.locator("#rating-status"), field(one, "Your comment on Ann")
        stars(one, "Ann", 2).check()
        one.keyboard.press("ArrowRight")
        expect(status).to_contain_text("Ann: 3 of 5")
        comment.fill("x" * 1001)
        expect(status).to_contain_text("the limit is 1,000")
        comment.fill("</textarea> Too slow.")
        expect(status).to_contain_text("Ann: your comment")
        one.get_by_label("Your name (optional)").fill("Zoë")
        screenshot(one, "guest-showcase")

        other = another_guest(url)
        stars(other, "Tom", 5).check()
        expect(other.locator("#rating-status")).to_contain_text("Tom: 5 of 5")
        expect(stars(other, "Ann", 3)).not_to_be_checked()
        seen = other.content() + httpx.get(f"{url}config").text
        assert not [secret for secret in ("Too slow", "Zoë") if secret in seen]
        expect(button(other, "Say it")).to_have_count(0)
        other.close()

    with app.serving_guests(unloaded, access, [], [], saved.name):
        one.reload()
        expect(comment).to_have_value("</textarea> Too slow.")
        stars(one, "Ann", 4).check()
        expect(status).to_contain_text("Ann: 4 of 5")
    rated = [(r.voice, r.guest_name, r.stars) for r in library.ratings.of(saved.id)]
    assert rated == [("Ann", "Zoë", 4), ("Tom", "", 5)]
    assert unloaded.running is None

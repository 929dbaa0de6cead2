import io
import os
from base64 import b64decode

import httpx
import pytest
from playwright.sync_api import expect

from benchmarks.scoring import transcribe, word_error_rate
from studio import Library
from studio.audio.files import decode_audio
from studio.resolve.examples import EXAMPLE_VOICES
from tests.components.browser import button, field, home_with_cache, serving

WOMAN, MAN = EXAMPLE_VOICES


@pytest.fixture(scope="module")
def hosted(mini, tmp_path_factory):
    home = home_with_cache(tmp_path_factory)
    library = Library(home / "library")
    for name, voice in (("Ann <b>", WOMAN), ("Tom", MAN), ("Private", MAN)):
        library.voices.add(name, voice.clip)
    options = ["--guest", "ann <b>", "--guest", "Tom", "--guest-line", "Welcome to our shop."]
    with serving(os.environ | {"ONSET_HOME": str(home)}, "--model", "mini", *options) as process:
        process.library, process.home = library, home
        yield process


def say(page, text):
    field(page, "Your line").first.fill(text)
    button(page, "Say it").click()


def test_guests_hear_the_chosen_voices_and_only_their_own_lines(visit, hosted, screenshot):
    one, other = visit(hosted.url), visit(hosted.url)
    line = "We went for a walk after lunch, and then we took the train home in the evening."
    expect(one.locator("#guest-voices h3")).to_have_text(["Ann <b>", "Tom"])
    expect(one.locator("#guest-voices .line")).to_have_text(["“Welcome to our shop.”"] * 2)
    expect(field(one, "Check the words")).to_have_count(0)  # The host has turned the check off.
    one.get_by_role("radio", name="Tom").check()
    say(one, line)
    say(other, "Good <i>night</i>.")
    expect(one.locator("#guest-takes .card")).to_have_text([f"Tom “{line}”"])
    expect(other.locator("#guest-takes .line")).to_have_text(["“Good <i>night</i>.”"])
    screenshot(one, "guest")
    sound = b64decode(one.locator("#guest-takes audio").get_attribute("src").partition(",")[2])
    assert word_error_rate([line], transcribe([decode_audio(io.BytesIO(sound), "it", 60)])) <= 0.5
    assert "Private" not in one.content() + httpx.get(f"{hosted.url}config").text
    assert hosted.library.takes.find() == ([], 0)


def test_their_words_are_checked_and_a_failure_names_no_file(visit, hosted, tmp_path):
    environment = {name: value for name, value in os.environ.items() if name != "ONSET_CHECK"}
    environment |= {"ONSET_HOME": str(hosted.home), "ONSET_WHISPER": str(tmp_path / "secret")}
    with serving(environment, "--model", "mini", "--guest", "Tom") as process:
        page = visit(process.url)
        say(page, "Good morning.")
        said = page.locator("#guest-takes .card")
        expect(said).to_contain_text("Its words could not be checked.")
        assert "secret" not in page.content()
        field(page, "Check the words").uncheck()
        say(page, "Good night.")
        expect(said.first).to_have_text("Tom “Good night.”")
        expect(page.locator("[data-action]")).to_have_count(0)
        page.close()


def test_they_have_no_files_no_uploads_and_no_api(hosted):
    for path in (hosted.library.voices.get("Tom").clip, WOMAN.clip):
        assert httpx.get(f"{hosted.url}gradio_api/file={path}").status_code == 403
    for path in ("gradio_api/upload", "v1/audio/speech"):
        assert httpx.post(hosted.url + path, json={"input": "Hi."}).status_code in (404, 405)
    assert "Private" not in httpx.get(f"{hosted.url}v1/audio/voices").text


def test_they_are_told_of_their_limits_and_not_of_the_hosts_files(visit, hosted):
    page = visit(hosted.url)
    status = page.locator("#guest-status")
    expect(page.locator("#guest-voices h3")).to_have_count(2)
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

import numpy as np
import openai
import pytest

from studio.resolve.examples import EXAMPLE_VOICES
from tests.server.conftest import whole

WOMAN, MAN = EXAMPLE_VOICES


@pytest.fixture
def added(client, library):
    """The answer to adding a man's clip as a style of a woman's voice."""
    library.voices.add("Eve", WOMAN.clip)
    form = {
        "data": {"name": "eve", "style": "Gruff"},
        "files": {"audio_sample": MAN.clip.read_bytes()},
    }
    yield client.plain.post("audio/voices", **form).json()
    library.voices.delete("Eve")


@pytest.mark.usefixtures("added")
def test_instructions_or_the_name_choose_a_style_and_free_form_ones_are_still_only_noted(client):
    plain = whole(client, "Hi.", "Eve")[0]
    styled, report = whole(client, "Hi.", "Eve", instructions="gruff.")
    assert not np.array_equal(styled, plain)
    assert "instructions" not in " ".join(report["notes"])
    assert np.array_equal(whole(client, "Hi.", "Eve (gruff)")[0], styled)

    free_form, report = whole(client, "Hi.", "Eve", instructions="Cheerful, and not gruff.")
    assert np.array_equal(free_form, plain)
    assert "ignored. They can name a style of Eve: Gruff." in " ".join(report["notes"])
    with pytest.raises(openai.BadRequestError, match="choose from Gruff"):
        whole(client, "Hi.", "Eve (sad)")


def test_a_style_is_added_with_its_warning_listed_and_deleted(client, library, added):
    assert (added["id"], added["sounds_like_another"]) == ("Eve (Gruff)", True)
    assert "someone else" in added["warnings"][-1]
    listed = {voice["id"]: voice for voice in client.plain.get("audio/voices").json()["voices"]}
    (style,) = listed["Eve"]["styles"]
    assert (style["name"], style["similarity"]) == ("Gruff", added["similarity"])
    assert client.plain.delete("audio/voices/Eve (sad)").status_code == 404
    assert client.plain.delete("audio/voices/eve (gruff)").json()["id"] == "Eve (Gruff)"
    assert library.voices.get("Eve").styles == ()


@pytest.mark.usefixtures("added")
def test_a_saved_blend_speaks_like_any_saved_voice(client, library):
    library.voices.add_blend("Mix", library.voices.blend("Eve", "Eve (gruff)", 1))
    spoken = [whole(client, "Hi.", name)[0] for name in ("mix", "Eve (gruff)")]
    library.voices.delete("Mix")
    assert np.array_equal(*spoken)

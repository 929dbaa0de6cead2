import pytest

from studio import Script, StudioError
from studio.pipeline.script import read_script, speeches_in


def test_names_as_people_type_them():
    source = (
        "It was late.\n**Ann Lee:** Meet me at\n10:30, see https://a.example\n\n"
        "ANN  LEE is here.\nann lee ： Yes: now.\n李明：你好。"
    )
    assert speeches_in(source) == [
        (1, "Narrator", "It was late."),
        (2, "Ann Lee", "Meet me at\n10:30, see https://a.example\n\nANN  LEE is here."),
        (6, "Ann Lee", "Yes: now."),
        (7, "李明", "你好。"),
    ]


def test_a_name_has_its_own_voice_or_the_one_that_it_is_given(library):
    script = Script.parse("man: One.\nAnn: Two.", library.voices, {"ANN": "woman"})
    assert [line.voice.name for line in script.lines] == ["Man", "Woman"]


@pytest.mark.parametrize(
    ("source", "complaint"),
    [
        ("Man: One.\nBob: Two.", "'Bob' on line 2 has no voice"),
        ("Man: One.\nWoman:", "Woman's text on line 2 is empty"),
        ("Man: " + "a" * 200_000, "the limit is 200,000"),
    ],
    ids=["uncast", "empty", "long"],
)
def test_a_bad_line_is_named(library, source, complaint):
    with pytest.raises(StudioError, match=complaint):
        Script.parse(source, library.voices)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, encoding):
    (tmp_path / "a.txt").write_bytes("Zoë: Ça va?\r\nMan: Yes.\r\n".encode(encoding))
    assert read_script(tmp_path / "a.txt") == "Zoë: Ça va?\nMan: Yes."


def test_a_file_in_an_unknown_encoding_is_refused(tmp_path):
    (tmp_path / "a.txt").write_bytes("Zoë: Ça va?".encode("cp1252"))
    with pytest.raises(StudioError, match="not plain text in UTF-8"):
        read_script(tmp_path / "a.txt")

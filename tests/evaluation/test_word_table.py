from studio.evaluation.word_table import word_table
from studio.postprocess.words import Word


def said(text):
    """A word that starts with + is extra, and one that starts with - is missing."""
    statuses = {"+": "extra", "-": "missing"}
    return [
        Word(word.lstrip("+-"), n, n + 1, statuses.get(word[0], "spoken"))
        for n, word in enumerate(text.split())
    ]


def table(*texts):
    rows = word_table([said(text) for text in texts])
    return [(row.text, *(" ".join(w.text for w in cell) for cell in row.cells)) for row in rows]


def test_arms_of_one_text_share_each_row_and_added_speech_gets_its_own():
    assert table("no no more", "+uh +no no -no more +bye", "") == [
        (None, "", "uh no", ""),
        ("no", "no", "no", ""),
        ("no", "no", "no", ""),
        ("more", "more", "more", ""),
        (None, "", "bye", ""),
    ]
    assert word_table([said("no no"), said("no -no")])[1].cells[1][0].status == "missing"


def test_different_texts_share_the_words_that_they_have_in_common():
    rows = table("", "The red door.", "the door shut")
    assert rows == [
        ("The", "", "The", "the"),
        ("red", "", "red", ""),
        ("door.", "", "door.", "door"),
        ("shut", "", "", "shut"),
    ]


def test_unchecked_takes_have_no_rows():
    assert table("", "") == []

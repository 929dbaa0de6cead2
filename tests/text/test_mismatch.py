import pytest

from studio.text.mismatch import mismatch

TEXT = "Doctor Lee paid twenty dollars for the purple umbrella."


@pytest.mark.parametrize(
    ("text", "heard", "complaint"),
    [
        (TEXT, "Dr. Leigh paid $20 for the purple umbrella", None),
        (TEXT, "doctor lee paid twenty dollars for the people umbrella", None),
        (TEXT, "Dr. Lee paid $20 for the", "lacks “purple umbrella”"),
        (TEXT, f"{TEXT} Purple umbrella.", "adds “purple umbrella”"),
        ("今天天气很好，我们去公园散步。", "今天天气很好", "lacks “我们去公园散步”"),
        (
            "Count one two three four five six.",
            "Count 1, 2.",
            "lacks “one two three four five six”",
        ),
        (
            "We leave at nine with all our friends.",
            "We leave.",
            "lacks “at nine with all our friends”",
        ),
        ("It cost one million.", "It cost one melon.", None),
        ("Good morning.", "Which shelf?", "says something else"),
    ],
)
def test_missing_and_extra_words_count_and_misheard_ones_do_not(text, heard, complaint):
    assert mismatch(text, heard, 150) == complaint

import pytest
import regex
from hypothesis import given, settings
from hypothesis import strategies as st

from studio import Request, Script, StudioError
from studio.pipeline.plan import preview
from studio.text.pronunciations import parse_pronunciations, save_list, saved_list


@pytest.fixture(scope="module")
def read(studio, checkpoints):
    def run(text, language="english", **options):
        request = Request(text, language=language, model=str(checkpoints / "small-base"), **options)
        lines, notes = preview(studio, Script.of(request))
        return " | ".join(lines), " ".join(notes)

    return run


@pytest.mark.parametrize(
    ("language", "written", "spoken"),
    [
        (
            "auto",
            "Dr. Lee paid $1,204.50 on 3 May.",
            "Doctor Lee paid one thousand two hundred four dollars and fifty cents "
            "on the third of May.",
        ),
        ("auto", "共4750元", "共四千七百五十元"),
        (
            "english",
            "It was -3.5°C in 1984.",
            "It was minus three point five degrees Celsius in nineteen eighty-four.",
        ),
        ("english", "Run 1 km by 7:05 pm.", "Run one kilometer by seven oh five PM."),
        ("english", "On 3 Jan. We left.", "On the third of January. We left."),
        (
            "english",
            "Up 12% to £2.5m, etc.",
            "Up twelve percent to two point five million pounds, et cetera.",
        ),
        ("english", "The 21st, in the 1990s.", "The twenty-first, in the nineteen nineties."),
        ("chinese", "2024年增长5%，只要¥12.50。", "二〇二四年增长百分之五，只要十二点五元。"),
        ("japanese", "料金は4750円です。", "料金は四千七百五十円です。"),
        ("korean", "가격은 4500원입니다.", "가격은 사천오백원입니다."),
        (
            "german",
            "Es kostet 12,50 € für 3 kg.",
            "Es kostet zwölf Euro fünfzig für drei Kilogramm.",
        ),
        ("french", "Dr\u00a0Li a 2\u202f500\u00a0€.", "Dr Li a deux mille cinq cents euros."),
        ("french", "Il reste 25 km.", "Il reste vingt-cinq kilomètres."),
        ("spanish", "Subió un 15 %.", "Subió un quince por ciento."),
        ("italian", "Sono 3,5 km.", "Sono tre virgola cinque chilometri."),
        ("portuguese", "São 15 anos.", "São quinze anos."),
    ],
)
def test_it_is_read_as_a_person_would(read, language, written, spoken):
    assert read(written, language)[0].replace("零", "〇") == spoken


@pytest.mark.parametrize(
    ("language", "written"),
    [
        ("english", "See 01/02/2024, v1.2.3, 555-1234, A4, 90210 or me@2x.io."),
        ("english", "We have 1250 here."),
        ("russian", "У меня 21 книга."),
        ("german", "Am 3. Mai kostet es 5 Mio. €."),
        ("spanish", "Son 1.250 o 21."),
        ("italian", "Al 2° posto."),
        ("portuguese", "Custa R$ 5."),
        ("chinese", "打开12306网站。"),
    ],
)
def test_what_is_ambiguous_is_left_alone_and_named(read, language, written):
    spoken, notes = read(written, language)
    assert spoken == written
    assert "Left as written" in notes


def test_what_is_for_the_eye_goes_and_what_is_lost_is_named(read):
    text = (
        "# A “title”\n\n> **Bold** and _soft_ 🎉 [words](https://a.example) in snake_case_x…\n---"
    )
    spoken, notes = read(text)
    assert spoken == 'A "title" Bold and soft words in snake_case_x...'
    assert notes == "Left out: 🎉; https://a.example."


def test_it_can_be_turned_off(read):
    text = "Dr. Lee’s *5* [pause 1s] 🎉"
    assert read(text, preprocess=False) == (text, "")


@pytest.mark.parametrize(
    "mark", ["[pause 1.5s]", "[Pause 1,5 s]", "[pause:1500ms]", "［pause 1.5］"]
)
def test_a_pause_mark_as_people_type_it(read, mark):
    assert read(f"Wait.{mark} Now go.")[0] == "Wait. | [pause 1.5s] | Now go."


@pytest.mark.parametrize("mark", ["[pause soon]", "[pause 61s]", "[pause -1s]"])
def test_a_bad_pause_mark_is_refused(read, mark):
    with pytest.raises(StudioError, match=regex.escape(mark)):
        read(f"Wait. {mark} Now go.")


def test_pronunciations_match_whole_words_and_are_not_read_again(read):
    listed = parse_pronunciations(
        "# Ours\nSQL = sequel\r\nSQL Server\tthe 1 server\nus = we\nC++=see\n"
    )
    spoken = read("SQL, SQLite, sql, SQL Server, Us, bus, C++.", pronunciations=listed)[0]
    assert spoken == "sequel, SQLite, sql, the 1 server, we, bus, see."


@pytest.mark.parametrize("typed", ["SQL", "SQL =", "a = b = c", "a = b\na = c"])
def test_a_bad_pronunciation_is_named_by_its_line(typed):
    with pytest.raises(StudioError, match=r"Line \d of"):
        parse_pronunciations(typed)


def test_the_saved_list_applies_and_a_stale_editor_cannot_overwrite_it(read, monkeypatch, tmp_path):
    monkeypatch.setenv("ONSET_HOME", str(tmp_path))
    save_list("SQL = sequel", replacing="")
    assert read("SQL.")[0] == "sequel."
    with pytest.raises(StudioError, match="changed elsewhere"):
        save_list("GIF = jif", replacing="")
    assert saved_list() == "SQL = sequel"


WORDS = ["apple", "Bern", "émigré", "你好", "слово", "wouldn't"]
CLUTTER = [*"\n\t*_`~#>[]()|.,!?-:$%“”🎉。", "\n\n", "**", "12", "3.5", "```", "[pause 1s]", "e.g."]


def test_no_word_is_dropped_silently(read):
    pieces = st.lists(st.sampled_from([*WORDS, *CLUTTER, " ", " "]), max_size=80)

    @settings(derandomize=True, max_examples=400, deadline=None, database=None)
    @given(pieces, st.sampled_from(["english", "german", "chinese"]))
    def check(parts, language):
        text = "".join([*parts, " apple"])
        spoken, notes = read(text, language)
        if "Left out" in notes.replace("Left out: 🎉.", ""):
            return
        assert regex.findall(r"\L<w>", spoken, w=WORDS) == regex.findall(r"\L<w>", text, w=WORDS)

    check()


def test_digits_are_spelled_for_a_model_that_would_skip_them(studio):
    request = Request("Call 555-0134 about A4s.", model="mini", language="en-GB")
    assert preview(studio, Script.of(request)) == (
        ["Call five five five-zero one three four about A four s."],
        [],
    )

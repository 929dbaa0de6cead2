import pytest

from studio import StudioError
from studio.evaluation.sweep.prompts import Prompt, read_prompts

TEXTS = ["Well, it is late; go.", 'She said "ça va".']


def read(tmp_path, name, content, encoding="utf-8"):
    (tmp_path / name).write_bytes(content.encode(encoding))
    return read_prompts(tmp_path / name)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", 'Well, it is late; go.\r\n\r\n She said "ça va". '),
        ("a.csv", 'id,Text\r\n1,"Well, it is late; go."\r\n2,"She said ""ça va""."\r\n,\r\n'),
        ("a.CSV", 'sep=;\nprompt;note\n"Well, it is late; go.";x\n"She said ""ça va"".";\n'),
        ("a.tsv", 'text\tid\nWell, it is late; go.\t1\n"She said ""ça va""."\t2'),
        ("a.csv", 'text\rWell, it is late; go.\r"She said ""ça va""."\r'),
        ("a.csv", '"Well, it is late; go."\n"She said ""ça va""."\n'),
    ],
)
def test_prompts_as_people_save_them(tmp_path, name, content, encoding):
    assert [prompt.text for prompt in read(tmp_path, name, content, encoding)] == TEXTS


def test_a_list_can_name_each_prompts_reference(tmp_path):
    listed = read(tmp_path, "meta.lst", "a|Heard.|wavs/a.wav|Say this.\nb||b.wav|你好。|b2.wav\n")
    table = read(tmp_path, "a.csv", "text,reference,transcript\nSay this.,wavs/a.wav,Heard.")
    assert listed == [*table, Prompt("你好。", None, tmp_path / "b.wav")]


@pytest.mark.parametrize(
    ("name", "content", "complaint"),
    [
        ("a.txt", " \n", "no prompts in a.txt"),
        ("a.txt", "Yes.\n---", "line 2 of a.txt has no letters"),
        ("a.csv", "", "no prompts"),
        ("a.csv", "1,Hello.\n2,Goodbye.", "names one column “text”"),
        ("a.csv", "id,text\n1,Well, no.", "Line 2 of a.csv has more cells"),
        ("a.csv", 'id,text\n1,"Open.\n2,Lost.', "not valid CSV"),
        ("meta.lst", "a|Hello.", "Line 1 of meta.lst must be"),
    ],
)
def test_a_bad_or_ambiguous_file_is_named(tmp_path, name, content, complaint):
    with pytest.raises(StudioError, match=complaint):
        read(tmp_path, name, content)

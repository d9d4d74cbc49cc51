"""A file in any encoding gives its own text, and one that is not Unicode says how it was read."""

import codecs
from pathlib import Path

import pytest

from fakehin.config.layers import read_yaml
from fakehin.data.tables.reader import read_table
from fakehin.errors import UserError
from fakehin.featurizers.lexicon import read_dictionary

CASES = Path(__file__).parent / "cases"


@pytest.mark.parametrize("path", sorted((CASES / "encodings").iterdir()), ids=lambda path: path.stem)
def test_a_legacy_encoding_is_detected_and_named(path, tmp_path, capsys):
    (tmp_path / "t.csv").write_bytes(path.read_bytes().decode(path.stem).encode())
    clean = read_table(tmp_path / "t.csv").cells
    assert read_table(path, encoding=path.stem).cells.equals(clean)
    assert capsys.readouterr().err == ""
    assert read_table(path).cells.equals(clean)
    name = "cp932" if path.stem == "shift_jis" else codecs.lookup(path.stem).name
    assert f"taken to be {name}" in capsys.readouterr().err


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_unicode_is_read_without_a_word(tmp_path, capsys, encoding):
    (tmp_path / "t.jsonl").write_bytes('{"text": "El niño pagó"}\n'.encode(encoding))
    assert read_table(tmp_path / "t.jsonl").cells["text"].to_list() == ["El niño pagó"]
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize(
    "text", ["plain ~{abcd~} \x1b$B +AGE-", "語" * 100_000, "a" * 4090 + "😀" + "a" * 9000]
)
def test_the_sample_never_makes_utf8_look_like_something_else(tmp_path, capsys, text):
    (tmp_path / "t.csv").write_bytes(f"text\n{text}\n".encode())
    assert read_table(tmp_path / "t.csv").cells["text"][0] == text
    assert capsys.readouterr().err == ""


def test_a_cut_byte_is_placed(capsys, tmp_path):
    read_table(CASES / "cut-byte.csv")
    assert "is not UTF-8 (line 52), so its encoding is taken to be" in capsys.readouterr().err
    with pytest.raises(UserError, match=r"not text in the encoding utf-8 \(line 52\)"):
        read_table(CASES / "cut-byte.csv", encoding="utf8")
    (tmp_path / "t.csv").write_bytes(b"text\n" + "subió\n".encode() * 50_000 + b"subi\xc3\n")
    with pytest.raises(UserError, match=r"\(line 50,002\)"):
        read_table(tmp_path / "t.csv")


@pytest.mark.parametrize("encoding", ["ANSI-ish", "base64", "a\0"])
def test_unknown_encodings(encoding):
    with pytest.raises(UserError, match="Unknown encoding"):
        read_table(CASES / "two-quotes.csv", encoding=encoding)


def test_dictionaries_and_yaml_are_read_the_same_way(tmp_path):
    words = ["правительство", "налоги", "деньги", "повысило"]
    entries = "".join(f"{word}\t1\r\n" for word in words)
    (tmp_path / "t.dic").write_bytes(f"%\r\n1\tmoney\r\n%\r\n{entries}".encode("cp1251"))
    assert read_dictionary(tmp_path / "t.dic") == (["money"], {word: [0] for word in words})
    (tmp_path / "t.yaml").write_bytes(f"scale: [{', '.join(words)}]".encode("cp1251"))
    assert read_yaml(tmp_path / "t.yaml") == {"scale": words}

"""The `words` and `lexicon` featurizers."""

import random

import numpy as np
import pytest
import torch
from empath import Empath

import fakehin
from fakehin.errors import UserError
from fakehin.featurizers.lexicon import Lexicon
from fakehin.featurizers.words import Words
from fakehin.inference import storage
from fakehin.text import terms

DICTIONARY = """%
1\tnegate (Negations)
02\tmoney
\t30\ttravel
%
not\t1
don't\t01
tax*\t02
taxi*\t30\t2
taxing\t1
kind of\t1
like\t(02 30)1/30\t30
café 30
"""


def fitted(featurizer, texts, **options):
    """Fitted, and then restored from its stored state."""
    original, restored = (featurizer(featurizer.Options(**options)) for _ in range(2))
    original.fit(texts)
    restored.load_state(storage.unpack(storage.pack(original.state())))
    return restored


@pytest.mark.parametrize("seed", range(3))
def test_words_are_the_first_known_words_of_each_text(seed, monkeypatch):
    monkeypatch.setattr(terms, "CHUNK_BYTES", 50)
    rng = random.Random(seed)
    texts = [rng.choices(["a", "bb", "ñ", "d", "e", "f", "g"], k=rng.randint(0, 9)) for _ in range(30)]
    uses = [word for text in texts for word in text]
    vocabulary = sorted(set(uses), key=lambda word: (-uses.count(word), word))[:5]
    written = [", ".join(text).upper() for text in texts]
    tokens = fitted(Words, written, max_terms=5, max_tokens=4).transform(written)
    expected = [[vocabulary.index(word) for word in text if word in vocabulary][:4] for text in texts]
    assert tokens.tolist() == [ids + [-1] * (4 - len(ids)) for ids in expected]


def test_words_project_to_their_mean_embedding():
    words = fitted(Words, ["a a b b c"], min_count=2)
    project = words.projection(3)
    found = project(torch.tensor(words.transform(["b a b", "c", "a"])).long())
    a, b = project.weight
    torch.testing.assert_close(found, torch.stack([(a + 2 * b) / 3, 0 * a, a]))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_liwc_file_is_read_as_liwc_reads_it(tmp_path, encoding):
    path = tmp_path / "own.dic"
    path.write_text(DICTIONARY, encoding, newline="\r\n")
    texts = ["Don\u2019t tax taxis", "not taxing TAXES, kind sir", "like café", ""]
    lexicon = fitted(Lexicon, texts, dictionary=str(path))
    assert lexicon.categories == ["negate", "money", "travel"]
    shares = np.array([[1 / 3, 2 / 3, 1 / 3], [2 / 5, 1 / 5, 0], [0, 0, 1], [0, 0, 0]])
    expected = shares / np.sqrt((shares**2).mean(axis=0))
    np.testing.assert_allclose(lexicon.transform(texts).toarray(), expected, rtol=1e-6)


def test_without_a_file_the_shares_are_empaths():
    text = "he hit the other person and stole her money"
    lexicon, theirs = fitted(Lexicon, [text]), Empath().analyze(text, normalize=True)
    expected = [theirs[category] for category in lexicon.categories]
    assert any(expected)
    np.testing.assert_allclose(lexicon.shares([text]).toarray()[0], expected, rtol=1e-6)


@pytest.mark.parametrize(("contents", "message"), [(None, "Cannot read"), (b"a,b\n1,2\n", "not a LIWC")])
def test_a_wrong_dictionary_is_explained(tmp_path, contents, message):
    if contents:
        (tmp_path / "own.dic").write_bytes(contents)
    with pytest.raises(UserError, match=message):
        fitted(Lexicon, ["text"], dictionary=str(tmp_path / "own.dic"))


def test_liwc_names_its_lexicon_and_needs_the_file_only_to_fit(tmp_path, cli):
    path, data = tmp_path / "own.dic", {"name": "demo", "articles": 200}
    path.write_text(DICTIONARY, "utf-8")
    own = fakehin.fit(data, "liwc", out=tmp_path / "a", config={"featurizer.dictionary": str(path)})
    path.unlink()
    open_one = fakehin.fit(data, "liwc", out=tmp_path / "b")
    for run, name in ((own, "own.dic"), (open_one, "Empath")):
        result = cli("test", "--ckpt", run.checkpoint)
        assert result.status == 0
        assert name in result.out + result.err

"""Scripts without spaces, emoji and letter case, from the tokenizer up to the queue."""
# ruff: noqa: RUF001

import random
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import cross_val_predict

import fakehin
from fakehin.config import Config
from fakehin.data.audit.clues import text_clue
from fakehin.data.records import Record, Records
from fakehin.featurizers.identity import Identity
from fakehin.featurizers.lexicon import Lexicon
from fakehin.featurizers.phrases import Phrases
from fakehin.featurizers.pipeline import Pipeline
from fakehin.featurizers.tfidf import Tfidf
from fakehin.featurizers.words import Words
from fakehin.inference.explanation.words import marked
from fakehin.plugins import registry
from fakehin.text.normal_forms import fold
from fakehin.text.tokens import TOKENIZER, find
from fakehin.text.vocabulary import UNKNOWN, Vocabulary

SCRIPTS = Path(__file__).parent / "cases" / "scripts"
SECRETLY = {"zh": "秘密", "ja": "密かに", "th": "แอบ", "km": "លួច"}
"""The word that makes a synthetic claim fake."""


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("Don't cut 5%!", "don ' t cut 5 % !"),
        ("iPhone手机5G网络。", "iphone 手 机 5g 网 络 。"),
        ("コーヒーを ｶﾞｽ", "コ ー ヒ ー を ガ ス"),
        ("เมื่อวาน ๒๕๖๐", "เมื่ อ วา น ๒๕๖๐"),
        ("ក្រុមហ៊ុន", "ក្រុ ម ហ៊ុ ន"),
        ("हिन्दी भाषा 가짜 뉴스", "हिन्दी भाषा 가짜 뉴스"),
        ("wow😱😱👍🏽❤\ufe0fit🇲🇽🇹🇷👩\u200d⚕\ufe0f", "wow 😱 😱 👍 ❤ it 🇲🇽 🇹🇷 👩\u200d⚕"),
    ],
)
def test_tokens(text, tokens):
    assert find(fold([text]), TOKENIZER.with_punctuation).tokens.to_list() == tokens.split()
    assert TOKENIZER.split([text, ""]) == [[token for token in tokens.split() if token not in "'%!。"], []]


@pytest.mark.parametrize(
    "spellings",
    [
        ["YANLIŞ", "yanlış", "Yanlış"],
        ["İSTANBUL", "İstanbul", "istanbul", "I\u0307stanbul", "ISTANBUL"],
        ["STRASSE", "Straße"],
        ["ΟΔΟΣ", "οδος"],
        ["secret", "ＳＥＣＲＥＴ", "𝐒𝐞𝐜𝐫𝐞𝐭", "se\u00adc\u200bret"],
    ],
)
@pytest.mark.parametrize("featurizer", [Tfidf, Phrases, Words])
def test_a_word_is_one_word_in_any_letter_case(featurizer, spellings):
    fitted = featurizer()
    fitted.fit([spellings[0], "other"] * 2)
    features = fitted.transform([*spellings, "unseen"])
    *same, unseen = (features if featurizer is Words else features.toarray()).tolist()
    assert same == [same[0]] * len(spellings)
    assert same[0] != unseen


@pytest.mark.parametrize("featurizer", [Tfidf, Phrases, Words])
def test_emoji_are_words(featurizer):
    fitted = featurizer()
    fitted.fit(["look😱", "look 👍"] * 2)
    assert {"😱", "👍"} <= set(fitted.state()["terms"])


def test_chinese_terms_are_the_characters_and_pairs_of_each_clause():
    rng = random.Random(0)
    texts = ["".join(rng.choices("市长秘密取消了。 ", k=rng.randrange(15))) for _ in range(60)]

    def terms(text):
        clauses = text.replace("。", " ").split()
        return [c[at : at + size] for c in clauses for size in (1, 2) for at in range(len(c) - size + 1)]

    ours, theirs = Tfidf(), TfidfVectorizer(analyzer=terms).fit(texts[:40])
    ours.fit(texts[:40])
    np.testing.assert_allclose(ours.transform(texts).toarray(), theirs.transform(texts).toarray(), atol=1e-6)


def test_pieces_make_up_any_text():
    rng = random.Random(0)
    blocks = [
        (0, 0x400),
        (0xE00, 0x10A0),
        (0x1780, 0x1800),
        (0x2000, 0x3100),
        (0xFE00, 0xFFFF),
        (0x1F1E0, 0x1F650),
    ]
    texts = ["".join(chr(rng.randrange(*rng.choice(blocks))) for _ in range(20)) for _ in range(2000)]
    assert pl.Series(texts).str.extract_all(TOKENIZER.pieces).list.join("").to_list() == texts


@pytest.mark.parametrize("size", [0, 1, 3, 5000])
def test_a_vocabulary_numbers_terms_as_a_dict_does(size):
    rng = random.Random(size)
    known = {f"t{term}": number for number, term in enumerate(rng.sample(range(2 * size), size))}
    asked = ["", *(f"t{rng.randrange(2 * size + 2)}" for _ in range(5000))]
    numbers = Vocabulary(list(known)).numbers(pl.Series(asked))
    assert numbers.tolist() == [known.get(term, UNKNOWN) for term in asked]


def test_a_plugin_keeps_a_tokenizer_of_its_own(monkeypatch):
    class Spaced(Identity):
        def __init__(self, options=None):
            super().__init__(options)
            self.tokenizer = str.split

    monkeypatch.setattr(registry, "_local", {})
    pipeline = Pipeline(Config.parse({"featurizer": registry.add(Spaced)}))
    assert pipeline.featurizers["article"][0].tokenizer is str.split


def test_a_lexicon_finds_its_words_without_spaces_and_in_any_case(tmp_path):
    entries = "%\n1\tsecrecy\n2\toffice\n%\n秘密\t1\n秘密会议室\t2\nGİZLİ\t1\nyanlış*\t1\n😱\t1\n"
    (tmp_path / "words.dic").write_text(entries, encoding="utf-8")
    lexicon, texts = Lexicon(Lexicon.Options(dictionary=str(tmp_path / "words.dic"))), ["他秘密去秘密会议室"]
    lexicon.fit(texts)
    shares = lexicon.shares([*texts, "gizli YANLIŞLAR ve😱"]).toarray()
    assert shares.tolist() == [[1 / 4, 1 / 4], [3 / 4, 0]]


@pytest.mark.parametrize("language", SECRETLY)
@pytest.mark.parametrize("model", ["hgat", "svm"])
def test_models_learn_scripts_without_spaces(model, language, tmp_path):
    new = SCRIPTS / f"{language}-new.csv"
    predicted = fakehin.fit(SCRIPTS / f"{language}.csv", model, out=tmp_path).predictor.predict(new)
    assert (predicted["predicted"] == pl.read_csv(new)["label"]).mean() > 0.95


@pytest.mark.parametrize("language", SECRETLY)
def test_a_queue_without_spaces_has_reasons_and_nearest_verdicts(language, tmp_path):
    predictor = fakehin.fit(SCRIPTS / f"{language}.csv", out=tmp_path).predictor
    queue = predictor.predict(SCRIPTS / f"{language}-new.csv", rank=True)
    assert queue["predicted"].equals(queue["label"])
    assert queue["nearest_verdict"].count() > 10  # most of these claims are new, and so have none
    assert predictor.match(SCRIPTS / f"{language}-new.csv", top=1)["match_text"].count() == len(queue)
    assert queue.filter(label="fake")["reason"].str.contains(f"^Raised[^,]*{SECRETLY[language]}").mean() > 0.9


def test_a_report_marks_words_without_spaces():
    pieces = marked("市长秘密取消了 Rents😱", {"秘密": 0.5, "秘": 0.1, "rents": -0.2, "😱": 0.3})
    assert "".join(piece for piece, _ in pieces) == "市长秘密取消了 Rents😱"
    assert [piece for piece in pieces if piece[1]] == [("秘密", 0.5), ("Rents", -0.2), ("😱", 0.3)]


@pytest.mark.parametrize("language", SECRETLY)
def test_the_audit_reads_scripts_without_spaces(language):
    table = pl.read_csv(SCRIPTS / f"{language}.csv").unique("text", maintain_order=True)
    clue, fake = text_clue(Records.of(map(Record, table["text"]))), (table["label"] == "fake").to_numpy()
    assert ((cross_val_predict(clue.model, clue.features, fake) > 0.5) == fake).mean() > 0.95

import numpy as np
import pytest
from fakehin_style import Style, measure

from fakehin import testing


def test_measures_a_text_as_one_would_by_hand():
    found = measure("The cat sat on the mat. You NEVER believe 2.5 percent!")  # 10 words, 13 syllables
    assert found["sentence_length"] == 5
    assert found["flesch"] == pytest.approx(206.835 - 1.015 * 5 - 84.6 * 1.3)
    assert found["lix"] == 5 + 20
    assert [found[name] for name in ("shouted", "numbers", "exclamations", "negations")] == [0.1] * 4


def test_standardises_by_the_training_texts_alone():
    style, texts = Style(), ["Short one.", "A somewhat longer sentence, with a comma.", "Is it so?"]
    style.fit(texts)
    assert np.allclose(style.transform(texts).mean(axis=0), 0)
    assert np.abs(style.transform(["WOW!!! " * 500])).max() == pytest.approx(3 / np.sqrt(style.dim))


def test_conforms():
    testing.assert_conforms(Style)

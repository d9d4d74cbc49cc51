"""TextCNN and fastText, against their definitions written out one article at a time."""

import pytest
import torch
from graphs import fitted_graph, random_records

import fakehin
from fakehin.data.records import ARTICLE, Record, Records
from fakehin.errors import UserError
from fakehin.models.baselines.fasttext import FastText
from fakehin.models.baselines.textcnn import TextCNN


def built(model_class, seed, **options):
    """A model with random weights, a batch that ends with an empty text, and each article's tokens."""
    pipeline, schema, _ = fitted_graph(random_records(seed, degrees={}), featurizer="words")
    texts = [*random_records(seed + 1).articles["text"], ""]
    batch = pipeline.transform(Records.of(Record(text, None, {}) for text in texts)).batch()
    torch.manual_seed(seed)
    model = model_class(schema, model_class.Options(**options)).eval()
    return model, batch, [row[row >= 0] for row in batch.features[ARTICLE][0]]


@pytest.mark.parametrize("seed", range(3))
def test_textcnn_takes_each_filters_best_window(seed):
    model, batch, articles = built(TextCNN, seed, width=5, filters=4, sizes=[2, 3])

    def logits(tokens):
        features = []
        for size, layer in zip((2, 3), model.convolutions, strict=True):
            margin = torch.zeros(size - 1, 5)
            words = torch.cat([margin, model.embed.weight[tokens + 1], margin])
            windows = [words[start : start + size].T for start in range(len(words) - size + 1)]
            scores = [((layer.weight * window).sum((1, 2)) + layer.bias).relu() for window in windows]
            features.append(torch.stack(scores).amax(0))
        return model.classify(torch.cat(features))

    torch.testing.assert_close(model(batch), torch.stack([logits(tokens) for tokens in articles]))


@pytest.mark.parametrize("ngrams", [1, 2, 3])
def test_fasttext_averages_words_and_ngrams(ngrams):
    model, batch, articles = built(FastText, ngrams, ngrams=ngrams)
    torch.nn.init.normal_(model.embeddings)
    grams = [
        [
            tuple(tokens[at : at + size].tolist())
            for size in range(1, ngrams + 1)
            for at in range(len(tokens) - size + 1)
        ]
        for tokens in articles
    ]
    row = {gram: model.terms(torch.tensor([gram]))[0, -1].item() for found in grams for gram in found}
    means = [model.embeddings[[row[gram] for gram in found]].sum(0) / max(len(found), 1) for found in grams]

    torch.testing.assert_close(model(batch), model.classify(torch.stack(means)))
    assert len(set(row.values())) >= len(row) - 1  # order matters, and collisions are rare


@pytest.mark.parametrize("model", ["textcnn", "fasttext"])
def test_they_learn_what_only_word_order_tells(model, tmp_path):
    orders = {"fake": "man bites dog", "real": "dog bites man"}
    rows = [f"{words} number{number},{label}" for number in range(100) for label, words in orders.items()]
    (tmp_path / "order.csv").write_text("\n".join(["text,label", *rows]))
    run = fakehin.fit(tmp_path / "order.csv", model, train={"max_epochs": 10}, out=tmp_path / "run")
    assert run.metrics["accuracy"] == fakehin.test(run.checkpoint)["accuracy"] == 1


@pytest.mark.parametrize("model", ["textcnn", "fasttext"])
def test_they_take_one_featurizer(model, tmp_path):
    with pytest.raises(UserError, match="one featurizer"):
        fakehin.fit({"name": "demo", "articles": 60}, model, featurizer=["words", "words"], out=tmp_path)

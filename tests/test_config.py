from pathlib import Path

import pytest

from fakehin.config import Config
from fakehin.config.layers import merge, read_yaml
from fakehin.data.loading import load_data
from fakehin.errors import UserError
from fakehin.training.resolve import resolve


@pytest.mark.parametrize(
    ("layers", "merged"),
    [
        ([{"model": "hgat"}, {"model.heads": 2}], {"model": {"name": "hgat", "heads": 2}}),
        ([{"model": {"heads": 2}}, {"model": "hgat"}], {"model": {"name": "hgat", "heads": 2}}),
        ([{"model": {"name": "hgat", "heads": 2}}, {"model": "svm"}], {"model": {"name": "svm"}}),
        ([{"split": "folds"}, {"split.fold": 3}], {"split": {"kind": "folds", "fold": 3}}),
        (
            [{"featurizer": ["tfidf"]}, {"featurizer.unit": "char"}],
            {"featurizer": {"name": "tfidf", "unit": "char"}},
        ),
        ([{"train": {"lr": 1, "patience": 2}}, {"train.lr": 3}], {"train": {"lr": 3, "patience": 2}}),
    ],
)
def test_layers_merge(layers, merged):
    assert merge(*layers) == merged


@pytest.mark.parametrize(("text", "message"), [("- hgat", "key: value"), ("model: [", "not valid YAML")])
def test_a_broken_config_file_is_named(text, message, tmp_path):
    (tmp_path / "c.yaml").write_text(text)
    with pytest.raises(UserError, match=rf"c\.yaml.*{message}"):
        read_yaml(tmp_path / "c.yaml")


def test_a_settled_config_settles_to_itself():
    members = [{"model": "svm"}, {"model.heads": 2, "seed": 1}]
    config = Config.layered({"data.articles": 50, "model": "hgat", "ensemble.members": members})
    data = load_data(config.data)
    once = resolve(config, data)

    assert resolve(Config.parse(once.model_dump(mode="json")), data).model_dump() == once.model_dump()


def test_the_papers_config_gives_hgats_defaults(real_data):
    paper = Config.layered(read_yaml(Path(__file__).parents[1] / "configs" / "hgat.yaml"))
    data, keys = load_data(paper.data), {"model", "featurizer", "nodes", "train"}

    plain = resolve(Config.layered({"model": "hgat"}), data)
    assert resolve(paper, data).model_dump(include=keys) == plain.model_dump(include=keys)


def test_keeping_no_texts_keeps_no_precedents_either():
    config = Config.layered({"data.articles": 50, "model.precedents": 100, "keep_texts": False})
    assert resolve(config, load_data(config.data)).model.options["precedents"] == 0

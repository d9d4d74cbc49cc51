"""What a model is given of a rich graph, what `fit` says of the rest, and whole runs on such a graph."""

import datetime
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn

import fakehin
from fakehin import plugins, testing
from fakehin.config import Config
from fakehin.data.loading import Data
from fakehin.plugins import ARTICLE, Link, Record, Records, registry
from fakehin.training import reading
from fakehin.training.datamodule import NewsDataModule
from fakehin.training.experiment import Experiment

CITES, OWNS = ("site", "cites", "site"), ("firm", "owns", "site")


def row(number):
    link = Link(f"s{number % 25}", weight=number + 1, kind="ab"[number % 2], time=number)
    attributes = {"likes": number % 2 + number / 99, "image": [number % 3, 1]}
    date = datetime.date(2020, 1, 1) + datetime.timedelta(number)
    return Record(
        f"story {number}", ["fake", "real"][number % 2], {"site": [link]}, date=date, attributes=attributes
    )


class Sites(plugins.Dataset):
    node_types = {"site": "identity"}

    def records(self):
        sites = {f"s{number}": {"age": number} for number in range(25)}
        cites = [(f"s{number}", f"s{number * 7 % 25}", number) for number in range(25)]
        return Records.of(map(row, range(30))).with_nodes(
            {"site": sites}, {CITES: cites, OWNS: [("f", "s1")]}
        )


class ReadsAll(plugins.Model):
    reads = ("links", *reading.READABLE, "dates")

    def __init__(self, schema, options=None):
        super().__init__(schema, options)
        self.project = nn.ModuleDict({t: schema.projection(t, 2) for t in (ARTICLE, *schema.node_types)})

    def forward(self, batch):
        own = {kind: project(batch.features[kind]) for kind, project in self.project.items()}
        sites, edges = own["site"], batch.edges["site"]
        for (source, _, target), between in batch.node_edges.items():
            sites = sites + (
                between.weighted_product(between.strengths, own[source]) if target == "site" else 0
            )
        return own[ARTICLE] + edges.weighted_product(edges.attributes.sum(1), sites)


class Words(plugins.NodeType):
    gives = ("weights", "numbers", "node_links")

    def nodes(self, record):
        return [Link(word, weight=len(word), attributes={"size": len(word)}) for word in record.text.split()]

    def node_links(self, records):
        assert records.articles["label"].count() == 0
        return {(self.name, "precedes", self.name): [("story", "7")]}


@pytest.fixture(autouse=True)
def registered():
    with registry.borrowed(Sites), registry.borrowed(ReadsAll), registry.borrowed(Words):
        yield


def plan(records=None, **settings):
    config = Config.layered({"data": "sites", "model": "reads-all"}, settings)
    return Experiment.plan(config, Data(config.data, Sites(), records or Sites().records()))


def training_graph(experiment):
    (data := NewsDataModule.of(experiment)).featurize(experiment.config.model_dump(mode="json"))
    return data.graph("train")


def told(experiment):
    config, records = experiment.config, experiment.data.records
    return reading.what_is_read(config, records), reading.remarks(config, records)


def test_a_model_is_given_what_it_reads_and_the_config_replays():
    experiment = plan()
    read = ["tfidf", "site", "firm", "weights", "kinds", "times", "numbers", "vectors", "node links", "dates"]
    assert told(experiment) == (read, [])
    assert [choice.name for choice in experiment.config.nodes["site"].featurizer] == ["identity", "numbers"]
    assert plan(**experiment.config.model_dump(mode="json")).config == experiment.config
    dates = experiment.data.records.articles["date"].gather(experiment.split.train)
    assert training_graph(experiment).dates.tolist() == dates.to_list()


def test_hgat_is_given_bare_links_and_says_so():
    experiment = plan(model="hgat")
    ignored = "links' weights; links' kinds; links' times; numbers; vectors; links between nodes"
    assert told(experiment) == (["tfidf", "site"], [f"hgat ignores some of what it was given: {ignored}."])
    graph = training_graph(experiment).graph
    assert (list(graph.nodes), graph.link_values, graph.node_links) == ([ARTICLE, "site"], {}, {})


def test_the_config_can_withhold_things_or_give_attributes_to_any_model():
    edges = training_graph(plan(reads=["kinds"])).graph.batch().edges["site"]
    assert (edges.weights, edges.times, edges.kinds.shape[1]) == (None, None, 2)
    hgat = plan(model="hgat", reads=["numbers", "weights", "node_links"])
    assert (told(hgat)[0], hgat.config.reads) == (["tfidf", "site", "numbers"], ["numbers"])


def test_fit_says_when_links_are_needed_or_unread(monkeypatch):
    bare = Records.of(Record(f"story {number}", row(number).label) for number in range(30))
    assert told(plan(bare, model="hgat"))[1][0].startswith("hgat needs links")
    assert told(plan(bare))[1] == []
    monkeypatch.setattr(ReadsAll, "reads", ())
    assert "ignores some of what it was given: links to site;" in told(plan())[1][0]


def test_a_node_type_gives_weights_attributes_and_links_between_nodes():
    graph = training_graph(plan(nodes={"word": "words"})).graph
    batch, keys = graph.batch(), graph.nodes["word"].keys.to_list()
    assert set(batch.edges["word"].weights.tolist()) == {1, 2, 5}
    assert len(batch.features["word"]) == 2
    assert batch.node_edges["word", "precedes", "word"].to_dense()[keys.index("7"), keys.index("story")] == 1
    assert next(check for check in testing.checks(Words) if check.name == "shapes").problem() is None


def test_load_graphs_gives_everything():
    pytest.importorskip("torch_geometric")
    train, _, _ = map(plugins.to_hetero_data, plugins.load_graphs("sites"))
    assert {CITES, OWNS} < set(train.edge_types)
    assert train["site", "to", ARTICLE].edge_attr.shape[1] == 5


def test_a_refitted_ensemble_in_mini_batches_predicts_and_explains(tmp_path):
    settings = {
        "train": {"max_epochs": 1, "batch_size": 16},
        "ensemble": {"members": [{}, {"model": "hgat"}]},
    }
    fakehin.fit("sites", "reads-all", out=tmp_path / "run", refit=True, **settings)
    predictor = fakehin.load(tmp_path / "run")
    records = Sites().records().take(np.arange(3))
    scores = predictor.predict(records)["p_fake"].to_list()
    assert predictor.predict(Records.of(map(row, range(3))))["p_fake"].to_list() == pytest.approx(scores)
    assert [each.probabilities["fake"] for each in predictor.explain(records)] == pytest.approx(scores)
    heavier = replace(row(0), nodes={"site": [Link("s0", weight=900, kind="a", time=0)]})
    assert predictor.predict(Records.of([heavier]))["p_fake"][0] != pytest.approx(scores[0])

    stranger = Link("new", weight=3, kind="b", time=9, attributes={"age": 20})
    for links in ([stranger], [stranger, "s2"], stranger):
        claim = replace(row(1), nodes={"site": links}, attributes={"likes": 1.5, "image": [2, None]})
        expected = pytest.approx(predictor.predict([claim])["p_fake"][0])
        assert predictor.predict_one(claim.text, claim.nodes, claim.attributes)["p_fake"] == expected
    (file := tmp_path / "new.csv").write_text(
        "text,likes,image,site,site_weight,site_kind,site_time,site_age\n"
        'story 1,1.5,"[2, nan]",new,3,b,9,20\n'
    )
    assert predictor.predict(file)["p_fake"][0] == expected


def test_a_resumed_run_ends_as_an_unbroken_one(tmp_path):
    def weights(folder, epochs, **settings):
        fakehin.fit("sites", "reads-all", out=tmp_path / folder, train={"max_epochs": epochs}, **settings)
        return fakehin.load(tmp_path / folder / "last.ckpt").members[0].model.state()

    weights("broken", 1)
    torch.testing.assert_close(weights("broken", 2, resume=True), weights("unbroken", 2))

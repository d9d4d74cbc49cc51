"""Every built-in passes the conformance checks, and each check fails a plugin that has its fault."""

import json
import random
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import torch
from encoders import tiny_albert
from torch import nn

from fakehin import plugins, testing
from fakehin.config import Config
from fakehin.plugins import ARTICLE, Record, Records, registry

BUILT_INS = [s for kind in registry.BASES for s in registry.sources(kind) if s.distribution == "fakehin"]


@pytest.mark.parametrize("source", BUILT_INS, ids=lambda source: f"{source.kind}-{source.name}")
def test_built_in_conforms(source, request):
    plugin = registry.load(source.kind, source.name)
    if hasattr(plugin, "download"):
        request.getfixturevalue("real_data")
    testing.assert_conforms(plugin, offline_settings(plugin, request))


def offline_settings(plugin, request):
    """A tiny encoder, wherever a pretrained one would be downloaded."""
    featurizers = Config.parse(getattr(plugin, "defaults", {})).featurizer or []
    users = [plugin, *(registry.load("featurizer", choice.name) for choice in featurizers)]
    if any("encoder" in user.Options.model_fields for user in users):
        return {"featurizer.encoder": request.getfixturevalue("tiny_encoder")}
    return {}


@pytest.fixture(scope="module")
def tiny_encoder(tmp_path_factory):
    pytest.importorskip("transformers")
    return tiny_albert(tmp_path_factory.mktemp("encoder"))


class Sound(plugins.Model):
    def __init__(self, schema, options=None):
        super().__init__(schema, options)
        self.project = schema.projection(ARTICLE, schema.num_classes)
        self.bias = nn.Parameter(torch.zeros(schema.num_classes))
        self.unused = nn.Linear(2, 2)

    def forward(self, batch):
        return self.spoil(self.project(batch.features[ARTICLE]), batch) + self.bias

    def spoil(self, logits, batch):
        return logits


class GoesThreeHops(Sound):
    reads = ("links", "node_links")

    def spoil(self, logits, batch):
        follows = batch.node_edges["creator", "follows", "creator"]
        return logits + batch.edges["creator"] @ (follows @ follows.degrees[:, None])


class Squeezes(Sound):
    def forward(self, batch):
        return super().forward(batch).squeeze()


class Detaches(Sound):
    def spoil(self, logits, batch):
        return logits.detach()


class TakesRootOfZero(Sound):
    def spoil(self, logits, batch):
        return logits + (self.bias * 0).sqrt()


class DropsInEval(Sound):
    def spoil(self, logits, batch):
        return nn.functional.dropout(logits)


class DrawsFromPython(Sound):
    def __init__(self, schema, options=None):
        super().__init__(schema, options)
        nn.init.constant_(self.bias, random.random())


class HidesLayer(Sound):
    def __init__(self, schema, options=None):
        super().__init__(schema, options)
        self.layers = [nn.Linear(schema.num_classes, schema.num_classes)]

    def spoil(self, logits, batch):
        return self.layers[0](logits)


class CentresBatch(Sound):
    def spoil(self, logits, batch):
        return logits - logits.mean(0)


class ReadsPosition(Sound):
    def spoil(self, logits, batch):
        return logits + torch.arange(len(batch))[:, None]


class LearnsFromValidation(Sound):
    def fit(self, train, val):
        classes = torch.cat([part.targets.classes for part in (train, val) if part])
        self.bias.data = classes.bincount(minlength=len(self.bias)).log()


class DividesByDegree(Sound):
    def spoil(self, logits, batch):
        return logits / sum(edges.degrees for edges in batch.edges.values())[:, None]


class NamesCreator(Sound):
    def spoil(self, logits, batch):
        return logits + batch.edges["creator"].degrees[:, None]


class HoldsLambda(Sound):
    def fit(self, train, val):
        self.spoil = lambda logits, batch: logits


class Lengths(plugins.Featurizer):
    dim = 1

    def transform(self, texts):
        return np.array([[len(text) / 100] for text in texts])


class TooWide(Lengths):
    dim = 2


class TokensBeyondDim(Lengths):
    kind, dim = "tokens", 3

    def transform(self, texts):
        return np.array([[3, -1] for _ in texts])


class ThroughNumpy(nn.Linear):
    def forward(self, features):
        return torch.from_numpy(super().forward(features).detach().numpy())


class ProjectsThroughNumpy(Lengths):
    def projection(self, width):
        return ThroughNumpy(1, width)


class Noisy(Lengths):
    def transform(self, texts):
        return np.random.default_rng().random((len(texts), 1))


class ForgetsMean(Lengths):
    mean = 0

    def fit(self, texts):
        self.mean = super().transform(texts).mean()

    def transform(self, texts):
        return super().transform(texts) - self.mean


class KeepsASet(Lengths):
    def state(self):
        return {"seen": {"a"}}


class ScalesByBatch(Lengths):
    def transform(self, texts):
        return super().transform(texts) / max(1, *map(len, texts)) * 100


class SortsTexts(Lengths):
    def transform(self, texts):
        return super().transform(sorted(texts))


class KeepsCounting(Lengths):
    seen = 0

    def transform(self, texts):
        self.seen += len(texts)
        return super().transform(texts) + self.seen


class MeanWordLength(Lengths):
    def transform(self, texts):
        return np.array([[len(text) / len(text.split())] for text in texts])


class ThirdWord(Lengths):
    def transform(self, texts):
        return super().transform([text.split()[2] for text in texts])


class FirstWord(plugins.NodeType):
    def nodes(self, record):
        return record.text.split()[:1]


class WrongColumns(FirstWord):
    def links(self, records):
        return super().links(records).with_columns(profile=pl.lit(None, pl.String))


class RandomNode(FirstWord):
    def nodes(self, record):
        return [str(random.random())]


class ForgetsWords(FirstWord):
    known = ()

    def fit(self, records):
        self.known = {record.text.split()[0] for record in records}

    def nodes(self, record):
        return [word for word in super().nodes(record) if word in self.known]


class KeepsRepeats(FirstWord):
    def links(self, records):
        return super().links(records).filter(pl.col("name").is_duplicated())


class NumbersRows(FirstWord):
    def links(self, records):
        return plugins.link_table([str(row % 3)] for row in range(len(records)))


class RemembersLabels(FirstWord):
    def fit(self, records):
        self.verdicts = {record.text: record.label for record in records}

    def nodes(self, record):
        return [self.verdicts.get(record.text, "")]


class FirstCreator(FirstWord):
    def nodes(self, record):
        return [record.nodes["creator"][0]]


class Claims(plugins.Dataset):
    node_types = {"creator": "identity"}

    def records(self):
        for number in range(40):
            yield self.spoil(Record(f"claim {number}", ("fake", "real")[number % 2], {"creator": ["Ann"]}))

    def spoil(self, record):
        return record


class SomeUntitled(Claims):
    def spoil(self, record):
        return record if record.label == "fake" else replace(record, text="")


class UndeclaredType(Claims):
    node_types = {}


class UndeclaredLabel(Claims):
    def spoil(self, record):
        return replace(record, label=record.label.upper())


class Shuffles(Claims):
    def records(self):
        return random.sample(list(super().records()), 40)


class ForgetsLabels(Claims):
    def records(self):
        self.labels = plugins.Labels(("real", "fake"), ("fake",), ("real",))
        return super().records()


class VerdictInText(Claims):
    def spoil(self, record):
        return replace(record, text=f"{record.label.title()}: {record.text}")


class Rereads(Claims):
    def read(self, path, labelled):
        yield Records.of(map(Record, self.texts(pl.read_csv(path, infer_schema=False))))


class CountsRows(Rereads):
    def texts(self, table):
        return [f"{text} of {len(table)}" for text in table["text"]]


class SortsRows(Rereads):
    def texts(self, table):
        return sorted(table["text"])


class JoinsAllColumns(Rereads):
    def texts(self, table):
        return [" ".join(map(str, row)) for row in table.iter_rows()]


FAULTS = {
    "shapes": [Squeezes, TooWide, TokensBeyondDim, WrongColumns, UndeclaredType, UndeclaredLabel],
    "gradients": [Detaches, TakesRootOfZero, ProjectsThroughNumpy],
    "repeatability": [DropsInEval, DrawsFromPython, Noisy, RandomNode, Shuffles],
    "save and load": [HidesLayer, ForgetsMean, KeepsASet, ForgetsWords, ForgetsLabels],
    "batch independence": [GoesThreeHops, CentresBatch, ScalesByBatch, KeepsRepeats, CountsRows],
    "row order": [ReadsPosition, SortsTexts, NumbersRows, SortsRows],
    "held-out labels": [
        LearnsFromValidation,
        KeepsCounting,
        RemembersLabels,
        VerdictInText,
        JoinsAllColumns,
    ],
    "missing neighbours": [DividesByDegree, MeanWordLength, FirstCreator, JoinsAllColumns],
    "unfamiliar schema": [NamesCreator, ThirdWord, FirstCreator, JoinsAllColumns],
    "several devices": [HoldsLambda],
}


@pytest.mark.parametrize("plugin", [Sound, Lengths, FirstWord, Claims, SomeUntitled])
def test_the_faulty_plugins_are_built_on_sound_ones(plugin):
    testing.assert_conforms(plugin)
    assert not registry.matches(registry.kind_of(plugin), plugin.__name__), "checking must not register it"


@pytest.mark.parametrize(("name", "plugin"), [(name, cls) for name in FAULTS for cls in FAULTS[name]])
def test_check_catches_its_fault(name, plugin):
    [check] = [check for check in testing.checks(plugin) if check.name == name]
    problem = check.problem()
    assert problem
    assert ", line " not in problem or __file__ in problem, "the check itself must not be what crashed"


def test_every_check_has_a_fault():
    assert [check.name for check in testing.checks(Sound)] == list(FAULTS)


def test_a_fault_fails_only_its_own_check_and_points_at_its_line():
    with pytest.raises(AssertionError, match=r"^unfamiliar schema: KeyError: 'creator' \(.*test_conf.*\d\)$"):
        testing.assert_conforms(NamesCreator)


def test_check_command(cli):
    with registry.borrowed(CentresBatch):
        result = cli("plugins", "check", "centres-batch", "--json")
    assert result.status == 1
    assert [row["check"] for row in json.loads(result.out) if not row["passed"]] == ["batch independence"]
    result = cli("plugins", "check", "linked", "--set", "data.articles=100")
    assert (result.status, result.out.count("passed")) == (0, 8)


def test_wrong_settings_are_the_users_mistake_and_not_the_plugins(cli):
    result = cli("plugins", "check", "hgat", "--set", "haeds=2")
    assert (result.status, result.out) == (2, "")
    assert "Did you mean 'heads'?" in result.err


def test_warns_when_a_node_type_finds_nothing(capfd):
    class Nothing(FirstWord):
        def nodes(self, record):
            return []

    testing.checks(Nothing)[0]()
    assert "finds no nodes" in capfd.readouterr().err

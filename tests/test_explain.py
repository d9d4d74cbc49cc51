"""`explain`, the queue and the archive that they draw on."""

import io
import json
import re
import shlex
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import torch

import fakehin
from fakehin.data.datasets.synthetic import synthesize
from fakehin.data.labels import POLITIFACT_SCALE
from fakehin.inference import archive, storage
from fakehin.inference.explanation import explainer, queue
from fakehin.plugins import registry

NODES = {"creator": "creator", "subject": "subjects"}
RISKY = "Ilse Fenimont"
ROWS = pl.concat(synthesize(700, 0)).with_columns(
    split=pl.Series(np.repeat(["train", "val", "test"], [560, 70, 70]))
)
TRAIN, NEW = ROWS.filter(split="train"), ROWS.filter(split="test").drop("label", "split")
NEW[[5, 6], "creator"] = "A Newcomer"


def fit(folder, model="hgat", rows=ROWS, nodes=NODES, epochs=3, **settings):
    rows.write_csv(folder / "verdicts.csv")
    data = {"name": "table", "path": folder / "verdicts.csv", "split_column": "split", "nodes": nodes}
    data["date_column"] = "date"
    return fakehin.fit(data, model, out=folder / "run", train={"max_epochs": epochs}, **settings)


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    return fit(tmp_path_factory.mktemp("explain"), task="binary", epochs=60)


def p_fake(predictor, rows):
    return predictor.predict(rows)["p_fake"].to_numpy()


def without(row, kind, name):
    """A row of the table, with a word or a node taken out by hand."""
    if kind == "word":
        return row | {"text": re.sub(rf"(?i)\b{name}\b", "", row["text"])}
    return row | {NODES[kind]: ";".join(node for node in row[NODES[kind]].split(";") if node != name)}


def evidence(explanation):
    words = [("word", word.word, word.effect) for word in explanation.words]
    return words + [(k.type, node.name, node.effect) for k in explanation.node_types for node in k.neighbours]


@pytest.mark.parametrize(
    "settings",
    [
        {"model": "hgat", "task": "binary"},
        {"model": "hgat-plus"},
        {"model": "linear"},
        {"model": "lp", "task": "binary"},
        {"model": "fasttext"},
        {"ensemble": {"folds": 2, "members": [{"model": "gcn"}, {"model": "hgat", "nodes.subject": None}]}},
    ],
    ids=lambda settings: settings.get("model", "ensemble"),
)
def test_an_effect_is_what_editing_the_row_does(settings, tmp_path):
    predictor, rows = fit(tmp_path, rows=ROWS[400:], **settings).predictor, NEW.head(6)
    edited, expected = [], []
    for row, score, found in zip(
        rows.to_dicts(), p_fake(predictor, rows), predictor.explain(rows), strict=True
    ):
        assert found.score == pytest.approx(score, abs=1e-5)
        edited += [without(row, kind, name) for kind, name, _ in evidence(found)]
        edited += [row | {NODES.get(kind.type, "text"): ""} for kind in found.node_types]
        expected += [score - effect for *_, effect in evidence(found)]
        expected += [score - kind.effect for kind in found.node_types]
    assert np.ptp(expected) > 0.001
    np.testing.assert_allclose(p_fake(predictor, edited), expected, atol=1e-5)


def test_removing_the_top_evidence_moves_the_score_more_than_removing_random_evidence(fitted):
    predictor, rng = fitted.predictor, np.random.default_rng(0)
    best, random = [], []
    for row, found in zip(NEW.to_dicts(), predictor.explain(NEW), strict=True):
        ranked = sorted(evidence(found), key=lambda item: item[2], reverse=found.score > 0.5)
        for edited, chosen in ((best, range(3)), (random, rng.choice(len(ranked), 3, replace=False))):
            edited.append(row)
            for place in chosen:
                edited[-1] = without(edited[-1], *ranked[place][:2])
    by_best, by_chance = (abs(p_fake(predictor, rows) - p_fake(predictor, NEW)) for rows in (best, random))
    assert by_best.mean() > 3 * by_chance.mean()
    assert (by_best > by_chance).mean() > 0.85


def test_attention_is_the_models_own(fitted):
    predictor = fitted.predictor
    [member], [records] = predictor.members, predictor.read(NEW)
    graph = member.pipeline.transform(records)
    with torch.no_grad():
        paid = member.model.attention(graph.batch())
    of_links = graph.links["subject"].copy()
    of_links.data = paid.neighbours["subject"].numpy()
    subjects = graph.nodes["subject"].keys.to_list()
    for row, found in enumerate(predictor.explain(NEW)):
        kinds = {kind.type: kind for kind in found.node_types}
        shown = [kinds[name].attention for name in ("article", "creator", "subject")]
        assert shown == pytest.approx(paid.types[:, row].tolist(), abs=1e-5)
        for node in kinds["subject"].neighbours:
            assert node.attention == pytest.approx(of_links[row, subjects.index(node.name)], abs=1e-5)


def test_similar_claims_are_the_matches_among_the_training_rows(fitted):
    matches = fakehin.match(NEW, TRAIN).partition_by("id", as_dict=True)
    past = {row["id"]: (row["text"], row["label"], row["creator"]) for row in TRAIN.to_dicts()}
    for found in fitted.predictor.explain(NEW):
        assert [p.p_same for p in found.similar] == pytest.approx(
            matches[found.id,]["p_same"].to_list(), abs=1e-4
        )
        assert all((p.text, p.label, p.by) == past[p.id] for p in found.similar)


@pytest.mark.parametrize("refit", [False, True])
def test_records_and_past_verdicts_come_from_the_rows_that_trained(refit, tmp_path):
    predictor, rows = fit(tmp_path, refit=refit).predictor, ROWS if refit else TRAIN
    assert set(predictor.checkpoint.provenance.archive.cases["id"]) == set(rows["id"])
    found = predictor.explain_one("Rents fell.", {"creator": RISKY.upper()})
    [node] = (node for kind in found.node_types for node in kind.neighbours)
    labels = rows.filter(creator=RISKY)["label"].to_list()
    assert node.name == RISKY
    assert asdict(node.record) == {
        "articles": len(labels),
        "fake": sum(label in POLITIFACT_SCALE.fake for label in labels),
        "labels": {name: labels.count(name) for name in POLITIFACT_SCALE.names},
    }


def test_a_large_archive_holds_every_training_row_and_the_words_of_the_newest(tmp_path, monkeypatch):
    monkeypatch.setattr(archive, "WORDS_FROM_TEXTS", 100)
    kept = fit(tmp_path, "majority").predictor.checkpoint.provenance.archive
    assert set(kept.cases["id"]) == set(TRAIN["id"])
    assert kept.words["texts"].max() == 100
    assert kept.records["creator"]["articles"].sum() == len(TRAIN)


def test_texts_can_be_kept_out_of_a_checkpoint(tmp_path):
    fitted = fit(tmp_path, keep_texts=False)
    for name in ("best.ckpt", "last.ckpt"):
        tables = storage.unpack(storage.read(fitted.folder / name)["archive"]).values()
        held = "".join(str(pl.read_parquet(table.tobytes()).rows()) for table in tables)
        held += (fitted.folder / name).read_bytes().decode("latin-1")
        assert RISKY in held
        assert not any(text in held for text in TRAIN["text"])
    ranked = fitted.predictor.predict(NEW, rank=True)
    assert (ranked["nearest_claim"].count(), ranked["reason"].count()) == (0, len(NEW))


def test_the_queue_is_the_predictions_in_order_with_reasons(fitted):
    predictor = fitted.predictor
    ranked, plain = predictor.predict(NEW, rank=True), predictor.predict(NEW)
    assert ranked.select(plain.columns).equals(plain.sort("p_fake", descending=True))
    assert ranked.select(NEW.columns).sort("id").equals(NEW.cast(pl.String).sort("id"))
    clear = ranked.filter((pl.col("p_fake") - 0.5).abs() > 0.2)
    assert (clear["reason"].str.starts_with("Raised") == (clear["p_fake"] > 0.5)).mean() > 0.9
    nearest = {found.id: found.match and found.match.label for found in predictor.explain(NEW)}
    assert ranked["nearest_verdict"].to_list() == [nearest[id] for id in ranked["id"]]
    strangers = ~ranked["creator"].is_in(TRAIN["creator"].implode())
    assert strangers.any()
    assert ranked["flags"].eq_missing("unknown creator").equals(strangers)


@pytest.mark.parametrize("top", [None, 3, 25, 1000])
def test_a_file_read_in_parts_gives_the_same_queue(top, fitted, tmp_path, monkeypatch):
    whole = fitted.predictor.predict(NEW, rank=True).head(top or len(NEW))
    monkeypatch.setattr("fakehin.data.tables.reader.PART_ROWS", 9)
    monkeypatch.setattr(explainer, "WORK_AT_ONCE", 20_000)
    monkeypatch.setattr(queue, "EXPLAINED_ROWS", 10)
    NEW.write_parquet(tmp_path / "new.parquet")
    ranked = fitted.predictor.predict(tmp_path / "new.parquet", rank=True, top=top)
    explained = min(top or 10, len(NEW))
    assert ranked.select("id", "text", "flags").equals(whole.select("id", "text", "flags"))
    assert ranked["reason"].drop_nulls().equals(whole["reason"].head(explained))


@pytest.mark.parametrize(
    "text", ["Good morning, everyone!", "Las vacunas causan autismo", "zzz qqq", "", "42"]
)
def test_an_unfamiliar_text_is_flagged_and_keeps_its_place(text, fitted, cli):
    rows = [*NEW.to_dicts(), {"id": "odd", "text": text, "creator": RISKY, "subjects": "jobs"}]
    ranked = fitted.predictor.predict(rows, rank=True)
    assert ranked["p_fake"].is_sorted(descending=True)
    odd, place = ranked.row(by_predicate=pl.col("id") == "odd", named=True), ranked["id"].index_of("odd")
    assert (odd["predicted"], odd["flags"], odd["nearest_verdict"]) == ("unsure", "unfamiliar text", None)
    assert re.match(f"The text is like no past claim. Raised by [^,]*creator {RISKY}", odd["reason"])
    assert place < len(NEW) / 2
    assert fitted.predictor.predict(rows, top=place + 1)["id"][-1] == "odd"
    claim = [
        "--ckpt",
        fitted.checkpoint,
        "--text",
        text,
        "--with",
        f"creator={RISKY}",
        "--with",
        "subject=jobs",
    ]
    assert "like no past claim" in cli("predict", *claim).err
    assert f"Predicted: unsure. Probability of fake: {odd['p_fake']:.2f}" in cli("explain", *claim).out


def test_few_real_claims_are_called_unfamiliar(real_data, tmp_path):
    predictor = fakehin.fit("politifact", "majority", out=tmp_path).predictor
    assert (
        predictor.predict(real_data / "liar" / "valid.tsv", rank=True)["predicted"] == "unsure"
    ).sum() <= 3
    assert predictor.is_unfamiliar("El presidente de la república prometió bajar los impuestos.")


def test_a_reason_names_the_largest_effect_each_way(fitted):
    both_ways, queued = 0, dict(fitted.predictor.predict(NEW, rank=True)["id", "reason"].iter_rows())
    for found in fitted.predictor.explain(NEW):
        assert queued[found.id] == found.reason
        effects = [(effect, name) for _, name, effect in evidence(found)]
        effects += [(k.effect, "the wording" if k.type == "article" else k.type) for k in found.node_types]
        assert found.reason.startswith("Raised" if max(effects)[0] > -min(effects)[0] else "Lowered")
        said = {part.lower()[:3]: part for part in found.reason.split(", but ")}
        for verb, (effect, name) in (("rai", max(effects)), ("low", min(effects))):
            if (effect > 0) == (verb == "rai") and abs(effect) > 0.02 and not found.flags:
                assert name in said[verb]
        both_ways += len(said) == 2
    assert both_ways > 10


@pytest.mark.parametrize("header", ["text", "claim"])
def test_an_empty_days_queue_has_the_usual_columns(header, fitted, tmp_path, cli):
    day, headers = NEW.rename({"text": header}).head(3), []
    for rows in (day, day.clear()):
        rows.write_csv(tmp_path / "day.csv")
        command = ["predict", "--ckpt", fitted.checkpoint, tmp_path / "day.csv", "--text-column", header]
        headers += [cli(*command, *rank).out.splitlines()[0] for rank in (["--rank"], ["--top", 2])]
    assert len(set(headers)) == 1
    assert fitted.predictor.predict([], rank=True).schema == fitted.predictor.predict(["a"], rank=True).schema


def test_data_with_no_nodes_and_no_label_that_means_fake(tmp_path, cli):
    rows = ROWS.with_columns(pl.col("label").str.head(1))
    fitted = fit(tmp_path, rows=rows, nodes={})
    found = fitted.predictor.explain_one(NEW["text"][0])
    assert (found.score_of, found.score) == max(found.probabilities.items(), key=lambda item: item[1])
    assert [kind.type for kind in found.node_types] == ["article"]
    assert "--fake-label" in cli("predict", "--ckpt", fitted.checkpoint, "--text", "x", "--rank").err
    assert cli("report", "--ckpt", fitted.checkpoint, "--out", tmp_path / "report.html").status == 0


def test_work_on_a_long_text_with_many_nodes_is_bounded(fitted):
    subjects = [f"topic {number}" for number in range(500)]
    found = fitted.predictor.explain_one(" ".join(TRAIN["text"]), {"subject": [*subjects, "jobs"]})
    [kind] = (kind for kind in found.node_types if kind.type == "subject")
    assert (kind.count, len(kind.neighbours)) == (501, 20)
    assert 0 < len(found.words) <= explainer.FEWEST_WORDS


def test_the_command_picks_rows_and_keeps_text_inert(fitted, tmp_path, cli):
    NEW.with_columns(pl.col("text") + " \x1b[2J[bold]", creator=pl.lit("[red]\x1b[2J")).write_csv(
        tmp_path / "n.csv"
    )
    command, ids = ["explain", "--ckpt", fitted.checkpoint, tmp_path / "n.csv"], NEW["id"]
    assert [found["id"] for found in json.loads(cli(*command, "--json").out)] == ids.to_list()
    shown = cli(*command, "--id", ids[3]).out
    assert (shown.count("Claim "), "\x1b" in shown) == (1, False)
    assert all(part in shown for part in (ids[3], "[bold]", "[red]", "unknown creator"))
    assert cli(*command, "--id", "nobody").status == 2


def test_a_file_with_no_rows(fitted, tmp_path, cli):
    NEW.clear().write_csv(tmp_path / "none.csv")
    arguments = ["--ckpt", fitted.checkpoint, tmp_path / "none.csv"]
    assert pl.read_csv(io.StringIO(cli("predict", *arguments, "--rank").out)).shape[0] == 0
    assert json.loads(cli("explain", *arguments, "--json").out) == []


def test_ranking_and_explaining_import_nothing_that_trains(fitted):
    script = (
        "import sys, fakehin; model = fakehin.load(sys.argv[1]); claim = [{'text': 'rents fell overnight'}]\n"
        "model.predict(claim); print(*vars(model.checkpoint.provenance.archive))\n"
        "model.predict(claim, rank=True); list(model.explain(claim))\n"
        "print({'lightning', 'sklearn', 'torchmetrics'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", script, fitted.checkpoint], capture_output=True, text=True)
    assert done.stdout.split() == ["tables", "text_version", "set()"]


def test_the_docs_recipe_retrains_on_a_new_week(tmp_path, monkeypatch, cli):
    page = (Path(__file__).parents[1] / "docs" / "guides" / "fact-checking.md").read_text()
    monkeypatch.chdir(tmp_path)
    verdicts, printed = Path("verdicts.csv"), []
    for language, block in re.findall(
        r"```(\w+)\n(.*?)```", page.replace("articles 2000", "articles 300"), re.S
    ):
        if language == "python":
            exec(block, {})
        if language != "sh":
            continue
        if "runs/week-2" in block:
            week = next(synthesize(40, 2)).with_columns(id="new-" + pl.col("id"), date=pl.lit("2025-01-06"))
            week = week.with_columns(creator=pl.lit("A Newcomer"))
            verdicts.write_text(verdicts.read_text() + week.write_csv(include_header=False))
        for line in block.replace("\\\n", "").splitlines():
            printed.append(cli(*shlex.split(line)[1:]))
            assert printed[-1].status == 0, printed[-1].err
    assert re.search(r"^test +40 ", printed[-4].out, re.M)
    for week, flags in ((1, ["unknown creator"]), (2, [])):
        model = fakehin.load(f"runs/week-{week}/best.ckpt")
        assert model.explain_one(NEW["text"][0], {"creator": "A Newcomer", "subject": "jobs"}).flags == flags


PLUGINS = """
from fakehin import plugins

class Figure(plugins.NodeType):
    def nodes(self, record):
        return [word for word in record.text.split() if word.isdigit()]

class Summed(plugins.Model):
    def __init__(self, schema, options=None):
        super().__init__(schema, options)
        self.project = schema.projection("figure", schema.num_classes)

    def forward(self, batch):
        return batch.edges["figure"] @ self.project(batch.features["figure"])
"""


def test_a_plugin_model_with_nodes_drawn_from_the_text(tmp_path, cli, monkeypatch):
    monkeypatch.setattr(registry, "_local", {})
    monkeypatch.setattr(registry, "_files", {})
    (tmp_path / "mine.py").write_text(PLUGINS)
    plugin = ["--plugin", tmp_path / "mine.py"]
    settings = [
        "--model",
        "summed",
        "--set",
        "nodes.figure={}",
        "--set",
        "data.articles=200",
        "--max-epochs",
        2,
    ]
    assert cli("fit", *plugin, *settings, "--data", "demo", "--out", tmp_path).status == 0
    plugin += ["--ckpt", tmp_path / "best.ckpt"]
    found = json.loads(cli("explain", *plugin, "--text", "Rents fell by 5 percent", "--json").out)
    [word], [node] = found["words"], (node for kind in found["node_types"] for node in kind["neighbours"])
    assert (word["word"], word["effect"], None) == (node["name"], node["effect"], node["attention"])
    assert cli("predict", *plugin, "--text", "Rents fell by 5 percent", "--rank").status == 0
    assert cli("report", *plugin, "--out", tmp_path / "report.html").status == 0

"""`fakehin benchmark`, on a few hundred synthetic articles."""

import json
import re
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import scipy.stats
from sklearn.metrics import accuracy_score, f1_score, roc_auc_score

import fakehin
from fakehin.benchmarking import benchmark as outputs
from fakehin.benchmarking.config import BenchmarkConfig
from fakehin.benchmarking.grid import plan_benchmark
from fakehin.config.layers import read_yaml
from fakehin.data.datasets.synthetic import write_table
from fakehin.featurizers.pipeline import Pipeline
from fakehin.metric_names import METRICS
from fakehin.plugins import registry

DEMO = {"name": "demo", "articles": 200}
SMALL = ("--set", "data.articles=200", "--workers", 1)
AWKWARD = "=a_b & 50% $x$ |<i>[bold]"
PLUGINS = '''
import os, signal
from dataclasses import replace
from typing import Annotated

from fakehin.data.datasets.demo import Demo
from fakehin.errors import Interrupted
from fakehin.models.baselines.majority import Majority
from fakehin.config.options import Options
from fakehin.config.options import Tune


class Moody(Majority):
    """Its n-th fit does what the environment says."""

    fits = 0

    def fit(self, train, val):
        Moody.fits += 1
        print("chatter")
        if Moody.fits == int(os.environ.get("FAIL_AT", 0)):
            raise ZeroDivisionError("no luck")
        if Moody.fits == int(os.environ.get("STOP_AT", 0)):
            raise Interrupted(signal.SIGINT)
        super().fit(train, val)


class Published(Demo):
    benchmark_split = "official"

    def records(self):
        parts = ["train", "train", "val", "test"] * 25
        return [replace(row, split=part) for row, part in zip(super().records(), parts)]


class Fatal(Majority):
    def fit(self, train, val):
        os._exit(1)


class Leaning(Majority):
    class Options(Options):
        favourite: Annotated[int, Tune(0, 5)] = 0
        strength: Annotated[float, Tune(1, 9, log=True)] | None = 5.0

    remark = "It has a favourite."

    def fit(self, train, val):
        self.prior[self.options.favourite] += self.options.strength
'''


@pytest.fixture(autouse=True)
def _no_plots(monkeypatch):
    monkeypatch.setattr(outputs, "draw_plots", lambda *_: None)


@pytest.fixture
def plugins(tmp_path, monkeypatch):
    monkeypatch.setattr(registry, "_local", {})
    monkeypatch.setattr(registry, "_files", {})
    (tmp_path / "mine.py").write_text(PLUGINS)
    return tmp_path / "mine.py"


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    models = ["majority", "svm", {AWKWARD: {"model": "hgat", "model.width": 4, "train.max_epochs": 3}}]
    out = tmp_path_factory.mktemp("benchmark")
    settings = {"task": "binary", "train_ratios": [0.4, 0.8], "versus": "majority"}
    return fakehin.benchmark(DEMO, models, workers=1, out=out, **settings)


def quick(out, models="majority", data=DEMO, **settings):
    return fakehin.benchmark(data, models, out=out, **{"workers": 1, "split.fold": 0} | settings)


def keys(result):
    return {run["key"] for row in result.rows for run in row["runs"]}


def made(folder):
    return {path.name: path.stat().st_mtime_ns for path in (folder / "finished").iterdir()}


def test_every_model_is_scored_once_on_each_article_in_the_same_folds(done):
    predictions = pl.read_csv(done.folder / "predictions.csv")
    groups = predictions.partition_by("model", "train_ratio")
    assert len(groups) == len(done.rows) == 6
    assert groups[0]["id"].n_unique() == groups[0].height == 200
    assert all(group["fold", "id", "label"].equals(groups[0]["fold", "id", "label"]) for group in groups)


def test_the_figures_follow_from_the_predictions(done):
    predictions = pl.read_csv(done.folder / "predictions.csv").with_columns(
        pl.col("model").str.strip_chars("'")
    )
    assert json.loads((done.folder / "results.json").read_text()) == done.rows

    def by_fold(model, ratio, score):
        folds = predictions.filter(model=model, train_ratio=ratio).partition_by("fold")
        return np.array([score(fold["label"], fold["predicted"]) for fold in folds])

    for row in done.rows:
        model, ratio, versus = row["model"], row["train_ratio"], row["versus_best"]
        f1 = by_fold(model, ratio, lambda *pair: f1_score(*pair, pos_label="fake", zero_division=0))
        assert (row["f1"], row["std"]["f1"]) == pytest.approx((f1.mean(), f1.std(ddof=1)), abs=1e-5)
        behind = by_fold(model, ratio, accuracy_score) - by_fold(versus["best"], ratio, accuracy_score)
        assert versus["difference"] == pytest.approx(behind.mean(), abs=1e-5)
        assert behind.mean() <= 1e-6
        if model != versus["best"]:
            t = behind.mean() / np.sqrt(behind.var(ddof=1) * (1 / 10 + 0.1 / ratio))
            assert versus["p"] == pytest.approx(2 * scipy.stats.t.sf(abs(t), 9), abs=0.005)


def test_each_score_is_marked_against_the_named_model_and_set_side_by_side(done):
    predictions = pl.read_csv(done.folder / "predictions.csv").filter(train_ratio=0.8)
    references = {
        "macro_f1": lambda fold: f1_score(fold["label"], fold["predicted"], average="macro"),
        "f1:real": lambda fold: f1_score(fold["label"], fold["predicted"], pos_label="real", zero_division=0),
        "roc_auc": lambda fold: roc_auc_score(fold["label"] == "fake", fold["p_fake"]),
    }
    rows = {row["model"]: row for row in done.rows if row["train_ratio"] == 0.8}
    for metric, score in references.items():
        ours, theirs = (
            np.array([score(fold) for fold in predictions.filter(model=model).partition_by("fold")])
            for model in ("svm", "majority")
        )
        t = (ours - theirs).mean() / np.sqrt((ours - theirs).var(ddof=1) * (1 / 10 + 1 / 8))
        found, other = (rows[model]["versus"][metric] for model in ("svm", AWKWARD))
        assert rows["svm"][metric] == pytest.approx(ours.mean(), abs=1e-5)
        assert found["p"] == pytest.approx(2 * scipy.stats.t.sf(abs(t), 9), abs=1e-4)
        assert found["p"] <= other["p"] or found["p_holm"] >= other["p_holm"]
        assert found["p"] <= found["p_holm"] <= 2 * found["p"] + 1e-6
    svm = rows["svm"]
    marks = r"\*" * sum(svm["versus"]["macro_f1"]["p_holm"] < level for level in (0.05, 0.01, 0.001))
    table = (done.folder / "results.md").read_text("utf-8").split("## Side by side: macro F1")[1].splitlines()
    assert table[2] == "| model | demo, 40% | demo, 80% |"
    assert marks
    assert (
        table[5]
        .replace("**", "")
        .endswith(f"{svm['macro_f1'] * 100:.1f} ± {svm['std']['macro_f1'] * 100:.1f}{marks} |")
    )
    assert "*" not in table[4]


def test_a_published_split_is_the_default_and_a_dataset_may_stand_twice(plugins, tmp_path):
    registry.load_file(plugins)
    data = [{"name": "published", "articles": 100, "seed": seed} for seed in (1, 2)]
    rows = fakehin.benchmark(data, "majority", seeds=2, metric="roc_auc", workers=1, out=tmp_path / "a").rows
    assert [(row["data"], row["split"], row["n"], len(row["runs"])) for row in rows] == [
        ("published (seed=1)", "official", 25, 2),
        ("published (seed=2)", "official", 25, 2),
    ]
    assert quick(tmp_path / "b", data=data[0]).rows[0]["split"] == "folds"


@pytest.mark.parametrize("donor", ["hgat-plus", "svm"])
def test_one_flag_gives_every_model_the_same_features(donor, capfd):
    models = [
        "hgat-plus",
        "textcnn",
        {"bare": {"model": "hgat", "featurizer.max_terms": 9, "nodes.subject": None}},
    ]
    asked = {"data": DEMO, "split.fold": 0, "models": models}
    own, given = (
        plan_benchmark(BenchmarkConfig.layered(asked, {"features_of": of}))[1] for of in (None, donor)
    )
    assert own[2].features == ["tfidf (max_terms=9)", "creator"]
    assert given[0].features == [*given[2].features, "dates"]
    assert (
        (given[0].features == own[0].features) == ("phrases" in given[0].features) == (donor == "hgat-plus")
    )
    plus, bare = (given[place].specs[0].config for place in (0, 2))
    assert (plus.featurizer, plus.nodes) == (bare.featurizer, bare.nodes)
    assert given[1].features == own[1].features
    assert "textcnn keeps its own features" in capfd.readouterr().err


def test_runs_of_another_version_are_made_again_with_the_reason(cli, tmp_path):
    command = ("benchmark", "--model", "majority", *SMALL, "--fold", 0, "--out", tmp_path)
    cli(*command)
    pl.DataFrame({"id": ["1"]}).write_parquet(
        tmp_path / "finished" / "old.parquet", metadata={"fakehin": "{}"}
    )
    said = cli(*command, "--seed", 1).err
    assert f"1 run in {tmp_path}: from another version of fakehin" in said
    assert f"1 run in {tmp_path}: of other data, models or settings" in said


def test_a_run_is_what_fit_gives_for_that_fold(done, tmp_path):
    settings = {"task": "binary", "train.max_epochs": 3, "split": {"fold": 7, "train_ratio": 0.4}}
    fitted = fakehin.fit(DEMO, {"name": "hgat", "width": 4}, out=tmp_path, **settings).metrics
    run = next(row for row in done.rows if row["model"] == AWKWARD)["runs"][7]
    assert [run["test"][key] for key in (*METRICS, "roc_auc")] == [
        fitted[key] for key in (*METRICS, "roc_auc")
    ]
    assert [run["val"][key] for key in METRICS] == [fitted["val"][key] for key in METRICS]


def test_names_stay_text_in_every_format(done):
    assert r"=a\_b \& 50\% \$x\$ \textbar{}\textless{}i" in (done.folder / "results.tex").read_text()
    assert r"| =a\_b \& 50% \$x\$ \|\<i\>\[bold\] |" in (done.folder / "results.md").read_text()
    assert f"'{AWKWARD}" in pl.read_csv(done.folder / "results.csv")["model"]
    assert (done.folder / "plot-demo.png").read_bytes().startswith(b"\x89PNG")
    assert (done.folder / "plot-demo.pdf").read_bytes().startswith(b"%PDF")


def test_a_long_title_fits_its_plot(done, tmp_path):
    from matplotlib.image import imread

    from fakehin.reports.ratio_plots import draw_plots

    draw_plots([{**row, "data": "claims $ of (one=week) $ " * 8} for row in done.rows], tmp_path)
    picture = imread(next(tmp_path.glob("*.png")))
    assert (picture[:, [0, 1, 2, -3, -2, -1]] == 1).all()


def test_latex_rows_are_whole(done):
    lines = (done.folder / "results.tex").read_text().splitlines()
    uncommented = [re.split(r"(?<!\\)%", line)[0] for line in lines]
    tables = re.findall(r"(?s)begin\{tabular\}\{(\w+)\}(.*?)end\{tabular", "\n".join(uncommented))
    assert len(tables) == 8
    for columns, body in tables:
        rows = [line for line in body.splitlines() if " & " in line]
        assert len(rows) >= 4
        assert all(row.count(" & ") == len(columns) - 1 and row.endswith(r" \\") for row in rows)
    assert all(line.endswith("}") for line in uncommented if line.startswith(r"\caption"))


def test_the_saved_config_replays_and_reuse_copies_its_runs(done, cli, tmp_path):
    replay = ("benchmark", "--config", done.folder / "benchmark.yaml", "--reuse", done.folder)
    again = cli(*replay, "--out", tmp_path, "--json")
    assert json.loads(again.out) == done.rows
    assert "60 are finished already" in again.err
    table = cli(
        *replay, "--out", tmp_path, "--model", AWKWARD, "--model", "majority", "--train-ratio", 0.8
    ).out
    assert "demo (synthetic), binary, 80% training, 10 folds" in table
    assert "[bold]" in table.replace("\n", "")
    assert "svm" not in table


def test_models_with_the_same_features_share_a_fold(tmp_path, monkeypatch):
    fits, fit = [], Pipeline.fit
    monkeypatch.setattr(Pipeline, "fit", lambda *arguments: fits.append(1) or fit(*arguments))
    result = quick(
        tmp_path, ["hgat", "hgat-no-schema"], seeds=2, train_ratios=[0.4, 0.8], train={"max_epochs": 1}
    )
    assert (len(keys(result)), len(fits)) == (8, 2)


def test_an_interrupted_benchmark_carries_on_where_it_stopped(cli, plugins, tmp_path, monkeypatch):
    command = ("benchmark", "--plugin", plugins, "--model", "moody", *SMALL, "--out", tmp_path, "--json")
    monkeypatch.setenv("STOP_AT", "4")
    stopped = cli(*command)
    assert (stopped.status, stopped.out) == (130, "")
    assert f"--out {tmp_path}" in stopped.err
    before = made(tmp_path)
    assert len(before) == 3
    (tmp_path / "finished" / before.popitem()[0]).write_bytes(b"PAR1 and no more")
    resumed = cli(*command)
    assert len(json.loads(resumed.out)[0]["runs"]) == 10
    assert before.items() <= made(tmp_path).items()
    assert resumed.err.count("chatter") == 8


def test_a_failing_model_is_reported_and_tried_again(cli, plugins, tmp_path, monkeypatch):
    command = ("benchmark", "--plugin", plugins, "--model", "moody", "--model", "majority", *SMALL, "--json")
    monkeypatch.setenv("FAIL_AT", "2")
    first = cli(*command, "--out", tmp_path)
    moody, majority = json.loads(first.out)
    assert first.status == 1
    assert "Traceback" not in first.err
    assert moody["error"] == "1 of 10 runs failed: ZeroDivisionError: no luck"
    assert (moody["accuracy"], majority["versus_best"]["best"]) == (None, "majority")
    assert "mine.py" in (tmp_path / "failures.log").read_text()
    assert "no luck" in (tmp_path / "results.md").read_text()
    second = cli(*command, "--out", tmp_path)
    assert (second.status, second.err.count("chatter")) == (0, 1)
    assert not (tmp_path / "failures.log").exists()


def test_a_model_that_cannot_start_fails_alone(cli, tmp_path):
    config = tmp_path / "config.yaml"
    config.write_text("models: [majority, {odd: {model: svm, featurizer: words}}]")
    result = cli("benchmark", "--config", config, *SMALL, "--fold", 0, "--out", tmp_path)
    assert result.status == 1
    assert "odd: The model svm takes" in result.out


def test_nothing_is_reused_after_a_change_to_data_settings_or_code(plugins, tmp_path):
    table, out = tmp_path / "claims.csv", tmp_path / "out"
    write_table(table, 120, 0)
    registry.load_file(plugins)
    seen = [keys(quick(out, "leaning", table))]
    assert keys(quick(out, {"renamed": {"model": "leaning"}}, table)) == seen[0]
    for change in ({"model.favourite": 1}, {"seed": 1}, {"split.seed": 1}, {"task": "binary"}, {"trials": 2}):
        seen.append(keys(quick(out, "leaning", table, **change)))
    plugins.write_text(PLUGINS.replace("+=", "*="))
    registry.load_file(plugins)
    seen.append(keys(quick(out, "leaning", table)))
    pl.read_csv(table).with_columns(pl.col("text") + " indeed").write_csv(table)
    seen.append(keys(quick(out, "leaning", table)))
    assert len(set.union(*seen)) == len(seen) == len(made(out))
    assert pl.read_csv(out / "predictions.csv").height == 12


def test_workers_give_the_same_results_and_outlive_a_crash(plugins, tmp_path):
    registry.load_file(plugins)
    settings = {"train_ratios": [0.4], "train.max_epochs": 5}
    alone = quick(tmp_path / "one", ["hgat", "leaning"], **settings)
    together = quick(tmp_path / "two", ["fatal", "hgat", "leaning"], workers=2, **settings)
    assert [row["model"] for row in together.failed] == ["fatal"]
    assert "process died" in together.failed[0]["error"]
    for key in keys(alone):
        ours, theirs = (
            pl.read_parquet(run.folder / "finished" / f"{key}.parquet") for run in (alone, together)
        )
        assert ours.equals(theirs)


def test_tuning_spends_one_budget_on_validation_rows_and_keeps_what_the_user_set(plugins, tmp_path):
    registry.load_file(plugins)
    models = ["leaning", "majority", {"hgat": {"model.heads": 1, "train.max_epochs": 2}}]
    leaning, majority, hgat = rows = quick(tmp_path / "a", models, trials=6).rows
    assert [row["trials"] for row in rows] == [6, 1, 6]
    assert leaning["remark"] == "It has a favourite."
    assert majority["runs"][0]["trials"] == []
    assert set(hgat["runs"][0]["tuned"]) == {"model.width", "model.dropout", "train.lr", "train.weight_decay"}
    run = leaning["runs"][0]
    assert len(run["trials"]) == len(hgat["runs"][0]["trials"]) == 6
    assert run["trials"][0].items() >= {"model.favourite": 0, "model.strength": 5.0}.items()
    assert all(1 <= trial["model.strength"] <= 9 for trial in run["trials"])
    scores = [trial["val_accuracy"] for trial in run["trials"]]
    assert min(scores) < run["val"]["accuracy"] == max(scores)
    assert quick(tmp_path / "b", "leaning", trials=6).rows[0]["runs"][0]["trials"] == run["trials"]


@pytest.mark.parametrize("metric", ["roc_auc", "f1:true"])
def test_any_metric_ranks_and_tunes(metric, tmp_path):
    rows = quick(tmp_path, ["majority", "lp"], metric=metric, trials=3).rows
    run = rows[1]["runs"][0]
    assert run["val"][metric] == max(trial[f"val_{metric}"] for trial in run["trials"])
    assert rows[0]["versus_best"]["difference"] == pytest.approx(
        rows[0][metric] - max(row[metric] for row in rows), abs=1e-5
    )


def test_test_labels_do_not_steer_tuning(plugins, tmp_path):
    registry.load_file(plugins)
    table, chosen = tmp_path / "claims.csv", []
    write_table(table, 150, 0)
    rows = pl.read_csv(table).with_columns(split=pl.Series(["train", "val", "test"] * 50))
    for label in ("true", "pants-fire"):
        forced = pl.when(split="test").then(pl.lit(label)).otherwise("label")
        rows.with_columns(label=forced).write_csv(table)
        data = {"name": table, "split_column": "split"}
        result = fakehin.benchmark(data, "leaning", split="official", seeds=1, trials=5, out=tmp_path / label)
        chosen.append({key: result.rows[0]["runs"][0][key] for key in ("trials", "tuned")})
    assert chosen[0] == chosen[1]


def test_a_users_table_beside_a_dataset_and_seeds_on_a_split_by_time(cli, tmp_path):
    table = tmp_path / "mine.csv"
    write_table(table, 150, 0)
    pl.read_csv(table).rename({"text": "Wording", "label": "Call"}).write_csv(table)
    flags = ("--data", table, "--text-column", "Wording", "--label-column", "Call", "--workers", 1, "--json")
    flags += ("--model", "majority", "--model", "svm", "--out", tmp_path / "out")
    both = json.loads(cli("benchmark", *flags, "--data", "demo", "--fold", 3).out)
    assert [(row["data"], row["n"]) for row in both[::2]] == [("mine.csv", 15), ("demo", 200)]
    rows = json.loads(cli("benchmark", *flags, "--date-column", "date", "--split", "time", "--seed", 7).out)
    assert [run["seed"] for run in rows[0]["runs"]] == [7, 8, 9, 10, 11]
    assert (rows[0]["train_ratio"], rows[0]["versus_best"]["test"]) == (
        None,
        "t-test over articles and seeds",
    )


def test_without_matplotlib_there_is_everything_but_plots(cli, tmp_path, monkeypatch):
    from fakehin.reports.ratio_plots import draw_plots

    monkeypatch.setattr(outputs, "draw_plots", draw_plots)
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    result = cli("benchmark", "--model", "majority", *SMALL, "--fold", 0, "--out", tmp_path)
    assert result.status == 0
    assert '"fakehin[baselines]"' in result.err
    assert (tmp_path / "results.tex").exists()


def test_shared_model_options_reach_the_models_that_have_them():
    config = {"models": ["svm", "hgat", {"wide": {"model": "hgat", "model.width": 64}}]}
    suite = BenchmarkConfig.layered(config, {"model.width": 4, "models.hgat.train.lr": 0.5})
    assert [suite.config(name).model.options for name in suite.models] == [{}, {"width": 4}, {"width": 64}]
    assert [suite.config(name).train.lr for name in suite.models] == [0.01, 0.5, 0.01]
    assert list(BenchmarkConfig.layered(config, {"models": ["wide", "lp"]}).models) == ["wide", "lp"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--model", "hgta"), "Did you mean 'hgat'"),
        (("--model", "hgat", "--set", "model.widht=3"), "Did you mean 'width'"),
        (("--set", "model={name: hgat, widht: 3}"), "Did you mean 'width'"),
        (("--set", "train_ratio=[0.2]"), "Did you mean 'train_ratios'"),
        (("--set", "models.mine.train.lr=1"), "needs a model"),
        (("--set", "models.svm.task=binary"), "Choose from: model, featurizer"),
        (("--set", "models=[{a: hgat}]"), "a name of your own"),
        (("--train-ratio", 0.9), "train_ratios.0 cannot be 0.9"),
        (("--seeds", 0), "seeds cannot be 0"),
        (
            ("--metric", "auc"),
            "Choose from: accuracy, precision, recall, f1, macro_f1, roc_auc, f1:pants-fire",
        ),
        (("--versus", "hgta"), "Did you mean 'hgat'"),
        (("--features-of", "hgta"), "Did you mean 'hgat'"),
        (("--features-of", "majority"), "reads no text"),
        (("--split", "official", "--train-ratio", 0.2), "the official split has none"),
        (("--model", "svm", "--featurizer", "words"), "The model svm takes"),
        (("--model", "svm", "--set", "train.devices=2"), "one device"),
        (("--reuse", "nowhere"), "holds no benchmark"),
    ],
)
def test_mistakes_are_caught_before_any_run(cli, tmp_path, flags, message):
    result = cli("benchmark", *SMALL, *flags, "--out", tmp_path / "out")
    assert result.status == 2
    assert message in result.err
    assert not (tmp_path / "out").exists()


def test_someone_elses_results_are_never_replaced(tmp_path):
    (tmp_path / "results.csv").write_text("mine")
    with pytest.raises(fakehin.UserError, match="not from a benchmark"):
        quick(tmp_path)
    assert (tmp_path / "results.csv").read_text() == "mine"


def test_the_social_config_is_valid():
    social = BenchmarkConfig.layered(read_yaml(Path(__file__).parents[1] / "configs" / "social.yaml"), {})
    assert len([registry.create("dataset", choice) for choice in social.data]) == 9


def test_the_papers_configs_are_valid():
    paths = sorted((Path(__file__).parents[1] / "configs").glob("hgat-[tf]*.yaml"))
    suites = [BenchmarkConfig.layered(read_yaml(path), {}) for path in paths]
    assert [(len(suite.models), len(suite.splits())) for suite in suites] == [
        (12, 40),
        (12, 40),
        (2, 40),
        (12, 40),
    ]

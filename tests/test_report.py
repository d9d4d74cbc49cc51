import re
from html.parser import HTMLParser

import numpy as np
import polars as pl
import pytest
import scipy.stats
from sklearn.calibration import calibration_curve

import fakehin
from fakehin.data.datasets.synthetic import synthesize
from fakehin.data.labels import POLITIFACT_SCALE
from fakehin.reports.findings import find

HOSTILE = "\"'><script>x</script><img src=x onerror=x>{{7*7}}"
ROWS = pl.concat(synthesize(400, 0)).with_columns(
    split=pl.Series(np.repeat(["train", "val", "test"], [260, 40, 100])),
    fake=pl.col("label").is_in(POLITIFACT_SCALE.fake),
)


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attributes)

    def handle_data(self, text):
        self.text += re.sub(r"\s+", " ", text)


def fit(folder, rows=ROWS, model="hgat", data=None, **settings):
    rows.write_csv(folder / "verdicts.csv")
    table = {"name": "table", "path": folder / "verdicts.csv", "split_column": "split"}
    table |= {"nodes": {"outlet": "creator"}} | (data or {})
    return fakehin.fit(table, model, out=folder / "run", train={"max_epochs": 20}, **settings)


def test_findings_match_figures_worked_out_from_the_predictions(tmp_path):
    fitted = fit(tmp_path, task="binary")
    findings, train, test = (
        find(fitted.predictor, None),
        ROWS.filter(split="train"),
        ROWS.filter(split="test"),
    )
    test = test.join(fitted.predictor.predict(test), on="id").with_columns(
        right=(pl.col("predicted") == "fake") == pl.col("fake"),
        known=pl.col("creator").is_in(train["creator"].implode()),
    )
    assert findings.scores.items() <= fitted.metrics.items()

    by_risk = test.sort("p_fake", descending=True)["fake"]
    for step in findings.queue[9::10]:
        assert step["share"] == pytest.approx(by_risk.head(round(100 * step["checked"])).mean())

    found, said = calibration_curve(test["fake"], test["p_fake"], n_bins=10)
    np.testing.assert_allclose(
        [(row["share"], row["said"]) for row in findings.reliability], np.c_[found, said]
    )

    gaps = [row["count"] * abs(row["share"] - row["said"]) for row in findings.reliability]
    assert findings.scores["calibration_error"] == pytest.approx(sum(gaps) / len(test), abs=1e-5)

    groups = {row["name"]: (row["count"], row["share"], row["constant"]) for row in findings.acquaintance}
    for name, rows in (("known outlet", test.filter("known")), ("unknown outlet", test.filter(known=False))):
        constant = max(rows["fake"].mean(), 1 - rows["fake"].mean())
        assert groups[name] == pytest.approx((len(rows), rows["right"].mean(), constant))

    for node in findings.risks["outlet"]:
        fake = train.filter(creator=node["name"])["fake"]
        interval = scipy.stats.binomtest(fake.sum(), len(fake)).proportion_ci(method="wilson")
        assert (node["fake"], node["count"]) == (fake.sum(), len(fake))
        assert (node["low"], node["high"]) == pytest.approx(interval, abs=1e-4)

    worst = test.filter(right=False).top_k(6, by=(pl.col("p_fake") - 0.5).abs())
    assert {mistake.explanation.id for mistake in findings.mistakes} == set(worst["id"])
    assert sum(row["attention"] for row in findings.weights) == pytest.approx(1)


def test_the_page_gives_its_dates_and_the_verdicts_of_its_threshold(tmp_path):
    rows = ROWS.with_columns(date=pl.date(2024, 1, 1) + pl.duration(days=pl.int_range(400)))
    fitted = fit(tmp_path, rows, "majority", {"date_column": "date"}, task="binary", threshold=0.01)
    text = Page(fakehin.report(fitted.checkpoint, out=tmp_path / "report.html")).text
    assert "2024-01-01 to 2024-09-16. Scored on articles dated 2024-10-27 to 2025-02-03." in text
    assert re.findall(r"predicted (fake|real)", text) == ["fake"] * 6


def test_the_page_stands_alone_and_users_text_stays_text(tmp_path):
    rows = ROWS.with_columns(
        (pl.lit(HOSTILE) + pl.col(name)).alias(name) for name in ("id", "text", "creator", "label")
    )
    sides = {
        f"{side}_labels": [HOSTILE + name for name in getattr(POLITIFACT_SCALE, side)]
        for side in ("fake", "real")
    }
    fitted = fit(tmp_path, rows, data=sides | {"nodes": {"<img src=x>": "creator"}})
    page = Page(fakehin.report(fitted.checkpoint, out=tmp_path / "report.html"))
    assert "svg" in page.tags
    assert not page.tags & {"script", "img", "link", "iframe"}
    assert not page.attributes & {"src", "href", "onerror"}
    assert "url(" not in page.text
    assert f"id {HOSTILE}syn-" in page.text
    assert f"{fitted.metrics['accuracy']:.3f}" in page.text
    for heading in (
        "Learning curves",
        "Confusion",
        "Calibration",
        "unknown <img",
        "Attention",
        "Risk by <img",
    ):
        assert heading in page.text


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"model": "majority"}, "no learning curve"),
        ({"model": "linear", "task": "binary"}, "no attention weights"),
        ({"refit": True}, "refitted on every labelled row"),
        (
            {"ensemble": {"vote": "hard", "members": [{"model": "lp"}, {"model": "gcn"}]}},
            "2 members, hard vote",
        ),
    ],
)
def test_every_kind_of_checkpoint_has_a_report(settings, said, tmp_path, cli):
    fitted = fit(tmp_path, **settings)
    assert cli("report", "--ckpt", fitted.checkpoint, "--out", tmp_path / "report.html").status == 0
    assert said in Page(tmp_path / "report.html").text
    assert not re.search(r"\b(nan|inf|None)\b", (tmp_path / "report.html").read_text(encoding="utf-8"))
    assert cli("report", "--ckpt", fitted.checkpoint, "--out", fitted.checkpoint).status == 2

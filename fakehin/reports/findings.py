"""The figures of a report: all that the page shows, with nothing of how it looks."""

import datetime
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from fakehin.config import Choice
from fakehin.data.records import Records
from fakehin.evaluation import metrics
from fakehin.evaluation.baselines import with_baselines
from fakehin.evaluation.held_out import held_out_rows
from fakehin.evaluation.intervals import counts_by_score, top_precision
from fakehin.inference.explanation.evidence import Explanation
from fakehin.inference.explanation.explainer import FULL, Depth
from fakehin.inference.explanation.flags import flags
from fakehin.inference.predictor import Predictor

Rows = list[dict[str, Any]]
Span = tuple[datetime.date, datetime.date]

QUEUE_STEPS, MISTAKES, WEIGHED_ARTICLES = 40, 6, 200
RISKIEST, SOUNDEST = 10, 4
_TYPES_ALONE = Depth(words=0, neighbours=1, precedents=0)
_Z = 1.96


@dataclass(frozen=True)
class Mistake:
    label: str
    predicted: str
    explanation: Explanation


@dataclass(frozen=True)
class Findings:
    """After a refit no row is held out, so only `scores` from before it and `risks` are known.

    A `share` comes with its `count` and its 95% interval, `low` to `high`.
    """

    scores: dict[str, Any] | None
    risks: dict[str, Rows]
    training_dates: Span | None
    held_out_dates: Span | None = None
    queue: Rows = field(default_factory=list)
    reliability: Rows = field(default_factory=list)
    acquaintance: Rows = field(default_factory=list)
    weights: Rows = field(default_factory=list)
    mistakes: list[Mistake] = field(default_factory=list)


def find(predictor: Predictor, data: Choice | None) -> Findings:
    checkpoint = predictor.checkpoint
    recorded = checkpoint.metrics and with_baselines(checkpoint.metrics)
    risks = _risks(predictor) if predictor.task.fake_classes else {}
    findings = Findings(recorded, risks, date_span(checkpoint.provenance.archive.cases))
    held_out = held_out_rows(predictor, data)
    if held_out is None:
        return findings
    records, targets = held_out
    probabilities = predictor.probabilities(records)
    scores = metrics.full_score(predictor.task, targets, probabilities, checkpoint.provenance.class_counts)
    if fake := predictor.task.fake_classes:
        said, happened = probabilities[:, fake].sum(axis=1), np.isin(targets, fake)
    else:
        said, happened = probabilities.max(axis=1), targets == probabilities.argmax(axis=1)
    return replace(
        findings,
        scores=scores | metrics.remarks(predictor.members),
        held_out_dates=date_span(records.articles),
        queue=_queue(said, happened) if fake else [],
        reliability=_reliability(said, happened),
        acquaintance=_acquaintance(predictor, records, targets, predictor.task.decide(probabilities)),
        weights=_weights(predictor, records),
        mistakes=_mistakes(predictor, records, targets, probabilities),
    )


def date_span(articles: pl.DataFrame) -> Span | None:
    dates = articles["date"].drop_nulls().sort()
    return (dates[0], dates[-1]) if len(dates) else None


def _with_interval(table: pl.DataFrame) -> pl.DataFrame:
    """Wilson's interval."""
    share, count = pl.col("share"), pl.col("count")
    reach = _Z * (share * (1 - share) * count + _Z**2 / 4).sqrt()
    middle, total = share * count + _Z**2 / 2, count + _Z**2
    return table.with_columns(
        low=((middle - reach) / total).clip(0), high=((middle + reach) / total).clip(0, 1)
    )


def _risks(predictor: Predictor) -> dict[str, Rows]:
    """The nodes that are most surely often fake, then those most surely seldom so."""
    risks = {}
    for node_type, records in predictor.checkpoint.provenance.archive.records.items():
        shares = records.select("name", "fake", count="articles", share=pl.col("fake") / pl.col("articles"))
        ranked = _with_interval(shares).sort(-pl.col("low"), "name").with_row_index("place", 1)
        soundest = ranked[RISKIEST:].sort("high", "name").head(SOUNDEST).reverse()
        risks[node_type] = (
            pl.concat([ranked.head(RISKIEST), soundest]).with_columns(of=len(ranked)).to_dicts()
        )
    return {node_type: rows for node_type, rows in risks.items() if rows}


def _queue(scores: np.ndarray, fake: np.ndarray) -> Rows:
    """The share of fakes in ever more of the top-ranked articles."""
    counts, steps = counts_by_score(scores, fake), range(1, QUEUE_STEPS + 1)
    return [{"checked": n / QUEUE_STEPS, "share": top_precision(*counts, QUEUE_STEPS / n)} for n in steps]


def _reliability(said: np.ndarray, happened: np.ndarray) -> Rows:
    bins = np.minimum(said * metrics.CALIBRATION_BINS, metrics.CALIBRATION_BINS - 1).astype(int)
    table = pl.DataFrame({"bin": bins, "said": said, "share": happened})
    return _with_interval(table.group_by("bin").agg(pl.all().mean(), count=pl.len()).sort("bin")).to_dicts()


def _acquaintance(predictor: Predictor, records: Records, targets: np.ndarray, predicted: np.ndarray) -> Rows:
    """Accuracy, as `share`, by whether training saw one of the article's nodes of each type."""
    source = predictor.checkpoint.provenance
    raised = flags(source.archive, records)
    groups: dict[str, np.ndarray] = {}
    for node_type in source.archive.records:
        others = {name: raised[name].to_numpy() for name in (f"unknown {node_type}", f"no {node_type}")}
        groups |= {f"known {node_type}": ~np.any(list(others.values()), axis=0)} | others
    rows = [
        {
            "name": name,
            "count": inside.sum(),
            "share": (targets == predicted)[inside].mean(),
            "constant": np.bincount(targets[inside]).max() / inside.sum(),
        }
        for name, inside in groups.items()
        if inside.any()
    ]
    return _with_interval(pl.DataFrame(rows)).to_dicts() if rows else []


def _weights(predictor: Predictor, records: Records) -> Rows:
    """Each node type's mean attention and mean size of effect, over a sample of the articles."""
    sample = records.take(np.random.default_rng(0).permutation(len(records))[:WEIGHED_ARTICLES])
    rows = [
        (kind.type, kind.attention, abs(kind.effect))
        for explanation in predictor.explainer.explain(sample, _TYPES_ALONE)
        for kind in explanation.node_types
    ]
    table = pl.DataFrame(
        rows, {"type": pl.String, "attention": pl.Float64, "effect": pl.Float64}, orient="row"
    )
    attention = pl.when(pl.col("attention").count() > 0).then(pl.sum("attention"))
    means = table.group_by("type").agg(
        attention=attention / len(sample), effect=pl.sum("effect") / len(sample)
    )
    return means.with_columns(count=len(sample)).sort(-pl.col("effect"), "type").to_dicts()


def _mistakes(
    predictor: Predictor, records: Records, targets: np.ndarray, probabilities: np.ndarray
) -> list[Mistake]:
    """The wrong answers that gave the true class the least chance."""
    predicted = predictor.task.decide(probabilities)
    wrong = np.flatnonzero(predicted != targets)
    rows = wrong[np.argsort(probabilities[wrong, targets[wrong]], kind="stable")[:MISTAKES]]
    worst, answers = records.take(rows), [predictor.task.classes[index] for index in predicted[rows]]
    explanations = predictor.explainer.explain(worst, replace(FULL, words=30, precedents=1))
    return [Mistake(*parts) for parts in zip(worst.articles["label"], answers, explanations, strict=True)]

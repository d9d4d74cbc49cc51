"""A desk's queue: every claim scored and flagged, and those at the top explained."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from fakehin import console
from fakehin.data.records import Records
from fakehin.inference.explanation.evidence import UNSURE, Explanation
from fakehin.inference.explanation.explainer import BRIEF, Explainer
from fakehin.inference.explanation.flags import UNFAMILIAR, flags

EXPLAINED_ROWS = 5000
"""Without a `top`, only so many get a reason and a past verdict."""

_NOTES = pl.Schema(
    dict.fromkeys(("reason", "nearest_verdict", "nearest_claim", "nearest_id"), pl.String)
    | {"nearest_similarity": pl.Float64}
)


def rank(
    explainer: Explainer, parts: Iterable[Records], score: Callable[[Records], pl.DataFrame], top: int | None
) -> pl.DataFrame:
    """The likeliest fakes first. A flag never moves a row: a new rumour is often like no past claim."""
    explained = EXPLAINED_ROWS if top is None else top
    scores: list[pl.DataFrame] = []
    inputs: list[pl.DataFrame] = []
    head: list[Records] = []  # the articles that may yet be explained, and beside them their scores
    head_scores: list[pl.DataFrame] = []
    for records in _with_texts(parts):
        scored = _flagged(score(records), flags(explainer.archive, records))
        head, head_scores = [*head, records], [*head_scores, scored]
        if sum(map(len, head)) > 2 * explained:
            best, best_scores = _best(head, head_scores, explained)
            head, head_scores = [best], [best_scores]
        if top is None:
            scores.append(scored)
            inputs.append(records.columns)
    best, ranked = _best(head, head_scores, explained)
    given = best.columns
    if top is None and sum(map(len, scores)) > explained:
        console.note(f"The first {explained:,} claims have a reason and a past verdict. For more, use --top.")
        order = _order(everything := pl.concat(scores))
        ranked, given = everything[order], pl.concat(inputs, how="diagonal")[order]
    with console.progress("Explaining", len(best)) as update:
        notes = []
        for explanation in explainer.explain(best, BRIEF):
            notes.append(_note(explanation))
            update(advance=1)
    noted = pl.DataFrame(notes, _NOTES, orient="row")
    return _beside(ranked.hstack(pl.concat([noted, noted.clear(len(ranked) - len(noted))])), given)


def _flagged(scores: pl.DataFrame, raised: pl.DataFrame) -> pl.DataFrame:
    named = [pl.when(column).then(pl.lit(column.name)) for column in raised]
    return scores.with_columns(
        predicted=pl.when(raised[UNFAMILIAR]).then(pl.lit(UNSURE)).otherwise("predicted"),
        flags=pl.concat_str(named, separator="; ", ignore_nulls=True).replace("", None),
    )


def _order(scores: pl.DataFrame) -> np.ndarray:
    return np.argsort(-scores["p_fake"].to_numpy(), kind="stable")


def _best(parts: list[Records], scores: list[pl.DataFrame], count: int) -> tuple[Records, pl.DataFrame]:
    joined = pl.concat(scores)
    order = _order(joined)[:count]
    return Records.join(parts).take(order), joined[order]


def _note(explanation: Explanation) -> tuple[object, ...]:
    for nearest in explanation.similar:
        return explanation.reason, nearest.label, nearest.text, nearest.id, nearest.similarity
    return explanation.reason, None, None, None, None


def _with_texts(parts: Iterable[Records]) -> Iterator[Records]:
    """Add the text to the input's columns, unless the first part shows that one of them holds it."""
    shown = None
    for records in parts:
        texts, columns = records.articles.select("text"), records.columns
        if shown is None:
            first = pl.lit(texts["text"].head(100))
            shown = "text" in columns or any(
                pl.select(first.str.ends_with(pl.lit(column)).sum() * 2 >= len(column)).item()
                for column in columns.head(100)
            )
        yield records if shown else replace(records, columns=pl.DataFrame([*texts, *columns]))


def _beside(queue: pl.DataFrame, given: pl.DataFrame) -> pl.DataFrame:
    """The scores, the input's own columns, renamed where they would clash, and then the notes."""
    for column in given:
        if column.name.casefold() == "id" and column.equals(queue["id"]):
            continue
        name = column.name
        while name in queue.columns:
            name = f"input_{name}"
        queue = queue.with_columns(column.alias(name))
    return queue.select(pl.exclude("flags", *_NOTES), "flags", *_NOTES)

"""A desk's queue: every claim scored, flagged and grouped into stories, and those at the top explained."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from fakehin import console
from fakehin.data.records import Records
from fakehin.inference.cases import unused_name
from fakehin.inference.explanation.evidence import UNSURE
from fakehin.inference.explanation.explainer import BRIEF, Explainer
from fakehin.inference.explanation.flags import UNFAMILIAR

EXPLAINED_ROWS = 5000
"""Without a `top`, only so many get a reason and a past verdict."""
GROUPED_ROWS = 20_000
"""With a `top`, only so many are held and grouped into stories, so that memory is bounded."""

_OF_MATCH = {
    "nearest_verdict": "label",
    "nearest_claim": "text",
    "nearest_id": "id",
    "nearest_date": "date",
    "nearest_similarity": "similarity",
    "nearest_p_same": "p_same",
}


def rank(
    explainer: Explainer,
    parts: Iterable[Records],
    score: Callable[[Records], pl.DataFrame],
    top: int | None,
    one_per_story: bool = False,
) -> pl.DataFrame:
    """The likeliest fakes first. A flag never moves a row: a new rumour is often like no past claim."""
    most = None if top is None else max(top, GROUPED_ROWS)
    claims, ranked = in_order(explainer, _with_texts(parts), score, most)
    shown = (ranked.unique("story", keep="first", maintain_order=True) if one_per_story else ranked)[:top]
    if len(shown) < len(claims):
        claims = claims.take(shown["rank"].to_numpy() - 1)
    if top is None and len(claims) > EXPLAINED_ROWS:
        console.note(
            f"The first {EXPLAINED_ROWS:,} claims have a reason and a past verdict. For more, use --top."
        )
    notes = _notes(explainer, claims.take(np.arange(min(len(claims), top or EXPLAINED_ROWS))))
    notes = pl.concat([notes, notes.clear(len(claims) - len(notes))])
    return _beside(_flagged(shown, explainer.flags(claims)), claims.columns, notes)


def in_order(
    explainer: Explainer,
    parts: Iterable[Records],
    score: Callable[[Records], pl.DataFrame],
    most: int | None = None,
) -> tuple[Records, pl.DataFrame]:
    """The `most` likeliest fakes, and their scores with rank, story and story_size."""
    held: list[Records] = []
    scores: list[pl.DataFrame] = []
    total = 0
    for records in parts:
        held.append(records)
        scores.append(score(records))
        total += len(records)
        if most and sum(map(len, held)) > 2 * most:
            best, best_scores = _best(held, scores, most)
            held, scores = [best], [best_scores]
    claims, ranked = _best(held, scores, most)
    del held, scores
    if len(claims) < total:
        console.note(f"Stories are counted among the first {len(claims):,} claims. For all, leave out --top.")
    return claims, _with_stories(ranked, explainer.matcher.stories(claims.articles["text"]))


def _with_stories(ranked: pl.DataFrame, stories: np.ndarray) -> pl.DataFrame:
    """Stories are numbered from 1, as they first appear."""
    _, first, story, size = np.unique(stories, return_index=True, return_inverse=True, return_counts=True)
    numbers = np.argsort(np.argsort(first)) + 1
    return ranked.with_columns(
        rank=np.arange(1, len(ranked) + 1), story=numbers[story], story_size=size[story]
    )


def _notes(explainer: Explainer, claims: Records) -> pl.DataFrame:
    """Each claim's reason and, where one probably is the same claim, a past verdict with its kept columns."""
    reasons, matches = [], []
    with console.progress("Explaining", len(claims)) as update:
        for explanation in explainer.explain(claims, BRIEF):
            reasons.append(explanation.reason)
            matches.append(explanation.match)
            update(advance=1)
    notes = {"reason": pl.Series(reasons, dtype=pl.String)}
    for name, field in _OF_MATCH.items():
        dtype = pl.Float64 if field in ("similarity", "p_same") else pl.String
        notes[name] = pl.Series([match and getattr(match, field) for match in matches], dtype=dtype)
    for kept in explainer.matcher.kept_columns:
        cells = pl.Series([match and match.columns[kept] for match in matches], dtype=pl.String)
        notes[unused_name(f"nearest_{kept}", "archive_", notes)] = cells
    return pl.DataFrame(notes)


def _flagged(scores: pl.DataFrame, flags: pl.DataFrame) -> pl.DataFrame:
    return scores.with_columns(
        predicted=pl.when(flags[UNFAMILIAR].is_not_null()).then(pl.lit(UNSURE)).otherwise("predicted"),
        flags=pl.concat_str(map(pl.lit, flags), separator="; ", ignore_nulls=True).replace("", None),
    )


def _best(
    parts: list[Records], scores: list[pl.DataFrame], count: int | None
) -> tuple[Records, pl.DataFrame]:
    joined = pl.concat(scores)
    order = np.argsort(-joined["p_fake"].to_numpy(), kind="stable")[:count]
    return Records.join(parts).take(order), joined[order]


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


def _beside(queue: pl.DataFrame, given: pl.DataFrame, notes: pl.DataFrame) -> pl.DataFrame:
    """The scores, the input's own columns, renamed where they would clash, and then the notes."""
    for column in given:
        if column.name.casefold() == "id" and column.equals(queue["id"]):
            continue
        queue = queue.with_columns(
            column.alias(unused_name(column.name, "input_", queue.columns + notes.columns))
        )
    return queue.select(pl.exclude("flags"), "flags").hstack(notes)

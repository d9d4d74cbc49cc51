"""Time the default model beside the scikit-learn pipeline that a user might write in its place.

python benchmarks/default_model.py [claims] [many] [long] [longest] [--rounds N]

Both start from one data frame, with the imports done. `claims` are LIAR's. The others are synthetic, but
are cut from real claims so that their vocabulary is a real one: `many` joins halves of two claims, and
`long` strings runs of four words together. `longest` runs fakehin alone, for its memory.
"""

import argparse
import resource
import statistics
import tempfile
import time

import numpy as np
import polars as pl
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from timing import megabytes

import fakehin
from fakehin import console
from fakehin.config import Choice
from fakehin.data.loading import load_data

SCRATCH = tempfile.TemporaryDirectory()
SETTINGS = {"node": {"creator": "creator", "subject": "subjects"}, "data.split_column": "split"}


def claims():
    data = load_data(Choice(name="politifact"))
    return pl.DataFrame(
        {
            "text": row.text,
            "label": "fake" if row.label in data.dataset.labels.fake else "real",
            "creator": ";".join(node.name for node in row.nodes["creator"]),
            "subjects": ";".join(node.name for node in row.nodes["subject"]),
            "split": row.split,
        }
        for row in data.records
    )


def recombined(real, rows, runs, run_words):
    """Each text joins runs of words from claims of its own part of the split, half of them of its label."""
    chance, texts = np.random.default_rng(0), []
    drawn = real.sample(rows, with_replacement=True, seed=0)
    words = {key: part["text"].str.split(" ").to_list() for key, part in real.group_by("split", "label")}
    for split, label in drawn.select("split", "label").iter_rows():
        pieces = []
        for side, claim, start in chance.random((runs, 3)).tolist():
            pool = words[split, label if side < 0.1 else "fake" if side < 0.55 else "real"]
            source = pool[int(claim * len(pool))]
            pieces += source[int(start * max(len(source) - run_words, 0)) :][:run_words]
        texts.append(" ".join(pieces))
    return drawn.with_columns(text=pl.Series(texts))


def peer(frame):
    def names(cell):
        return cell.split(";")

    pipeline = make_pipeline(
        make_column_transformer(
            (TfidfVectorizer(ngram_range=(1, 3), min_df=2, sublinear_tf=True), "text"),
            (CountVectorizer(analyzer=names), "creator"),
            (CountVectorizer(analyzer=names), "subjects"),
        ),
        LogisticRegression(C=0.3, max_iter=1000),
    )
    train, test = (frame.filter(split=part) for part in ("train", "test"))
    return pipeline.fit(train, train["label"]).score(test, test["label"]), pipeline.predict_proba


def ours(frame):
    """All that `fakehin fit` does: it also calibrates and saves. Predicting includes loading."""
    with console.silenced():
        fitted = fakehin.fit(frame, out=tempfile.mkdtemp(dir=SCRATCH.name), **SETTINGS)
    return fitted.metrics["accuracy"], lambda new: fitted.predictor.predict(new)


def timed(function, *arguments):
    started = time.perf_counter()
    return function(*arguments), time.perf_counter() - started


def race(name, frame, rounds):
    new, seconds = frame.drop("label", "split"), {ours: [], peer: []}
    for _ in range(rounds):  # in turns, so that a busy moment slows both
        for side, times in seconds.items():
            (accuracy, predict), fitting = timed(side, frame)
            times.append((fitting, scoring := timed(predict, new)[1]))
            print(f"{name}   {side.__name__}: fit {fitting:.2f} s, predict {scoring:.2f} s, {accuracy=:.3f}")
    fit, predict = map(statistics.median, (np.array(seconds[peer]) / seconds[ours]).T)
    print(f"{name}   {len(frame):,} rows: fit and score {fit:.2f}x, predict {predict:.2f}x")


def main():
    inputs = {
        "claims": lambda: real,
        "many": lambda: recombined(real, 200_000, runs=3, run_words=6),
        "long": lambda: recombined(real, 4000, runs=225, run_words=4),
        "longest": lambda: recombined(real, 20_000, runs=250, run_words=4),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("inputs", nargs="*", default=["claims", "many", "long"])
    parser.add_argument("--rounds", type=int, default=3)
    asked, real = parser.parse_args(), claims()
    for side in (ours, peer):  # which does the imports
        side(real.sample(500, seed=0))
    for name in asked.inputs:
        if name == "longest":
            seconds = timed(ours, inputs[name]())[1]
            print(
                f"{name}   fit {seconds:.0f} s, {megabytes(resource.getrusage(resource.RUSAGE_SELF)):,.0f} MB"
            )
        else:
            race(name, inputs[name](), asked.rounds)


if __name__ == "__main__":
    main()

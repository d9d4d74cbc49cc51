"""Time and peak memory of `fit` and `predict` on synthetic graphs with more and more links.

    python benchmarks/links.py [--model NAME]... [LINKS]...

Four in five links are shares, with a weight, a kind and a time, and the rest are users who follow users.
There are 100 links for each article and 20 for each user, and a few users have very many. Articles have a
number, and users have a number and a vector. Models that take gradient steps train for five epochs.
Each command is a process of its own, so its time includes the imports.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from timing import FAKEHIN, run

SIZES = (100_000, 1_000_000, 10_000_000)
DESCRIPTION = """
path: articles.parquet
number_columns: likes
nodes:
  user:
    link_table: {path: shares.parquet, weight_column: weight, kind_column: kind, time_column: time}
    profile_table: {path: users.parquet, number_columns: followers, vectors: tastes.npy}
node_links:
  follows: {path: follows.parquet, source_type: user}
"""


def write(folder, links):
    import numpy as np
    import polars as pl

    rng = np.random.default_rng(0)
    articles, users, shares, follows = links // 100, links // 20, links * 4 // 5, links // 5
    names = pl.select(pl.format("user{}", pl.int_range(users))).to_series()

    def popular(count):
        return (users * rng.random(count) ** 3).astype(int)

    fake, sharers, shared = (
        rng.integers(2, size=articles),
        popular(shares),
        rng.integers(articles, size=shares),
    )
    leaning = np.where(rng.random(shares) < 0.1, sharers // 2 * 2 + fake[shared], sharers)  # a weak signal
    tables = {
        "articles": {
            "id": np.arange(articles),
            "text": [
                " ".join(f"word{n}" for n in words) for words in rng.integers(5000, size=(articles, 12))
            ],
            "label": pl.Series(["real", "fake"])[fake],
            "likes": rng.pareto(1, articles).round(),
        },
        "shares": {
            "id": shared,
            "user": names[leaning],
            "weight": rng.pareto(1, shares).round(2),
            "kind": pl.Series(["share", "reply", "quote", "deny"])[rng.integers(4, size=shares)],
            "time": rng.exponential(10_000, shares).astype(int),
        },
        "users": {"user": names, "followers": rng.pareto(1, users).astype(int)},
        "follows": {"source": names[rng.integers(users, size=follows)], "target": names[popular(follows)]},
    }
    for name, columns in tables.items():
        pl.DataFrame(columns).write_parquet(folder / f"{name}.parquet")
    np.save(folder / "tastes.npy", rng.normal(size=(users, 16)).astype(np.float32))
    (folder / "graph.yaml").write_text(DESCRIPTION)


def main(sizes, models):
    print(f"{'links':>12}  {'model':<12}{'fit':>21}{'predict, every row':>21}")
    for links in sizes:
        with tempfile.TemporaryDirectory() as folder:
            run(sys.executable, __file__, "--write", folder, links)
            data = Path(folder, "graph.yaml")
            for model in models:
                out, epochs = Path(folder, model), "--set=train.max_epochs=5"
                costs = (
                    run(*FAKEHIN, "fit", "--data", data, "--model", model, epochs, "--out", out),
                    run(*FAKEHIN, "predict", "--ckpt", out, data, "--out", out / "scores.csv"),
                )
                shown = "".join(f"{seconds:9.1f} s {memory:6,.0f} MB" for seconds, memory in costs)
                print(f"{links:12,}  {model:<12}{shown}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=SIZES, metavar="LINKS")
    parser.add_argument("--model", action="append", help="By default, hgat-plus and hgat.")
    parser.add_argument("--write", type=Path, metavar="FOLDER", help="Only write the data of the first size.")
    asked = parser.parse_args()
    if asked.write:
        write(asked.write, asked.sizes[0])
    else:
        main(asked.sizes, asked.model or ["hgat-plus", "hgat"])

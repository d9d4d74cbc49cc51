"""Matching and grouping at growing sizes, beside `bm25s` with English stems and stop words.

    pip install bm25s PyStemmer
    FAKEHIN_DATA=... python benchmarks/matching_scale.py [--cpu] [snopes | CLAIMS]...

`snopes` is CheckThat!'s archive and its training tweets. A number is so many synthetic claims, and the tips
are a thousand of them with every fourth word left out. Each stage runs in a process of its own. `--cpu`
counts CPU seconds, for a busy machine, in every stage but `fit`.
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from timing import FAKEHIN, megabytes, run

SIZES = ("snopes", "10000", "100000", "1000000")
TIPS, TOP, ROUNDS = 1000, 5, 3
clock = time.process_time if "--cpu" in sys.argv else time.perf_counter


def timed(work):
    started = clock()
    result = work()
    return clock() - started, result


def report(stage, seconds, more=""):
    memory = megabytes(resource.getrusage(resource.RUSAGE_SELF))
    print(f"  {stage:<14}{seconds:8.2f} s {memory:7,.0f} MB   {more}", flush=True)


def ours(texts):
    from fakehin.text.matching import ClaimIndex

    index = ClaimIndex(texts)
    return lambda tips: index.search(tips, TOP).rows


def peer(texts):
    import bm25s
    import Stemmer

    def tokens(texts):
        return bm25s.tokenize(texts.to_list(), stopwords="en", stemmer=stemmer, show_progress=False)

    stemmer, index = Stemmer.Stemmer("english"), bm25s.BM25()
    index.index(tokens(texts), show_progress=False)
    return lambda tips: index.retrieve(tokens(tips), k=TOP, show_progress=False).documents


def searching(name, texts, folder):
    tips = pl.read_csv(folder / "tips.csv")
    seconds, search = timed(lambda: {"fakehin": ours, "bm25s": peer}[name](texts))
    rounds = [timed(lambda: search(tips["text"])) for _ in range(ROUNDS if len(texts) < 10**6 else 1)]
    quickest, rows = min(rounds, key=lambda timing: timing[0])
    found = (rows == tips["row"].to_numpy()[:, None]).any(axis=1).mean()
    report(
        f"{name} index",
        seconds,
        f"{len(tips) / quickest:,.0f} queries a second, {found:.1%} in the top {TOP}",
    )


def grouping(name, texts):
    from fakehin.text.copies import near_copies
    from fakehin.text.stories import stories

    seconds, groups = timed(lambda: {"near copies": near_copies, "stories": stories}[name](texts))
    report(name, seconds, f"the largest group has {np.bincount(groups).max():,}")


def write_claims(size, folder):
    if size == "snopes":
        import claim_sets

        claims, tweets = claim_sets.checkthat("train"), claim_sets.tweets("train")
        claims.archive.to_frame("text").write_csv(folder / "claims.csv")
        tweets.select("text", row=pl.col("rows").list.first()).write_csv(folder / "tips.csv")
        return
    run(*FAKEHIN, "data", "synth", "--articles", size, "--out", folder / "claims.csv")
    tips = pl.read_csv(folder / "claims.csv").with_row_index("row").sample(TIPS, seed=0)
    words = pl.col("text").str.split(" ").list.eval(pl.element().filter(pl.int_range(pl.len()) % 4 != 1))
    tips.select(words.list.join(" "), "row").write_csv(folder / "tips.csv")


def stage(name, size, folder):
    if name == "claims":
        return write_claims(size, folder)
    import scipy.cluster.hierarchy
    import scipy.sparse.csgraph  # noqa: F401  # not to be timed

    texts = pl.read_csv(folder / "claims.csv", columns=["text"])["text"]
    return searching(name, texts, folder) if name in ("fakehin", "bm25s") else grouping(name, texts)


def main(sizes, flags):
    for size in sizes or SIZES:
        print(size if size == "snopes" else f"{int(size):,} synthetic claims", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            for name in ("claims", "fakehin", "bm25s", "near copies", "stories"):
                subprocess.run([sys.executable, __file__, "--stage", name, size, folder, *flags], check=True)
            if size != "snopes":
                nodes = ("--node", "creator=creator", "--node", "subject=subjects")
                fit = ("fit", "--data", Path(folder, "claims.csv"), *nodes, "--model", "hgat")
                seconds, memory = run(*FAKEHIN, *fit, "--out", Path(folder, "run"))
                print(f"  {'`fit`, hgat':<14}{seconds:8.2f} s {memory:7,.0f} MB", flush=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--stage"]:
        stage(*sys.argv[2:4], Path(sys.argv[4]))
    else:
        main([size for size in sys.argv[1:] if size != "--cpu"], {"--cpu"} & {*sys.argv})

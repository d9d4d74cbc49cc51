"""Time prediction: one claim, a small file from the shell, and a large one, plain and ranked.

python benchmarks/predict.py [MODEL [ARTICLES]]

The model is trained on LIAR if $FAKEHIN_DATA is set, and on the demo otherwise. The files are synthetic.
"""

import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

from timing import FAKEHIN, run

ROUNDS, CLAIMS = 3, 500


def one_claim(checkpoint, data):
    """Milliseconds for each of many different claims."""
    import fakehin
    from fakehin.config import Choice
    from fakehin.data.loading import load_data

    predictor, records = fakehin.load(checkpoint), load_data(Choice(name=data)).records
    for record in records.take(predictor.checkpoint.provenance.split.test[:CLAIMS]):
        nodes = {kind: [node.name for node in linked] for kind, linked in record.nodes.items()}
        started = time.perf_counter()
        predictor.predict_one(record.text, nodes)
        yield 1e3 * (time.perf_counter() - started)


def main(folder, model="hgat", articles="1000000"):
    data = "politifact" if os.environ.get("FAKEHIN_DATA") else "demo"
    small, large, checkpoint = folder / "small.csv", folder / "large.csv", folder / "run" / "best.ckpt"
    run(*FAKEHIN, "fit", "--data", data, "--model", model, "--out", checkpoint.parent)
    for path, rows in ((small, 1000), (large, articles)):
        run(*FAKEHIN, "data", "synth", "--articles", rows, "--out", path)
    predict = [*FAKEHIN, "predict", "--ckpt", checkpoint]

    commands = {
        "import torch, sklearn": [sys.executable, "-c", "import torch, sklearn"],
        "predict, 1,000 rows": [*predict, small],
        "predict --rank, 1,000 rows": [*predict, small, "--rank"],
    }
    rounds = [[run(*command)[0] for command in commands.values()] for _ in range(ROUNDS)]
    for name, seconds in zip(commands, zip(*rounds, strict=True), strict=True):
        print(f"{name}: {statistics.median(seconds):.2f} s")
    for options in ([], ["--top", "100"], ["--rank"]):
        seconds, memory = run(*predict, large, *options)
        name, rate = " ".join(["predict", *options]), int(articles) / seconds
        print(f"{name}, {int(articles):,} rows: {seconds:.1f} s, {rate:,.0f} a second, {memory:,.0f} MB")
    cuts = statistics.quantiles(one_claim(checkpoint, data), n=20)
    print(f"predict_one on {data}: median {cuts[9]:.2f} ms, 95th percentile {cuts[18]:.2f} ms")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), *sys.argv[1:])

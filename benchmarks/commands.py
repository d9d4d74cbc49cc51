"""Time each command from the shell, start-up included, beside the imports that it cannot avoid.

python benchmarks/commands.py [DATA]
"""

import statistics
import sys
import tempfile
from pathlib import Path

from timing import FAKEHIN, run

ROUNDS = 3
NEW = Path(__file__).parents[1] / "examples" / "new_claims.csv"
ONE_RUN = ["--model", "hgat-plus", "--fold", "0"]


def commands(data, folder):
    python, checkpoint = [sys.executable, "-c"], ["--ckpt", folder / "plus" / "best.ckpt"]
    fit = [*FAKEHIN, "fit", "--data", data]
    return {
        "import lightning, sklearn": [*python, "import lightning, sklearn"],
        "--help": [*FAKEHIN, "--help"],
        "plugins list": [*FAKEHIN, "plugins", "list"],
        "data list": [*FAKEHIN, "data", "list"],
        "data inspect": [*FAKEHIN, "data", "inspect", "--data", data],
        "fit --model hgat": [*fit, "--model", "hgat", "--out", folder / "hgat"],
        "fit": [*fit, "--out", folder / "plus"],
        "test": [*FAKEHIN, "test", *checkpoint],
        "explain, one claim": [*FAKEHIN, "explain", *checkpoint, "--text", "Taxes doubled in a year."],
        "predict, five claims": [*FAKEHIN, "predict", *checkpoint, NEW],
        "predict --rank, five claims": [*FAKEHIN, "predict", *checkpoint, NEW, "--rank"],
        "match, five claims": [*FAKEHIN, "match", *checkpoint, NEW],
        "benchmark, one fold": [
            *FAKEHIN,
            "benchmark",
            "--data",
            data,
            *ONE_RUN,
            "--out",
            folder / "compared",
        ],
        "report": [*FAKEHIN, "report", *checkpoint, "--out", folder / "report.html"],
    }


def main(data="politifact"):
    rounds = []
    for _ in range(ROUNDS):
        with tempfile.TemporaryDirectory() as folder:
            rounds.append({name: run(*command) for name, command in commands(data, Path(folder)).items()})
    for name in rounds[0]:
        seconds, memory = map(statistics.median, zip(*(found[name] for found in rounds), strict=True))
        print(f"{name:<28}{seconds:6.2f} s {memory:6,.0f} MB")


if __name__ == "__main__":
    main(*sys.argv[1:])

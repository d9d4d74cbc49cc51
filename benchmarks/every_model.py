"""Time each model and featurizer through the Python API, on synthetic data of two sizes.

    python benchmarks/every_model.py [NAME]...

Models that take steps get three epochs, so that the two sizes do the same work for each article.
Transformers are timed in embedding.py.
"""

import sys
import tempfile
import time
from pathlib import Path

import fakehin
from fakehin import console, registry
from fakehin.data.synthetic import write_table

SIZES = (2_000, 50_000)
TRANSFORMERS = {"albert", "multilingual", "transformer"}
NODES = {"creator": "creator", "subject": "subjects"}


def cases():
    for name in set(registry.names("model")) - TRANSFORMERS:
        yield name, {"model": name}
    for name in set(registry.names("featurizer")) - TRANSFORMERS - {"tfidf"}:
        yield f"hgat + {name}", {"model": "hgat", "featurizer": name}


def timed(function, *arguments, **named):
    started = time.perf_counter()
    with console.silenced():
        return function(*arguments, **named), time.perf_counter() - started


def measure(settings, path, out):
    """Seconds to fit, to test, and to load and predict every row."""
    data = {"name": path, "nodes": NODES}
    run, fit = timed(fakehin.fit, data, config=settings, out=out, train={"max_epochs": 3})
    return fit, timed(fakehin.test, run.checkpoint)[1], timed(lambda: run.predictor.predict(path))[1]


def main(folder, *names):
    paths = [folder / f"{size}.csv" for size in SIZES]
    for path, size in zip(paths, SIZES, strict=True):
        write_table(path, size, seed=7)
    measure({"model": "svm"}, paths[0], folder / "imports")
    print(f"{'':<18}" + "".join(f"{f'{size:,}: fit, test, predict':>28}" for size in SIZES))
    for name, settings in sorted(cases()):
        if not names or name in names:
            seconds = [
                value for path in paths for value in measure(settings, path, folder / name / path.stem)
            ]
            print(f"{name:<18}" + "".join(f"{value:9.2f}" for value in seconds), flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), *sys.argv[1:])

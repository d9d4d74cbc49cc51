"""Time each model and featurizer through the Python API, on synthetic data of two sizes.

    python benchmarks/every_model.py [--transformers] [NAME]...

Models that take steps get three epochs, so that the two sizes do the same work for each article.
Transformers are timed apart, on smaller sizes, and `albert` gets one epoch.
"""

import os
import sys
import tempfile
import time
from pathlib import Path

import fakehin
from fakehin import console
from fakehin.data.datasets.synthetic import write_table
from fakehin.plugins import registry

SIZES, TRANSFORMER_SIZES = (2_000, 50_000), (200, 2_000)
TRANSFORMERS = {"albert", "multilingual", "transformer"}
NODES = {"creator": "creator", "subject": "subjects"}


def cases(transformers):
    """Each model, and HGAT with each other featurizer: those that use a transformer, or those that do not."""
    for name in registry.names("model"):
        if (name in TRANSFORMERS) == transformers:
            yield name, {"model": name, "train": {"max_epochs": 1 if transformers else 3}}
    for name in set(registry.names("featurizer")) - {"tfidf"}:
        if (name in TRANSFORMERS) == transformers:
            yield f"hgat + {name}", {"model": "hgat", "featurizer": name, "train": {"max_epochs": 3}}


def timed(function, *arguments, **named):
    started = time.perf_counter()
    with console.silenced():
        return function(*arguments, **named), time.perf_counter() - started


def measure(settings, path, out):
    """Seconds to fit, to test, and to load and predict every row."""
    data = {"name": path, "nodes": NODES}
    run, fit = timed(fakehin.fit, data, config=settings, out=out)
    return fit, timed(fakehin.test, run.checkpoint)[1], timed(lambda: run.predictor.predict(path))[1]


def main(folder, *names):
    transformers, names = "--transformers" in names, set(names) - {"--transformers"}
    os.environ["FAKEHIN_CACHE"] = str(folder / "cache")  # so that each text must be embedded
    sizes = TRANSFORMER_SIZES if transformers else SIZES
    paths = [folder / f"{size}.csv" for size in sizes]
    for path, size in zip(paths, sizes, strict=True):
        write_table(path, size, seed=size if transformers else 7)
    measure({"model": "svm"}, paths[0], folder / "imports")
    print(f"{'':<20}" + "".join(f"{f'{size:,}: fit, test, predict':>27}" for size in sizes))
    for name, settings in sorted(cases(transformers)):
        if not names or name in names:
            seconds = [
                value for path in paths for value in measure(settings, path, folder / name / path.stem)
            ]
            print(f"{name:<20}" + "".join(f"{value:9.2f}" for value in seconds), flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), *sys.argv[1:])

"""Time an epoch of HGAT, through the real training path, beside the same model on PyG in a bare loop.

python benchmarks/epoch.py [--synthetic ARTICLES]... [--accelerator cpu|gpu|auto] [--logger]

Without --synthetic it runs on LIAR.
"""

import argparse
import gc
import statistics
import tempfile
import time
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from unittest.mock import patch

from lightning.pytorch.loggers import CSVLogger
from peers import PygGraph, PygHGAT, bare_epochs

from fakehin import NewsClassifier
from fakehin.config import Config
from fakehin.data.loading import load_data
from fakehin.inference.trained_model import choose_device
from fakehin.training.datamodule import NewsDataModule
from fakehin.training.experiment import Experiment
from fakehin.training.fit import Run
from fakehin.training.folder import RunFolder

ROUNDS, EPOCHS, WARM_UP = 9, 60, 5


@contextmanager
def ticking():
    """Notes when each epoch ends. A callback would be a listener, for whom every metric is logged."""
    ticks, ends = [], NewsClassifier.on_train_epoch_end
    with patch.object(
        NewsClassifier, "on_train_epoch_end", lambda self: ends(self) or ticks.append(time.perf_counter())
    ):
        yield ticks


def mean_gap(ticks, warm_up=WARM_UP):
    return (ticks[-1] - ticks[warm_up]) / (len(ticks) - 1 - warm_up)


def our_epoch(data, warm_up=WARM_UP, logger=False):
    """Seconds from one epoch's start to the next, with saving on, as in `fakehin fit`."""
    with tempfile.TemporaryDirectory() as folder, ticking() as ticks:
        arguments = {"logger": CSVLogger(folder)} if logger else {}
        outcome = Run(data.experiment, RunFolder(Path(folder)), arguments, data).train()
    return mean_gap(ticks, warm_up), outcome.members[0].history[-1]["val_loss"]


def featurized(experiment):
    data = NewsDataModule.of(experiment)
    data.featurize(experiment.config.model_dump(mode="json"))
    return data


def peer_epoch(epochs, count=EPOCHS, warm_up=WARM_UP):
    ticks, losses = zip(*((time.perf_counter(), loss) for loss in islice(epochs, count)), strict=True)
    return mean_gap(ticks, warm_up), losses[-1]


def race(
    model, data, peer, prepare, epochs=EPOCHS, warm_up=WARM_UP, rounds=ROUNDS, accelerator="cpu", logger=False
):
    """`peer(graph, classes)` is the PyG model, and `prepare(training part, part)` makes its graphs."""
    train = {"max_epochs": epochs, "patience": epochs, "accelerator": accelerator}
    config = Config.layered({"data": data, "model": model, "train": train})
    data = featurized(Experiment.plan(config, load_data(config.data)))
    graphs = [[prepare(data.graph("train"), data.graph(part))] for part in ("train", "val")]
    ratios = []
    for _ in range(rounds):  # in turns, so that a busy moment slows both
        ours, our_loss = our_epoch(data, warm_up, logger)
        loop = bare_epochs(
            peer(graphs[0][0], len(data.experiment.task.classes)).to(choose_device(accelerator)), *graphs
        )
        theirs, their_loss = peer_epoch(loop, epochs, warm_up)
        ratios.append(theirs / ours)
        print(
            f"{model}   fakehin {ours * 1e3:6.2f} ms   PyG {theirs * 1e3:6.2f} ms   {ratios[-1]:.2f}x   "
            f"(validation loss {our_loss:.3f} and {their_loss:.3f})"
        )
    print(f"{model}   median: {statistics.median(ratios):.2f}x")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--synthetic", type=int, action="append", default=[], metavar="ARTICLES")
    parser.add_argument("--accelerator", default="cpu")
    parser.add_argument("--logger", action="store_true", help="log every metric to a CSV file too")
    asked = parser.parse_args()
    gc.set_threshold(200_000, 20, 100)  # as the command line does, and here for both sides
    device = choose_device(asked.accelerator)

    def prepare(_, part):
        return PygGraph(part.graph.batch(), part.targets.classes).to(device)

    for data in [{"name": "demo", "articles": size} for size in asked.synthetic] or ["politifact"]:
        print(f"{data} on {device}")
        race("hgat", data, PygHGAT, prepare, accelerator=asked.accelerator, logger=asked.logger)


if __name__ == "__main__":
    main()

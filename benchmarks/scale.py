"""Time and peak memory on synthetic graphs of growing size, stage by stage, beside the PyG peer.

    python benchmarks/scale.py [ARTICLES]...

Each size runs in a process of its own. Memory is that process's peak by the end of the stage.
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from timing import FAKEHIN, megabytes, run

SIZES = (10_000, 100_000, 1_000_000)
NODES = {"creator": "creator", "subject": "subjects"}


def report(stage, seconds, memory=None):
    memory = memory or megabytes(resource.getrusage(resource.RUSAGE_SELF))
    print(f"  {stage:<22}{seconds:9.3f} s {memory:7,.0f} MB", flush=True)


def timed(stage, work):
    started = time.perf_counter()
    result = work()
    report(stage, time.perf_counter() - started)
    return result


def measure(path):
    import torch
    from epoch import featurized, our_epoch, peer_epoch
    from peers import PygGraph, PygHGAT, bare_epochs

    from fakehin import console
    from fakehin.config import Config
    from fakehin.data.loading import load_data
    from fakehin.inference.trained_model import TrainedModel
    from fakehin.training.experiment import Experiment

    settings = {"data": {"name": path, "nodes": NODES}, "model": "hgat", "train.accelerator": "cpu"}
    with console.silenced():
        data = timed("reading", lambda: load_data(Config.layered(settings).data))
    epochs = max(5, 600_000 // len(data.records))
    config = Config.layered(settings, {"train": {"max_epochs": epochs, "patience": epochs}})
    experiment = timed("splitting", lambda: Experiment.plan(config, data))
    module = timed("graph and features", lambda: featurized(experiment))

    ours, _ = our_epoch(module, warm_up=1)
    report("an epoch", ours)
    member = TrainedModel.untrained(experiment.config, experiment.task, module.pipeline)
    timed("scoring training rows", lambda: member.logits(module.graph("train").graph))

    # The peer gets the same batches, ready made.
    train, val = (
        [PygGraph(shard.batch, shard.targets.classes) for shard in loader]
        for loader in (module.train_dataloader(), module.val_dataloader())
    )
    peer = PygHGAT(train[0], len(experiment.task.classes))
    theirs, _ = peer_epoch(bare_epochs(peer, train, val), epochs - 1, warm_up=0)
    report("PyG: an epoch", theirs)
    batches = module.graph("train").graph.batches()
    with torch.no_grad():
        timed("PyG: scoring", lambda: [peer(PygGraph(batch, None)) for batch in batches])
    print(f"  an epoch is {theirs / ours:.2f}x PyG's speed")


def command(stage, *arguments):
    report(stage, *run(*FAKEHIN, *arguments))


def main(*sizes):
    for size in map(int, sizes or SIZES):
        with tempfile.TemporaryDirectory() as folder:
            path, out = Path(folder, "synthetic.csv"), Path(folder, "run")
            print(f"{size:,} articles", flush=True)
            command("`data synth`", "data", "synth", "--articles", size, "--out", path)
            subprocess.run([sys.executable, __file__, "--measure", path], check=True)
            nodes = [f"--node={node_type}={column}" for node_type, column in NODES.items()]
            command("`fit`, CSV to scores", "fit", "--data", path, *nodes, "--model", "hgat", "--out", out)
            command(
                "`predict`, every row", "predict", "--ckpt", out / "best.ckpt", path, "--out", out / "p.csv"
            )


if __name__ == "__main__":
    measure(sys.argv[2]) if sys.argv[1:2] == ["--measure"] else main(*sys.argv[1:])

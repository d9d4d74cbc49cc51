"""Fine-tune ALBERT on FakeDeS with fakehin, and with a short loop on plain `transformers`.

    python benchmarks/fine_tuning.py [--rows N] [--set KEY=VALUE]...

Both follow the paper's best row, with the same batches, dropout masks and first weights. Each epoch shows
their losses, development accuracies and seconds. The test file is not scored. A CPU can time the paper's 512
tokens in minutes with `--rows`, which draws so many training articles, and half as many development ones.
"""

import argparse
import statistics
import time
import unicodedata
from copy import deepcopy
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
import transformers
from lightning.pytorch import Callback

from fakehin.config import Config
from fakehin.config.layers import parse_assignments, read_yaml
from fakehin.data.loading import load_data
from fakehin.inference.trained_model import choose_device
from fakehin.training import isolation, randomness
from fakehin.training.experiment import Experiment
from fakehin.training.fit import Run

BEST_ROW = Path(__file__).parents[1] / "configs" / "yeti" / "classifier-stop-words-no.yaml"


def cleaned(text):
    """Lower case, with no punctuation or digits, written apart from fakehin's own cleaning."""
    kinds = ((letter, unicodedata.category(letter)[0]) for letter in text.lower())
    kept = (" " if kind == "P" or letter in "$+<=>^`|~" else letter for letter, kind in kinds if kind != "N")
    return " ".join("".join(kept).split())


def reference(experiment, head):
    """Yields each epoch's training loss, development accuracy and seconds."""
    config, split, articles = experiment.config, experiment.split, experiment.data.records.articles
    settings, options, device = config.train, config.featurizer[0], choose_device(config.train.accelerator)
    tokenizer = transformers.AutoTokenizer.from_pretrained(options.encoder)
    encoder = transformers.AutoModel.from_pretrained(options.encoder, use_kernels=False).to(device)
    head = torch.nn.Sequential(torch.nn.Dropout(config.model.dropout), head).to(device)
    model = torch.nn.ModuleList([encoder, head])
    tokens = tokenizer(list(map(cleaned, articles["text"])), truncation=True, max_length=options.max_length)
    labels = torch.tensor(experiment.targets(np.arange(len(articles))), device=device)
    optimizer = torch.optim.Adam(model.parameters(), settings.lr, fused=True)
    warmup = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min(1, (step + 1) / settings.warmup_steps)
    )

    def logits(rows):
        batch = tokenizer.pad({"input_ids": [tokens["input_ids"][row] for row in rows]}, return_tensors="pt")
        with torch.autocast(device.type, torch.bfloat16, enabled=settings.precision == "bf16-mixed"):
            states = encoder(**batch.to(device), output_hidden_states=True).hidden_states
            return head(torch.cat([layer[:, 0].float() for layer in states[-3:]], dim=1)).float()

    def batches(rows):
        return [
            np.sort(rows[start : start + settings.batch_size])
            for start in range(0, len(rows), settings.batch_size)
        ]

    for epoch in range(settings.max_epochs):
        started, total = time.perf_counter(), 0.0

        def shuffled(count, epoch=epoch):
            return np.random.default_rng([config.seed, epoch, count]).permutation(count)

        model.train()
        parts = batches(split.train[shuffled(len(split.train))])
        for step, rows in enumerate(parts[index] for index in shuffled(len(parts))):
            randomness.seed(device, config.seed, epoch, step, 0)
            loss = torch.nn.functional.cross_entropy(logits(rows), labels[rows])
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            warmup.step()
            total += loss.item() * len(rows)
        model.eval()
        with torch.no_grad():
            right = sum((logits(rows).argmax(1) == labels[rows]).sum().item() for rows in batches(split.val))
        yield total / len(split.train), right / len(split.val), time.perf_counter() - started


class TakeTurns(Callback):
    """Runs an epoch of the reference after each of fakehin's, so that a busy moment slows both."""

    def __init__(self, experiment):
        self.experiment, self.ratios = experiment, []

    def on_train_start(self, trainer, module):
        self.reference = reference(self.experiment, deepcopy(module.model.classify))

    def on_train_epoch_start(self, trainer, module):
        if trainer.current_epoch:
            self.take_turn(module)
        self.started = time.perf_counter()

    def on_train_end(self, trainer, module):
        self.take_turn(module)

    def take_turn(self, module):
        latest = module.trained.history[-1]
        ours = latest["train_loss"], latest["val_accuracy"], time.perf_counter() - self.started
        with isolation.isolated():
            torch.use_deterministic_algorithms(False)  # a plain loop takes the quickest kernels
            theirs = next(self.reference)
        shown = ("loss {:.4f}, accuracy {:.3f}, {:.2f} s".format(*side) for side in (ours, theirs))
        print("epoch {:2}   fakehin: {}   reference: {}".format(latest["epoch"], *shown), flush=True)
        self.ratios.append(theirs[2] / ours[2])


def sampled(experiment, rows):
    split, chance = experiment.split, np.random.default_rng(0)
    train, val = chance.choice(split.train, rows, False), chance.choice(split.val, rows // 2, False)
    return replace(experiment, split=replace(split, train=np.sort(train), val=np.sort(val)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--rows", type=int, metavar="N")
    asked = parser.parse_args()
    config = Config.layered(read_yaml(BEST_ROW), {"train.patience": 1000}, parse_assignments(asked.set))
    experiment = Experiment.plan(config, load_data(config.data))
    if asked.rows:
        experiment = sampled(experiment, asked.rows)
    turns = TakeTurns(experiment)
    Run(experiment, None, {"callbacks": [turns]}).train_one(experiment.jobs()[0])
    print(f"fakehin has {statistics.median(turns.ratios):.2f}x the reference loop's speed")


if __name__ == "__main__":
    main()

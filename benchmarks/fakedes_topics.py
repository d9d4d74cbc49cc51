"""Choose the FakeDeS preset's encoder settings and threshold, on topics that the model has not seen.

    python benchmarks/fakedes_topics.py

Each of the nine topics of the training and development files is held out in turn. The test file is not used.
"""

from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
from sklearn.metrics import f1_score, log_loss, roc_auc_score

from fakehin import console
from fakehin.config import Config
from fakehin.config.layers import read_yaml
from fakehin.data.loading import load_data
from fakehin.data.splits import Split, inner_splits
from fakehin.evaluation.threshold import choose_threshold
from fakehin.training.experiment import NO_ROWS, Experiment
from fakehin.training.fit import Run

PRESET = read_yaml(Path(__file__).parents[1] / "configs" / "hgat-plus-fakedes.yaml")


def held_out_probabilities(experiment, rows):
    records, found = experiment.data.records, np.zeros((len(experiment.data.records), 2))
    topics = records.columns["topic"].to_numpy()[rows]
    for topic in np.unique(topics):
        held_out, rest = rows[topics == topic], rows[topics != topic]
        inner = inner_splits(records, Split(rest, NO_ROWS, held_out), 5, 0)[0]
        found[held_out] = Run(replace(experiment, split=inner)).train().test
    return found[rows]


def main():
    data = load_data(Config.layered(PRESET).data)
    *counts, encoder = PRESET["featurizer"]
    for long_texts, layers in product(["head", "head_tail"], [7, 12]):
        featurizers = [*counts, encoder | {"long_texts": long_texts, "layers": layers}]
        config = Config.layered(
            PRESET, {"featurizer": featurizers, "ensemble.folds": None, "threshold": None}
        )
        with console.silenced():
            experiment = Experiment.plan(config, data)
            rows = np.union1d(experiment.split.train, experiment.split.val)
            probabilities, targets = held_out_probabilities(experiment, rows), experiment.targets(rows)
        threshold, fake, p_fake = (
            choose_threshold(experiment.task, "f1", targets, probabilities),
            targets == 0,
            probabilities[:, 0],
        )
        print(
            f"{long_texts:9} {layers:2} layers: log loss {log_loss(fake, p_fake):.3f}, "
            f"ROC AUC {roc_auc_score(fake, p_fake):.3f}, F1 {f1_score(fake, p_fake >= 0.5):.3f} at 0.5 "
            f"and {f1_score(fake, p_fake >= threshold):.3f} at {threshold:.3f}",
            flush=True,
        )


if __name__ == "__main__":
    main()

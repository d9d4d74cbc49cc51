"""`Model.freeze` passes over the whole training graph at once, which need not fit on a GPU."""

from copy import deepcopy

import torch

from fakehin.featurizers.encoder.network import Encoder
from fakehin.graph.hin import LabelledGraph
from fakehin.models.base import Model


@torch.no_grad()
def freeze(model: Model, train: LabelledGraph, device: torch.device) -> None:
    """A graph of several batches is frozen by a copy of the model on the CPU, where that graph already is."""
    if device.type == "cpu" or train.graph.batch_size() >= len(train) or not _needs_a_copy(model):
        model.freeze(train)
        return
    copy = deepcopy(model, {id(model.schema): model.schema}).cpu()
    copy.freeze(train)
    model.load_state(copy.state())


def _needs_a_copy(model: Model) -> bool:
    """An encoder would take hours there, and reads its texts a few at a time anyway."""
    return type(model).freeze is not Model.freeze and not any(
        isinstance(part, Encoder) for part in model.modules()
    )

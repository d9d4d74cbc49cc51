"""The loggers that `--logger` names. Each writes in the run's folder by default."""

import os
from pathlib import Path

from lightning.pytorch import loggers

from fakehin.errors import require


def create_logger(name: str, folder: Path, member: int) -> loggers.Logger:
    """Each model that a run trains, in an ensemble or a refit, has a log of its own."""
    if name != "csv":
        require(name, name)
    place, version = (folder / "logs").absolute(), f"member_{member}"
    place.mkdir(exist_ok=True)
    if name == "mlflow":
        address = os.environ.get("MLFLOW_TRACKING_URI") or f"sqlite:///{place / 'mlflow.db'}"
        return loggers.MLFlowLogger("fakehin", f"{folder.name}/{version}", address)
    if name == "wandb":
        return loggers.WandbLogger(
            f"{folder.name}/{version}", place, project="fakehin", reinit="finish_previous"
        )
    if name == "tensorboard":
        return loggers.TensorBoardLogger(place, "", version, default_hp_metric=False)
    return loggers.CSVLogger(place, "")  # it would delete a named version's earlier log, so it takes the next

"""The LightningModule, which trains any model."""

import io
import math
import multiprocessing
import os
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import lightning
import torch
from lightning.pytorch import LightningModule
from torch import Tensor

from fakehin import console
from fakehin.config import Choice, TrainConfig
from fakehin.data.arguments import ConfigSource, read_settings
from fakehin.errors import Diverged, UserError, listing
from fakehin.evaluation.calibration import fit_temperature
from fakehin.graph.batch import Batch
from fakehin.graph.hin import LabelledGraph
from fakehin.inference import storage
from fakehin.inference.checkpoint import Checkpoint
from fakehin.inference.trained_model import TrainedModel
from fakehin.models.base import Model
from fakehin.models.ops import cross_entropy
from fakehin.models.seen_labels import OnSeenLabels, seen_labels
from fakehin.plugins import registry
from fakehin.plugins.base import State
from fakehin.training import optimizers, randomness
from fakehin.training.datamodule import NewsDataModule
from fakehin.training.freezing import freeze
from fakehin.training.loaders import Shard
from fakehin.training.resolve import MEMBER_KEYS
from fakehin.training.scores import HeldOutScores
from fakehin.training.unused import UnusedParameters

_FOR_THE_TRAINER = {"max_epochs", "patience", "monitor", "mode", "accumulate", "gradient_clip_val"}
_FOR_THE_TRAINER |= {"precision", "accelerator", "devices", "logger"}


class NewsClassifier(LightningModule):
    """A LightningModule around a model, given as a name, a mapping of name and options, or a class.

    `settings` are keys of the config, or of its `train` section, such as `lr=0.005`. `self.model` is built
    once a trainer has set up its `NewsDataModule`, or has loaded a checkpoint.
    """

    model: Model
    only_logged: str | None = None
    """The one key that is worth logging, if nothing reads the others. Each takes about 0.4 ms."""

    def __init__(self, model: Any = None, *, config: ConfigSource = None, **settings: Any) -> None:
        super().__init__()
        if misplaced := sorted(settings.keys() & _FOR_THE_TRAINER):
            raise UserError(
                f"The Trainer or one of its callbacks decides {listing(misplaced)}. Set it there."
            )
        settings = {
            f"train.{key}" if key in TrainConfig.model_fields else key: v for key, v in settings.items()
        }
        self.settings = read_settings(config, model=model, **settings)
        if "PL_GLOBAL_SEED" in os.environ:  # from `seed_everything`
            self.settings.setdefault("seed", int(os.environ["PL_GLOBAL_SEED"]) % 2**31)
        self.val_scores, self.test_scores = HeldOutScores(), HeldOutScores()
        self.val_logits: Tensor | None = None
        self._trained: TrainedModel | None = None
        self._source: NewsDataModule | Checkpoint | None = None
        self._weights: Tensor | None = None
        self._loss_sum, self._batches = 0.0, 0
        self._stepped = self._handing_back = False

    @property
    def trained(self) -> TrainedModel:
        """The model with its featurizers, its calibration and its history."""
        if self._trained is None:
            raise UserError("This NewsClassifier has not been trained. Fit it first, or give a ckpt_path.")
        return self._trained

    def forward(self, batch: Batch | Shard) -> Tensor:
        """Logits, [articles, classes]."""
        return self.trained.model(batch.batch if isinstance(batch, Shard) else batch)

    # Setting up

    def setup(self, stage: str) -> None:
        if self.trainer.precision.endswith("-true") and self.trainer.precision != "32-true":
            raise UserError("Weights and features stay in float32. For less, use bf16-mixed or 16-mixed.")
        if stage == "fit":
            data = self.trainer.datamodule  # type: ignore[attr-defined]
            if not isinstance(data, NewsDataModule):
                raise UserError("The model is built from its data, so pass `datamodule=NewsDataModule(...)`.")
            self.build(data)

    def build(self, data: NewsDataModule) -> None:
        """Make the model for featurized data, and call its `fit` hook. A trained model is kept."""
        train, val, config, task = data.graph("train"), data.graph("val"), data.config, data.experiment.task
        assert train is not None
        if self._trained is None:
            with randomness.seeded(config.seed), console.progress(f"Fitting {config.model.name}"):
                trained = TrainedModel.untrained(config, task, data.pipeline, seen_labels(task, train, val))
                trained.model.fit(train, val)
            chosen = Choice(name=config.model.name, **trained.model.options.model_dump(mode="json"))
            self._adopt(replace(trained, config=config.model_copy(update={"model": chosen})))
        elif self._source is not data or self.trained.pipeline is not data.pipeline:
            data.check_continues(self.to_checkpoint())
            self.trained.pipeline = data.pipeline
        self._source, self._train_graph = data, train
        self.model.train()
        weights = optimizers.class_weights(config.train, task, train.targets.classes)
        own = self.model.model if isinstance(self.model, OnSeenLabels) else self.model
        if weights is not None and (own.one_shot or type(own).loss is not Model.loss):
            self.trained.class_weights, weights = weights.tolist(), None  # its loss is not ours to weigh
        self._weights = weights

    def _adopt(self, trained: TrainedModel) -> None:
        self._trained, self.model, self.val_logits = trained, trained.model, None
        if self.model.one_shot:  # Lightning saves nothing before a step, and a step needs a parameter
            self.anchor = torch.nn.Parameter(torch.zeros(1))
        self.save_hyperparameters(trained.config.model_dump(mode="json", include={*MEMBER_KEYS}))

    def configure_optimizers(self) -> Any:
        if self.model.one_shot:
            return torch.optim.SGD([self.anchor], lr=0.0)
        return optimizers.configure(self.model.parameter_groups(), self.trained.config.train, self.trainer)

    # Training

    def on_train_start(self) -> None:
        self._restore_random: Callable[[], None] = randomness.remember(self.device)
        self._unused = UnusedParameters(self)

    def training_step(self, shard: Shard, batch_idx: int) -> Tensor:
        trainer = self.trainer
        randomness.seed(
            self.device, self.trained.config.seed, self.current_epoch, batch_idx, trainer.global_rank
        )
        loss = self._loss(shard)
        self._record_loss(loss, len(shard.rows), batch_idx)
        if trainer.world_size > 1:
            loss = self._unused.touch(loss)
        # DDP and accumulation average over equal parts, so each part is weighed by its share of the rows.
        accumulate = trainer.accumulate_grad_batches
        rows = trainer.train_dataloader.rows_in_step(batch_idx, accumulate)  # type: ignore[union-attr]
        weight = len(shard.rows) * trainer.world_size * accumulate / rows
        return loss if weight == 1 else loss * weight

    def _loss(self, shard: Shard) -> Tensor:
        if self.model.one_shot:
            self.model.eval()
            with torch.no_grad(), self._full_precision():
                loss = cross_entropy(self(shard), shard.targets.classes)
            return loss + 0 * self.anchor.sum()
        self._stepped = True
        if self._weights is None:
            return self.model.loss(shard.batch, shard.targets)
        return cross_entropy(self(shard), shard.targets.classes, self._weights)

    def _record_loss(self, loss: Tensor, rows: int, batch_idx: int) -> None:
        """The epoch's mean is kept here, as Lightning's would not outlast a stop in the middle."""
        trainer, total = self.trainer, loss.detach() * rows
        summed = trainer.strategy.reduce(total, reduce_op="sum").item()
        self._check_finite(summed, "training")
        self._loss_sum, self._batches = summed + (self._loss_sum if batch_idx else 0), batch_idx + 1
        if trainer.is_last_batch or trainer.global_step + 1 == trainer.max_steps:
            self._log({"train_loss": self._epoch_loss()})

    def _epoch_loss(self) -> float:
        return self._loss_sum / self.trainer.train_dataloader.rows_in_step(0, self._batches or 1)  # type: ignore[union-attr]

    def on_before_optimizer_step(self, optimizer: torch.optim.Optimizer) -> None:
        if self.trainer.world_size > 1:
            self._unused.drop_gradients(self.trainer.strategy)

    def optimizer_zero_grad(self, epoch: int, batch_idx: int, optimizer: torch.optim.Optimizer) -> None:
        # As `optimizer.zero_grad()`, less its compiler and profiler hooks, which a short epoch notices.
        for group in optimizer.param_groups:
            for parameter in group["params"]:
                parameter.grad = None

    def on_train_epoch_end(self) -> None:
        if self.model.one_shot:
            self.trainer.should_stop = True
            return
        self.trained.best_epoch = self.current_epoch + 1
        figures = {"epoch": self.current_epoch + 1, "train_loss": self._epoch_loss()}
        self.trained.history.append(figures | self.val_scores.take_latest())

    def on_train_end(self) -> None:
        self._freeze()
        self._restore_random()
        del self._restore_random
        self.calibrate()

    def load_weights(self, weights: State, epoch: int) -> None:
        """Go back to the weights of an earlier epoch."""
        self.model.load_state(weights)
        self.trained.best_epoch, self.val_logits, self._stepped = epoch, None, False

    def calibrate(self) -> None:
        """Fit the temperature on the validation rows."""
        if self.val_logits is None and (val := self._val_graph()):
            self.val_logits = self.trained.logits(val.graph)
        self._calibrate()

    # Scoring

    def on_validation_start(self) -> None:
        self._freeze()

    def validation_step(self, shard: Shard, batch_idx: int) -> None:
        self.val_scores.update(self._logits(shard), shard)

    def on_validation_epoch_end(self) -> None:
        logits, classes = self.val_scores.gather()
        if self.trainer.state.fn == "fit" and not self.trainer.sanity_checking:
            val = self._val_graph()
            self.val_logits = logits if val and len(val) == len(logits) else None
            if self.trained.class_weights:  # they apply to calibrated probabilities
                self._calibrate()
        scores = self.val_scores.score("val", logits, classes, self.trained, self._weights)
        self._check_finite(scores["val_loss"], "validation")
        self._log(scores)

    def test_step(self, shard: Shard, batch_idx: int) -> None:
        self.test_scores.update(self._logits(shard), shard)

    def on_test_epoch_end(self) -> None:
        self._log(self.test_scores.score("test", *self.test_scores.gather(), self.trained))

    def predict_step(self, shard: Shard, batch_idx: int) -> Tensor:
        """Calibrated probabilities, [articles, classes]."""
        return torch.from_numpy(self.trained.probabilities(self._logits(shard).cpu()))

    def _logits(self, shard: Shard) -> Tensor:
        with self._full_precision():
            return self(shard)[: len(shard.rows)].float()

    def _full_precision(self) -> Any:
        """Mixed precision is for what was trained in it."""
        return torch.autocast(self.device.type, enabled=False) if self.model.one_shot else nullcontext()

    def _log(self, scores: dict[str, float]) -> None:
        """Every rank has the same figures, so syncing only tells Lightning as much."""
        several = self.trainer.world_size > 1
        for name in filter(lambda name: self.only_logged in (None, name), scores):
            in_bar = name.endswith(("loss", "accuracy"))
            self.log(
                name, scores[name], in_bar, on_step=False, on_epoch=True, batch_size=1, sync_dist=several
            )

    def _check_finite(self, loss: float, part: str) -> None:
        if not (math.isfinite(loss) or self.model.one_shot or self.trainer.state.fn != "fit"):
            raise Diverged(
                f"The {part} loss became {loss} in epoch {self.current_epoch + 1}. Lower train.lr."
            )

    def _freeze(self) -> None:
        if self._stepped:
            training, self._stepped = self.model.training, False
            freeze(self.model.eval() if training else self.model, self._train_graph, self.device)
            if training:
                self.model.train()

    def _calibrate(self) -> None:
        if self.val_logits is not None and (val := self._val_graph()):
            self.trained.temperature = fit_temperature(self.val_logits, val.targets.classes)

    def _val_graph(self) -> LabelledGraph | None:
        return self._source.graph("val") if isinstance(self._source, NewsDataModule) else None

    # Checkpoints

    def to_checkpoint(self, state_dict: dict[str, Any] | None = None) -> Checkpoint:
        """All that `fakehin.load` needs, with the weights of `state_dict` if it is given."""
        self._calibrate()
        weights = self.trained.model.state()
        if state_dict:  # the file then holds each tensor once
            weights |= {name: state_dict[key] for name in weights if (key := f"model.{name}") in state_dict}
        members, source = [self.trained.state(weights)], self._source
        assert source is not None
        if isinstance(source, Checkpoint):
            return replace(source, members=members)
        return source.experiment.checkpoint(members, refitted=not len(source.split.test))

    def state_dict(self, *arguments: Any, **named: Any) -> Any:
        self._freeze()
        weights = super().state_dict(*arguments, **named)
        return weights | self.to_checkpoint(weights).to_dict() if self._handing_back else weights

    def load_state_dict(self, state_dict: Any, *arguments: Any, **named: Any) -> Any:
        if "members" in state_dict:
            self.restore(Checkpoint.from_dict(state_dict))
        return super().load_state_dict(state_dict, *arguments, **named)

    def on_fit_end(self) -> None:
        # Of a process that it has spawned, Lightning takes back nothing but the `state_dict`.
        trainer = self.trainer
        spawned = trainer.world_size > 1 and multiprocessing.parent_process() is not None
        self._handing_back = spawned and trainer.local_rank == 0

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["epoch_loss"] = self._loss_sum
        if self.trainer.is_global_zero and "members" not in checkpoint:
            checkpoint.update(self.to_checkpoint(checkpoint["state_dict"]).to_dict())

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        saved = Checkpoint.from_dict(checkpoint)
        if isinstance(self._source, NewsDataModule) and self.trainer.state.fn == "fit":
            self._source.check_continues(saved)
            self.model.load_state(saved.members[-1]["model"])
            self.trained.history = saved.members[-1]["member"]["history"]
            self.trained.best_epoch = len(self.trained.history)
            self._loss_sum = checkpoint.get("epoch_loss", 0.0)
        elif len(saved.members) > 1:
            raise UserError("A NewsClassifier is one model, and this is an ensemble. Use fakehin.load.")
        else:
            self.restore(saved)
        checkpoint["state_dict"] = self.state_dict() | checkpoint.get("state_dict", {})

    def restore(self, checkpoint: Checkpoint) -> None:
        """Become the checkpoint's last member."""
        trained = TrainedModel.from_state(checkpoint.members[-1], checkpoint.task)
        self.settings = trained.config.model_dump(mode="json", include={*MEMBER_KEYS, "task"})
        self._source = checkpoint
        self._adopt(trained)

    @classmethod
    def load_from_checkpoint(cls, checkpoint_path: Any, *arguments: Any, **named: Any) -> Self:
        """Lightning's, for a checkpoint of any release. It runs and imports nothing that the file names."""
        contents = storage.read(Path(checkpoint_path))
        settings = {k: v for k, v in contents.get("hyper_parameters", {}).items() if k != "_instantiator"}
        contents |= {"hyper_parameters": settings, "pytorch-lightning_version": lightning.__version__}
        contents.pop("hparams_name", None)
        torch.save({"state_dict": {}} | contents, safe := io.BytesIO())
        safe.seek(0)
        return super().load_from_checkpoint(safe, *arguments, **named)

    def __getstate__(self) -> dict[str, Any]:
        return registry.with_plugins(super().__getstate__())

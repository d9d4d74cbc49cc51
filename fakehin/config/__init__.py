"""One validated config, in layers: defaults, then a YAML file, then flags."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

import pydantic
import yaml
from pydantic import Field

from fakehin.config.layers import Settings, as_list, merge
from fakehin.config.options import Options
from fakehin.errors import UserError
from fakehin.metric_names import Metric

Seed = Annotated[int, Field(ge=0, lt=2**31)]
FOLDS = 10


class Choice(Options):
    """A plugin's name with its options beside it, which the plugin's own class validates."""

    model_config = pydantic.ConfigDict(extra="allow")
    name: str | None = None

    @pydantic.model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        return {"name": value} if isinstance(value, str) else value

    @property
    def options(self) -> Settings:
        return dict(self.model_extra or {})


Choices = Annotated[list[Choice], pydantic.BeforeValidator(as_list)]


class NodeChoice(Choice):
    """A node type's plugin and options, and the featurizers of its nodes."""

    featurizer: Choices | None = None


class SplitConfig(Options):
    """How rows are split for training, validation and testing. The default `kind` depends on the data."""

    kind: str | None = None
    fold: int | None = Field(None, ge=0, lt=FOLDS)
    train_ratio: float | None = Field(None, gt=0, le=0.8)
    seed: Seed = 0

    @pydantic.model_validator(mode="before")
    @classmethod
    def _from_kind(cls, value: Any) -> Any:
        return {"kind": value} if isinstance(value, str) else value

    @pydantic.field_validator("kind")
    @classmethod
    def _known_kind(cls, kind: str | None) -> str | None:
        if kind is not None and not re.fullmatch("official|folds|time|unseen:.+", kind):
            raise ValueError(
                f"{kind!r} is not a split. "
                "Choose from: official, folds, time, unseen:story, unseen:NODE_TYPE."
            )
        return kind


class TrainConfig(Options):
    """How weights are learned. A model may bring defaults of its own."""

    max_epochs: int = Field(200, ge=1)
    patience: int = Field(10, ge=1)
    monitor: str = "loss"
    mode: Literal["min", "max"] | None = None
    optimizer: Literal["adam", "adamw", "sgd"] = "adam"
    lr: float = Field(0.01, gt=0)
    weight_decay: float = Field(5e-4, ge=0)
    warmup_steps: int = Field(0, ge=0)
    schedule: Literal["constant", "linear", "cosine"] = "constant"
    gradient_clip_val: float | None = Field(None, gt=0)
    class_weights: Literal["balanced"] | dict[str, pydantic.PositiveFloat] | None = None
    batch_size: int | None = Field(None, ge=1)
    accumulate: int = Field(1, ge=1)
    precision: Literal["32-true", "bf16-mixed", "16-mixed"] = "32-true"
    accelerator: Literal["auto", "cpu", "gpu", "cuda", "mps"] = "auto"
    devices: int = Field(1, ge=1)
    logger: Literal["csv", "tensorboard", "mlflow", "wandb"] | None = None


class EnsembleConfig(Options):
    """An ensemble: each of `members` is trained once for each of `folds` of the non-test rows."""

    folds: int | None = Field(None, ge=2, le=100)
    members: list[Settings] = []
    vote: Literal["soft", "hard"] = "soft"


Readable = Literal["weights", "kinds", "times", "numbers", "vectors", "node_links"]


class Config(Options):
    """Everything that decides a run's result."""

    data: Choice = Field(default_factory=lambda: Choice(name="demo"))
    model: Choice = Field(default_factory=Choice)
    task: Literal["binary", "multiclass"] | None = None
    featurizer: Choices | None = None
    nodes: dict[str, NodeChoice | None] = {}
    reads: list[Readable] | None = None
    """Which inputs the model gets besides texts and links. The default is the model's own `reads`."""
    split: SplitConfig = Field(default_factory=SplitConfig)
    train: TrainConfig = Field(default_factory=TrainConfig)
    ensemble: EnsembleConfig = Field(default_factory=EnsembleConfig)
    threshold: Annotated[float, Field(gt=0, lt=1)] | Metric | None = None
    """The `p_fake` from which an article is predicted fake, or a metric to maximize on validation rows."""
    refit: bool = False
    keep_texts: bool = True
    """Whether the checkpoint keeps training texts, to show as past verdicts."""
    keep_columns: Annotated[list[str], pydantic.BeforeValidator(as_list)] = []
    """The columns that are kept with them, such as a URL."""
    text_version: Literal[1, 2] = 2
    """The version of the tokenizer and of name matching. Models of release 0.1.0 use version 1."""
    seed: Seed = 0

    @classmethod
    def layered(cls, *layers: Mapping[str, Any]) -> Self:
        """Validate the layers, each of which overrides those before it."""
        settings = merge(*layers)
        if "path" in settings:
            raise UserError("These settings have a `path`, so they describe a table. Pass them with --data.")
        return cls.parse(settings)

    def given(self) -> Settings:
        """The settings that the user gave, without the defaults or the data."""
        return self.model_dump(mode="json", exclude_unset=True, exclude={"data"})

    def members(self) -> list["Config"]:
        """A resolved config for each member of the ensemble, or one config if there is no ensemble."""
        shared = self.model_dump(mode="json", exclude={"ensemble"})
        return [Config.parse(shared | member) for member in self.ensemble.members or [{}]]

    def to_yaml(self) -> str:
        return yaml.safe_dump(self.model_dump(mode="json"), sort_keys=False, allow_unicode=True)

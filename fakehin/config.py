"""One validated config, in layers: defaults, then a YAML file, then flags."""

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

import pydantic
import yaml
from pydantic import Field

from fakehin.errors import UserError
from fakehin.plugin import Options

if TYPE_CHECKING:
    from fakehin.registry import Kind

Settings = dict[str, Any]
Seed = Annotated[int, Field(ge=0, lt=2**31)]
FOLDS = 10
FLAG_KEYS = {
    **{name: f"data.{name}" for name in ("text_column", "label_column", "id_column", "date_column")},
    **{name: f"data.{name}s" for name in ("node", "fake_label", "real_label", "ignore_label")},
    **{name: f"split.{name}" for name in ("fold", "train_ratio")},
    **{name: f"train.{name}" for name in ("max_epochs", "patience", "accelerator", "devices")},
}
"""The keys that have a flag with a shorter name. Python's keyword arguments take that name too."""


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


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


Choices = Annotated[list[Choice], pydantic.BeforeValidator(_as_list)]


class NodeChoice(Choice):
    """A node type's plugin and options, and the featurizers of its nodes."""

    featurizer: Choices | None = None


class SplitConfig(Options):
    """Which rows train, validate and test. Without a kind, the data decides."""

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
                f"{kind!r} is not a split. Choose from: official, folds, time, unseen:NODE_TYPE."
            )
        return kind


class TrainConfig(Options):
    """How weights are learned. A model may bring defaults of its own."""

    max_epochs: int = Field(200, ge=1)
    patience: int = Field(10, ge=1)
    monitor: Literal["loss", "accuracy"] = "loss"
    lr: float = Field(0.01, gt=0)
    weight_decay: float = Field(5e-4, ge=0)
    warmup_steps: int = Field(0, ge=0)
    batch_size: int | None = Field(None, ge=1)
    accumulate: int = Field(1, ge=1)
    precision: Literal["32-true", "bf16-mixed", "16-mixed"] = "32-true"
    accelerator: Literal["auto", "cpu", "gpu", "cuda"] = "auto"
    devices: int = Field(1, ge=1)


class EnsembleConfig(Options):
    """Several members in one checkpoint: each of `members`, on each of `folds` of the non-test rows."""

    folds: int | None = Field(None, ge=2, le=100)
    members: list[Settings] = []
    vote: Literal["soft", "hard"] = "soft"


class Config(Options):
    """Everything that decides a run's result."""

    data: Choice = Field(default_factory=lambda: Choice(name="demo"))
    model: Choice = Field(default_factory=Choice)
    task: Literal["binary", "multiclass"] | None = None
    featurizer: Choices | None = None
    nodes: dict[str, NodeChoice | None] = {}
    split: SplitConfig = Field(default_factory=SplitConfig)
    train: TrainConfig = Field(default_factory=TrainConfig)
    ensemble: EnsembleConfig = Field(default_factory=EnsembleConfig)
    refit: bool = False
    keep_texts: bool = True
    """Whether the checkpoint keeps training texts, to show as past verdicts."""
    seed: Seed = 0

    @classmethod
    def layered(cls, *layers: Mapping[str, Any]) -> Self:
        """Validate the layers, each of which overrides those before it."""
        settings = merge(*layers)
        if "path" in settings:
            raise UserError("These settings have a `path`, so they describe a table. Pass them with --data.")
        return cls.parse(settings)

    def given(self) -> Settings:
        """The settings that were asked for, without the defaults."""
        return self.model_dump(mode="json", exclude_unset=True)

    def plugins(self) -> Iterator[tuple["Kind", str]]:
        """The models, node types and featurizers that a settled config trains with."""
        for member in [Config.parse(settings) for settings in self.ensemble.members] or [self]:
            nodes = [node for node in member.nodes.values() if node]
            yield "model", str(member.model.name)
            yield from (("node_type", str(node.name)) for node in nodes)
            for featurizers in (member.featurizer, *(node.featurizer for node in nodes)):
                yield from (("featurizer", str(choice.name)) for choice in featurizers or ())

    def to_yaml(self) -> str:
        return yaml.safe_dump(self.model_dump(mode="json"), sort_keys=False, allow_unicode=True)


def merge(*layers: Mapping[str, Any]) -> Settings:
    """Lay settings over each other. A dotted key, such as `train.lr`, reaches into a section."""
    merged: Settings = {}
    for layer in layers:
        for dotted, value in layer.items():
            *sections, key = str(dotted).split(".")
            for section in reversed(sections):
                key, value = section, {key: value}
            merged[key] = _overlay(key, merged.get(key), value)
    return merged


def _overlay(key: str, below: Any, above: Any) -> Any:
    if isinstance(below, list) and len(below) == 1 and isinstance(above, Mapping):
        below = below[0]
    if below is None or not (isinstance(below, Mapping) or isinstance(above, Mapping)):
        return above
    # A bare string is short for a section with only its name, or a split's kind.
    short = "kind" if key == "split" else "name"
    below, above = ({short: layer} if isinstance(layer, str) else layer for layer in (below, above))
    if not (isinstance(below, Mapping) and isinstance(above, Mapping)):
        return above
    if key == "data" and below.get("name") == "table" and _is_table_file(above.get("name")):
        below = {name: value for name, value in below.items() if name != "path"}  # its columns still hold
    elif below.get(short) and above.get(short, below[short]) != below[short]:
        return dict(above)  # one plugin's options mean nothing to another
    return {**below, **{name: _overlay(name, below.get(name), value) for name, value in above.items()}}


def _is_table_file(name: Any) -> bool:
    return Path(str(name)).suffix.lower() not in ("", ".yaml", ".yml")


def read_yaml(path: Path) -> Settings:
    try:
        with path.open("rb") as file:
            settings = yaml.safe_load(file)
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from None
    except yaml.YAMLError as error:
        raise UserError(f"{path} is not valid YAML: {error}") from None
    if not isinstance(settings, dict | None):
        raise UserError(f"{path} must hold `key: value` lines, such as `model: hgat`.")
    return settings or {}


def parse_assignments(assignments: Iterable[str]) -> Settings:
    """Read `KEY=VALUE` pairs, whose values are YAML."""
    settings = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals or not key.strip():
            raise UserError(f"--set takes KEY=VALUE, such as train.lr=0.005, not {assignment!r}.")
        try:
            settings[key.strip()] = yaml.safe_load(value)
        except yaml.YAMLError:
            raise UserError(f"The value in --set {assignment} is not valid YAML. Put it in quotes.") from None
    return settings

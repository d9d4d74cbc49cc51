"""A run's own keys, and beside them the datasets, models, ratios and seeds that a benchmark crosses."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Annotated, Any, Self

from pydantic import Field

from fakehin.config import FOLDS, Choice, Config, SplitConfig
from fakehin.config.layers import Settings, as_list, merge
from fakehin.config.options import Options
from fakehin.data.loading import Data, names_a_file
from fakehin.errors import UserError, unknown
from fakehin.plugins import registry
from fakehin.training.resolve import DEFAULT_MODEL, MEMBER_KEYS, check_names

DEFAULT_MODELS = ("majority", "svm", "linear", "hgat", DEFAULT_MODEL)
DEFAULT_SEEDS = 5
"""On a split that has no folds."""
VARIANT_KEYS = (*MEMBER_KEYS, "ensemble", "threshold")


class RunsConfig(Options):
    """The keys of a command that makes many runs. Those of `fit` are in `shared`."""

    workers: int | None = Field(None, ge=1)
    threads: int = Field(1, ge=1)
    """For each run, however many workers there are, since rounding depends on it."""
    shared: Settings = {}

    @classmethod
    def separate(cls, settings: Settings) -> tuple[Settings, Settings]:
        """The command's own settings, and those of `fit`."""
        if "path" in settings:
            Config.layered(settings)  # which says that they describe a table
        own_keys = [key for key in cls.model_fields if key != "shared"]
        if strangers := [key for key in settings if key not in (*own_keys, *Config.model_fields)]:
            raise unknown("config option", strangers[0], dict.fromkeys([*own_keys, *Config.model_fields]))
        own = {key: settings[key] for key in own_keys if settings.get(key) is not None}
        return own, {key: value for key, value in settings.items() if key not in own_keys}

    def settings(self) -> Settings:
        """A config that asks for the same again."""
        left_out: Any = {"shared": True, "workers": True, "data": {"frame": True, "__all__": {"frame"}}}
        own = self.model_dump(mode="json", exclude=left_out)
        return {key: value for key, value in own.items() if value is not None} | self.shared


class BenchmarkConfig(RunsConfig):
    """`models` gives each name the settings with which it overrides `shared`."""

    data: list[Choice] = Field(min_length=1)
    models: dict[str, Settings] = Field(min_length=1)
    train_ratios: list[Annotated[float, Field(gt=0, le=0.8)]] = []
    seeds: int | None = Field(None, ge=1, le=1000)
    trials: int = Field(1, ge=1)
    """How many settings each run tries on its validation rows. The first is the config's own."""
    metric: str = "accuracy"
    """What models are tuned for, ranked by and compared on."""
    versus: str | None = None
    """The model that the others are marked against."""
    features_of: str | None = None
    """The model whose features all of them get."""

    @classmethod
    def layered(cls, config: Settings, overrides: Settings, data: Any = None, models: Any = None) -> Self:
        """`data` and `models`, one or several, replace those that `config` and then `overrides` list."""
        config, overrides = merge(config), merge(overrides)
        datasets = _datasets(config.pop("data", None), overrides.pop("data", None), data)
        listed = config.pop("models", None), overrides.pop("models", None)
        own, shared = cls.separate(merge(config, overrides))
        if "train_ratios" in own:
            own["train_ratios"] = as_list(own["train_ratios"])
        model = Config.parse(shared).model
        shared.pop("model", None)
        variants = _with_models(_choose(*listed, models, model.name or DEFAULT_MODELS), model)
        benchmark = cls.parse(own | {"data": datasets, "models": variants, "shared": shared})
        if benchmark.versus and benchmark.versus not in variants:
            raise unknown("model for --versus:", benchmark.versus, variants)
        if benchmark.features_of and benchmark.features_of not in (
            valid := [*variants, *registry.names("model")]
        ):
            raise unknown("model for --features-of:", benchmark.features_of, dict.fromkeys(valid))
        return benchmark

    def config(self, model: str) -> Config:
        """What one model asks for, on any data."""
        return Config.layered(self.shared, self.models.get(model, {"model": model}), {"refit": False})

    def splits(self, data: Data | None = None) -> list[SplitConfig]:
        """Each ratio's folds, or one split with none: a published one, or the user's `split_column`."""
        asked = Config.parse(self.shared).split
        if data and not (self.train_ratios or asked.model_fields_set - {"seed"}):
            asked.kind = (
                "official" if data.choice.options.get("split_column") else data.dataset.benchmark_split
            )
        ratios: list[float | None] = [*sorted(set(self.train_ratios))] or [asked.train_ratio]
        folds = [asked.fold] if asked.kind in ("official", "time") or asked.fold is not None else range(FOLDS)
        return [asked.model_copy(update={"train_ratio": r, "fold": fold}) for r in ratios for fold in folds]


def _datasets(configured: Any, override: Any, chosen: Any) -> list[Choice]:
    """Options with no dataset named, such as a table's columns, go to the files, or else to everything."""

    def choice(*layers: Any) -> Choice:
        return Config.layered(*({"data": layer} for layer in layers if layer is not None)).data

    if isinstance(override, list | tuple):
        override, chosen = None, chosen or override
    beneath = None if isinstance(configured, list | tuple) else configured
    choices = [choice(beneath, one) for one in as_list(chosen) or as_list(configured) or [None]]
    files = [one for one in choices if "path" in one.options or names_a_file(one.name or "demo")]
    return [
        choice(one.model_dump(exclude_unset=True), override if one in (files or choices) else None)
        for one in choices
    ]


def _choose(configured: Any, override: Any, chosen: Any, default: Any) -> dict[str, Settings]:
    """The variants to run. A mapping as `override` changes the config's, and a list picks among them."""
    if not isinstance(override, Mapping):
        override, chosen = None, chosen or override
    known = _variants(configured)
    known |= {name: merge(known.get(name, {}), changes) for name, changes in _variants(override).items()}
    picked = _variants(chosen) or known or _variants(default)
    variants = {name: merge(known.get(name, {}), changes) for name, changes in picked.items()}
    for name, settings in variants.items():
        if not (settings or registry.matches("model", name)):
            raise unknown("model", name, sorted({*registry.names("model"), *filter(known.get, known)}))
    return variants


def _variants(listed: Any) -> dict[str, Settings]:
    """Names, and mappings from a name to its settings, as one mapping."""
    variants: dict[str, Settings] = {}
    for entry in as_list(listed):
        for name, changes in (entry if isinstance(entry, Mapping) else {str(entry): None}).items():
            if not isinstance(changes, Mapping | None):
                raise UserError(
                    f"models: {name!r} cannot be {changes!r}. Write a model's name, or a name of your own "
                    "with its settings, such as `wide: {model: hgat, model.width: 64}`."
                )
            settings = merge(changes or {})
            if variants.setdefault(str(name), settings) != settings:
                raise UserError(f"models: two variants are called {name!r}. Rename one.")
            if strangers := [key for key in settings if key not in VARIANT_KEYS]:
                raise unknown(f"setting for the variant {name!r}:", strangers[0], VARIANT_KEYS)
    return variants


def _with_models(variants: Mapping[str, Settings], shared: Choice) -> dict[str, Settings]:
    """Name each variant's model, and give it those of the shared model options that it has."""
    check_names(Config(model=shared))
    complete, declared = {}, set()
    for name, settings in variants.items():
        own = Config.parse(settings).model
        plugin = own.name or (name if registry.matches("model", name) else shared.name)
        plugin = plugin or (DEFAULT_MODEL if Config.parse(settings).ensemble.members else None)
        if plugin is None:
            raise UserError(f"The variant {name!r} needs a model. Add a line such as `model: hgat`.")
        registry.find("model", plugin)
        options, schema = own.options, None
        with suppress(UserError):  # a model that cannot be loaded fails alone, later
            schema = registry.load("model", plugin).Options
        if schema:
            if shared.name in (None, plugin):
                options = {k: v for k, v in shared.options.items() if k in schema.model_fields} | options
            declared |= set(schema.model_fields)
            schema.parse(options, f"models.{name}.model")
        complete[name] = settings | {"model": {"name": plugin, **options}}
    if shared.name is None and (strangers := [key for key in shared.options if key not in declared]):
        raise unknown("model option", strangers[0], sorted(declared))
    return complete

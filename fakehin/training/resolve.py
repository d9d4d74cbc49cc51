"""Filling in a config: what the user left out comes from the dataset, the model and the featurizers."""

from collections.abc import Mapping
from typing import Any

from fakehin.config import Choice, Config, NodeChoice
from fakehin.config.layers import Settings, merge
from fakehin.data.loading import Data
from fakehin.data.records import ARTICLE
from fakehin.errors import UserError, listing, unknown
from fakehin.inference.cases import kept_columns
from fakehin.plugins import registry
from fakehin.training.reading import ATTRIBUTES, READABLE, on_offer

DEFAULT_MODEL = "hgat-plus"
MEMBER_KEYS = ("model", "featurizer", "nodes", "reads", "train", "seed")


def check_names(config: Config) -> None:
    """Refuse a wrong plugin or option now, before any data is read."""
    if config.model.name:
        _complete("model", config.model)
    for choice in config.featurizer or ():
        if choice.name:
            _complete("featurizer", choice)


def resolve(config: Config, data: Data) -> Config:
    """The config with every plugin named and every option spelled out, so that it replays exactly."""
    kept_columns(data.records, config.keep_columns)  # refuses a wrong name before any training
    given = config.given()
    shared = {key: value for key, value in given.items() if key != "ensemble"}
    members = []
    for overrides in config.ensemble.members:
        if strangers := [key for key in merge(overrides) if key not in MEMBER_KEYS]:
            raise unknown("setting for an ensemble's member", strangers[0], MEMBER_KEYS)
        members.append(_resolve_member(merge(shared, overrides), data))
    ensemble = config.ensemble.model_dump() | {"members": members}
    return Config.parse(given | _resolve_member(shared, data) | {"ensemble": ensemble, "data": data.choice})


def _resolve_member(given: Settings, data: Data) -> Settings:
    asked = Config.parse(given)
    model = registry.load("model", asked.model.name or DEFAULT_MODEL)
    # Attributes are features like any other, but a model cannot be given the rest unless it reads them.
    reads = model.reads if asked.reads is None else {*model.reads, *ATTRIBUTES}.intersection(asked.reads)
    node_types = data.records.node_types if "node_links" in reads else data.records.links
    linked = {name: {"name": "linked", "featurizer": _of(data, name)} for name in node_types}
    extras = data.dataset.extra_nodes if model.takes_extras else {}
    stated = {key: value for key, value in given.items() if value is not None}
    layers: list[Mapping[str, Any]] = [
        {"model": DEFAULT_MODEL, "nodes": {**linked, **extras}},
        model.defaults,
    ]
    layers.append(stated | {"featurizer": _article_featurizers(model, asked.featurizer)})
    config = Config.layered(*layers, {"model": {} if asked.keep_texts else model.without_texts})

    chosen = {name: choice and _with_defaults(name, choice, data) for name, choice in config.nodes.items()}
    offer = on_offer(data.records, chosen)

    def featurizers(of: str, choices: list[Choice] | None, wanted: bool, where: str) -> list[Settings]:
        if wanted and not choices:
            raise UserError(f"{where} names no featurizer, and the model {config.model.name} needs one.")
        unnamed = offer[of].intersection(reads).difference(choice.name for choice in choices or ())
        choices = [*(choices or ()), *(Choice(name=what) for what in ATTRIBUTES if what in unnamed)]
        resolved = [_complete("featurizer", choice, where) for choice in choices if wanted]
        for settings in resolved:
            featurizer = registry.create("featurizer", Choice(**settings))
            if featurizer.kind not in model.accepts:
                raise UserError(
                    f"The model {config.model.name} takes {listing(model.accepts)} features, but the "
                    f"featurizer {settings['name']} gives {featurizer.kind}. Choose another."
                )
            layers.insert(-1, {"train": featurizer.train_defaults()})
        return resolved

    nodes: dict[str, Settings | None] = dict.fromkeys(config.nodes)
    offered = set().union(*offer.values())
    for name, choice in chosen.items():
        if choice is not None:
            where = f"nodes.{name}"
            own = featurizers(name, choice.featurizer, model.featurized == "all", f"{where}.featurizer")
            nodes[name] = _complete("node_type", choice, where) | {"featurizer": own}
    return {
        "model": _complete("model", config.model),
        "featurizer": featurizers(ARTICLE, config.featurizer, model.featurized != "none", "featurizer"),
        "nodes": nodes,
        "reads": [what for what in READABLE if what in reads and what in offered] if offered else None,
        "train": Config.layered(*layers).train.model_dump(),
        "seed": config.seed,
    }


def _article_featurizers(model: Any, asked: list[Choice] | None) -> list[Settings]:
    """Those asked for, each over the model's default of the same name. One with no name adjusts them all."""
    usual = Config.layered({"featurizer": "tfidf"}, model.defaults).featurizer or []
    defaults = {choice.name: choice.model_dump() for choice in usual}
    chosen = []
    for choice in [Choice()] if asked is None else asked:
        for name in [choice.name] if choice.name else [*defaults] or [None]:
            below = defaults.pop(name, {"name": name})
            chosen.append(_applicable(model.featurizer_defaults, name) | below | choice.options)
    return [*defaults.values(), *chosen] if model.takes_extras else chosen


def _applicable(options: Settings, featurizer: str | None) -> Settings:
    fields = registry.load("featurizer", featurizer).Options.model_fields if featurizer else {}
    return {key: value for key, value in options.items() if key in fields}


def _of(data: Data, node_type: str) -> Any:
    return data.dataset.node_types.get(node_type, "identity")


def _with_defaults(name: str, choice: NodeChoice, data: Data) -> NodeChoice:
    """A new node type with no plugin named takes the plugin of its own name."""
    if name == ARTICLE:
        raise UserError(
            f"A node type cannot be called {ARTICLE!r}. Set the articles' features with --featurizer."
        )
    plugin = choice.name or name
    if choice.name is None and name not in registry.names("node_type"):
        raise unknown("node type", name, [*data.records.links, *registry.names("node_type")])
    if plugin == "linked" and name not in data.records.node_types:
        raise unknown("node type", name, data.records.node_types)
    defaults = {"name": plugin, "featurizer": registry.load("node_type", plugin).featurizer}
    given = choice.model_dump(exclude_unset=True, exclude={"name"})
    return NodeChoice.parse(
        merge(defaults, {key: value for key, value in given.items() if value is not None})
    )


def _complete(kind: registry.Kind, choice: Choice, where: str | None = None) -> Settings:
    if choice.name is None:
        raise UserError(f"{where or kind} needs a name. Choose from: {listing(registry.names(kind))}.")
    options = registry.load(kind, choice.name).Options.parse(choice.options, where or kind)
    return {"name": choice.name, **options.model_dump(mode="json")}

"""What a run is given besides texts, and which of it the model reads."""

from collections.abc import Iterator, Mapping
from typing import Any, get_args

from fakehin.config import Choice, Config, Readable
from fakehin.data.attributes import attribute_names
from fakehin.data.records import ARTICLE, LINK_VALUES, Records
from fakehin.errors import listing
from fakehin.plugins import registry

READABLE: tuple[str, ...] = get_args(Readable)
ATTRIBUTES = ("numbers", "vectors")
"""Each of these is also the name of its featurizer."""
_WORDS = {
    "weights": "links' weights",
    "kinds": "links' kinds",
    "times": "links' times",
    "node_links": "links between nodes",
}


def on_offer(records: Records, nodes: Mapping[str, Choice | None]) -> dict[str, set[str]]:
    """What `ARTICLE` and each of these node types come with, in the words of `Model.reads`."""
    plugins = {name: str(choice.name or name) for name, choice in nodes.items() if choice is not None}
    offer: dict[str, set[str]] = {}
    for name in (ARTICLE, *plugins):
        types = records.attribute_types(name)
        offer[name] = {what for what in ATTRIBUTES if attribute_names(types, what)}
    for name, plugin in plugins.items():
        if plugin != "linked":
            offer[name] |= set(registry.load("node_type", plugin).gives)
        elif (links := records.links.get(name)) is not None:
            offer[name] |= {f"{value}s" for value in LINK_VALUES if value in links and links[value].count()}
    for (source, _, target), links in records.node_links.items():
        if all(nodes.get(end, True) is not None for end in (source, target)):  # neither is switched off
            for name in {source, target} & plugins.keys():
                offer[name] |= {"node_links", "weights"} if "weight" in links else {"node_links"}
    return offer


def what_is_read(config: Config, records: Records) -> list[str]:
    """The articles' featurizers, the node types and then whatever else a resolved config's models read."""
    found: list[str] = []
    for member in config.members():
        model = _model(member)
        found += [str(choice.name) for choice in member.featurizer or () if choice.name not in ATTRIBUTES]
        found += [name for name, choice in member.nodes.items() if choice and "links" in model.reads]
        found += [what.replace("_", " ") for what in _read(member)]
        found += ["dates"] * ("dates" in model.reads and records.articles["date"].count() > 0)
    return list(dict.fromkeys(found))


def remarks(config: Config, records: Records) -> list[str]:
    """What each of a resolved config's models ignores or lacks."""
    return list(dict.fromkeys(remark for member in config.members() for remark in _remarks(member, records)))


def _remarks(config: Config, records: Records) -> Iterator[str]:
    model, name = _model(config), config.model.name
    nodes = {kind: choice.name for kind, choice in config.nodes.items() if choice}
    linked = [
        kind for kind, plugin in nodes.items() if plugin != "linked" or len(records.links.get(kind, ()))
    ]
    if model.needs_links and not linked:
        yield (
            f"{name} needs links, and this data has none, so its scores say little about the method. "
            "Name a column of nodes with --node creator=COLUMN, or choose another model."
        )
    offered, read = set().union(*on_offer(records, config.nodes).values()), _read(config)
    ignored = [f"links to {listing(linked)}"] * bool(linked and "links" not in model.reads)
    ignored += [_WORDS.get(what, what) for what in READABLE if what in offered and what not in read]
    if ignored:
        yield f"{name} ignores some of what it was given: {'; '.join(ignored)}."


def _read(config: Config) -> list[str]:
    """Attributes are read wherever their featurizer is, even if it was chosen by name."""
    model = _model(config)
    nodes = [choice for choice in config.nodes.values() if choice and "links" in model.reads]
    featurizers = [
        *(config.featurizer or ()),
        *(each for choice in nodes for each in choice.featurizer or ()),
    ]
    read = {registry.load("featurizer", str(choice.name)).reads for choice in featurizers}
    read |= {what for what in config.reads or () if what not in ATTRIBUTES}
    return [what for what in READABLE if what in read]


def _model(config: Config) -> Any:
    return registry.load("model", str(config.model.name))

"""Which features a model reads, and giving it those of another."""

from dataclasses import replace

from fakehin import console
from fakehin.config import Choice, Config
from fakehin.errors import UserError, listing
from fakehin.plugins import registry
from fakehin.training.experiment import Experiment
from fakehin.training.reading import what_is_read
from fakehin.training.resolve import resolve

_KEYS = ("featurizer", "nodes", "reads")


def read_by(experiment: Experiment) -> list[str]:
    """`what_is_read`, with the options in which a featurizer differs from its defaults."""
    members = experiment.config.members()
    spelled = {str(one.name): _spelled(one) for member in members for one in member.featurizer or ()}
    return [spelled.get(name, name) for name in what_is_read(experiment.config, experiment.data.records)]


def _spelled(choice: Choice) -> str:
    usual = registry.load("featurizer", str(choice.name)).Options.model_construct().model_dump(mode="json")
    changed = [f"{key}={value}" for key, value in choice.options.items() if value != usual.get(key)]
    return f"{choice.name} ({listing(changed)})" if changed else str(choice.name)


def with_features_of(donor: Config, asked: Config, experiment: Experiment) -> Experiment:
    """The experiment with the featurizers and node types of the resolved `donor`, and no others.

    A model that cannot take them, as when it reads tokens, keeps its own.
    """
    given = {key: value for key, value in asked.given().items() if key not in _KEYS}
    for member in given.get("ensemble", {}).get("members", []):
        for key in [key for key in member if key.partition(".")[0] in _KEYS]:
            del member[key]
    theirs = donor.model_dump(mode="json", include={*_KEYS})
    for node in filter(None, theirs["nodes"].values()):
        node["featurizer"] = node["featurizer"] or None  # it has none if the donor reads only articles
    unwanted = dict.fromkeys(name for member in experiment.config.members() for name in member.nodes)
    theirs |= {"nodes": unwanted | theirs["nodes"], "reads": theirs.get("reads") or []}
    try:
        resolved = resolve(Config.parse(given | theirs), experiment.data).model_dump(mode="json")
    except UserError as error:
        console.warn(f"{asked.model.name} keeps its own features on {experiment.data.name}. {error}")
        return experiment
    names = [choice.name for choice in donor.featurizer or ()]
    for member in (resolved, *resolved["ensemble"]["members"]):  # less those that a model adds by itself
        member["featurizer"] = [choice for choice in member["featurizer"] if choice["name"] in names]
    kept = {key: getattr(experiment.config, key) for key in ("data", "task", "split")}
    return replace(experiment, config=Config.parse(resolved).model_copy(update=kept))

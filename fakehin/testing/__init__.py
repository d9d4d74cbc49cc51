"""The conformance checks that every plugin should pass, built in or not.

@pytest.mark.parametrize("check", testing.checks(MyModel), ids=str)
def test_conforms(check):
    check()
"""

from collections.abc import Mapping
from typing import Any

from fakehin.errors import UserError, listing
from fakehin.plugins import registry
from fakehin.plugins.registry import Kind
from fakehin.testing.datasets import DatasetTrial
from fakehin.testing.featurizers import FeaturizerTrial
from fakehin.testing.models import ModelTrial
from fakehin.testing.node_types import NodeTypeTrial
from fakehin.testing.trial import Check, Trial

__all__ = ["Check", "assert_conforms", "checks"]

_TRIALS: dict[Kind, type[Trial]] = {
    "dataset": DatasetTrial,
    "node_type": NodeTypeTrial,
    "featurizer": FeaturizerTrial,
    "model": ModelTrial,
}


def checks(
    plugin: type | str, settings: Mapping[str, Any] | None = None, kind: Kind | None = None
) -> list[Check]:
    """Return the checks for a plugin, given as a class or a name. Nothing runs until one is called.

    `settings` are the plugin's own options, or keys of the config such as `featurizer` or `train.lr`.
    """
    if not isinstance(plugin, str):
        with registry.borrowed(plugin) as name:
            return checks(name, settings, registry.kind_of(plugin))
    found = registry.named(plugin, kind and registry.parse_kind(kind))
    if len(found) > 1:
        raise UserError(f"{plugin!r} names several plugins. Choose a kind: {listing(s.kind for s in found)}.")
    return _TRIALS[found[0].kind](found[0], settings or {}).checks()


def assert_conforms(
    plugin: type | str, settings: Mapping[str, Any] | None = None, kind: Kind | None = None
) -> None:
    """Run every check, and raise an AssertionError that lists those which fail."""
    problems = [
        f"{check}: {problem}" for check in checks(plugin, settings, kind) if (problem := check.problem())
    ]
    if problems:
        raise AssertionError("\n".join(problems))

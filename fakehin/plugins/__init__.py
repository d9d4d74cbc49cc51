"""Everything that a plugin imports from fakehin. docs/plugins.md describes each name.

Names are imported on first use, so a dataset or a node type never waits for torch.
"""

from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING, Any, TypeVar, overload

from fakehin.console import warn
from fakehin.errors import UserError
from fakehin.plugins import registry
from fakehin.plugins.registry import API_VERSION

if TYPE_CHECKING:
    from fakehin.config.options import Options as Options
    from fakehin.config.options import Tune as Tune
    from fakehin.data.base import Dataset as Dataset
    from fakehin.data.labels import FAKE_OR_REAL as FAKE_OR_REAL
    from fakehin.data.labels import POLITIFACT_SCALE as POLITIFACT_SCALE
    from fakehin.data.labels import Labels as Labels
    from fakehin.data.records import ARTICLE as ARTICLE
    from fakehin.data.records import Node as Node
    from fakehin.data.records import Record as Record
    from fakehin.data.records import Records as Records
    from fakehin.data.records import link_table as link_table
    from fakehin.featurizers.base import Featurizer as Featurizer
    from fakehin.graph.batch import Batch as Batch
    from fakehin.graph.batch import Edges as Edges
    from fakehin.graph.batch import Targets as Targets
    from fakehin.graph.hin import LabelledGraph as LabelledGraph
    from fakehin.graph.hin import NewsHIN as NewsHIN
    from fakehin.graph.pyg import to_hetero_data as to_hetero_data
    from fakehin.graph.schema import Schema as Schema
    from fakehin.graph.sparse import SparseMatrix as SparseMatrix
    from fakehin.models.base import Attention as Attention
    from fakehin.models.base import Model as Model
    from fakehin.nodes.base import NodeType as NodeType
    from fakehin.plugins.base import State as State
    from fakehin.training.graphs import load_graphs as load_graphs

_NAMES = {
    "config.options": ["Options", "Tune"],
    "plugins.base": ["State"],
    "data.base": ["Dataset"],
    "data.labels": ["FAKE_OR_REAL", "POLITIFACT_SCALE", "Labels"],
    "data.records": ["ARTICLE", "Node", "Record", "Records", "link_table"],
    "nodes.base": ["NodeType"],
    "graph.batch": ["Batch", "Edges", "Targets"],
    "graph.hin": ["LabelledGraph", "NewsHIN"],
    "graph.pyg": ["to_hetero_data"],
    "graph.schema": ["Schema"],
    "graph.sparse": ["SparseMatrix"],
    "featurizers.base": ["Featurizer"],
    "models.base": ["Attention", "Model"],
    "training.graphs": ["load_graphs"],
}
_HOMES = {name: home for home, names in _NAMES.items() for name in names}
__all__ = ["API_VERSION", "UserError", "register", "warn"]
__all__ += _HOMES

_Class = TypeVar("_Class", bound=type)


@overload
def register(cls: _Class, name: str | None = None) -> _Class: ...
@overload
def register(cls: None = None, name: str | None = None) -> Callable[[_Class], _Class]: ...
def register(cls: type | None = None, name: str | None = None) -> Any:
    """Make a class a plugin of this process: `register(MyModel)`, `@register` or `@register(name="mine")`.

    Without a name, `MyModel` is called `my-model`.
    """
    if cls is None:
        return lambda decorated: register(decorated, name)
    registry.register(cls, name)
    return cls


if not TYPE_CHECKING:  # so that a type checker still catches a misspelt name

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(f"fakehin.{_HOMES[name]}"), name)
        return value

    def __dir__() -> list[str]:
        return sorted(__all__)

"""Everything that a plugin imports from fakehin. docs/reference/plugins.md describes each name.

Names are imported on first use, so a dataset or a node type never waits for torch.
"""

from typing import TYPE_CHECKING

from fakehin.lazy import exports

if TYPE_CHECKING:
    from fakehin.config.options import Options as Options, Tune as Tune
    from fakehin.console import warn as warn
    from fakehin.data.attributes import attribute_table as attribute_table
    from fakehin.data.base import Dataset as Dataset
    from fakehin.data.labels import (
        FAKE_OR_REAL as FAKE_OR_REAL,
        POLITIFACT_SCALE as POLITIFACT_SCALE,
        Labels as Labels,
    )
    from fakehin.data.records import (
        ARTICLE as ARTICLE,
        Link as Link,
        Node as Node,
        Record as Record,
        Records as Records,
        link_table as link_table,
    )
    from fakehin.errors import UserError as UserError
    from fakehin.featurizers.base import Featurizer as Featurizer
    from fakehin.graph.batch import Batch as Batch, Edges as Edges, Targets as Targets
    from fakehin.graph.hin import LabelledGraph as LabelledGraph, NewsHIN as NewsHIN
    from fakehin.graph.pyg import to_hetero_data as to_hetero_data
    from fakehin.graph.schema import Schema as Schema
    from fakehin.graph.sparse import SparseMatrix as SparseMatrix
    from fakehin.models.base import Attention as Attention, Model as Model
    from fakehin.nodes.base import NodeType as NodeType
    from fakehin.plugins.base import State as State
    from fakehin.plugins.registry import API_VERSION as API_VERSION, register as register
    from fakehin.training.datamodule import load_graphs as load_graphs
else:
    __getattr__, __dir__, __all__ = exports(__file__)

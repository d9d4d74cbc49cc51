import polars as pl

from fakehin.data.records import Records, link_table
from fakehin.nodes.base import NodeType


class Linked(NodeType):
    """The nodes that the dataset itself links to an article, such as its creator."""

    gives = ("weights", "kinds", "times", "numbers", "vectors")

    def columns(self, records: Records) -> list[str]:
        return []

    def links(self, records: Records) -> pl.DataFrame:
        return records.links[self.name] if self.name in records.links else link_table([])

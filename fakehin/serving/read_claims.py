"""Claims that have been read, as JSON. The server keeps none, so the page holds them and sends them back.

A row of the file would not do: a dataset may read its own format in a way that no table's columns can say.
"""

from typing import Self

from pydantic import BaseModel, ValidationError

from fakehin.data.limits import check_limits
from fakehin.data.records import Link, Record, Records
from fakehin.errors import UserError
from fakehin.serving.submission import Row

Attributes = dict[str, float | list[float | None] | None]


class _Link(BaseModel):
    name: str
    profile: str = ""
    weight: float | None = None
    kind: str | None = None
    time: float | None = None
    attributes: Attributes = {}


class ReadClaim(BaseModel):
    text: str
    nodes: dict[str, list[_Link]]
    columns: dict[str, str | None] = {}
    attributes: Attributes = {}

    @classmethod
    def of(cls, record: Record) -> Self:
        nodes = {
            node_type: [
                _Link(name=node[0], profile=node[1], **getattr(node, "__dict__", {})) for node in linked
            ]
            for node_type, linked in record.nodes.items()
        }
        return cls.model_validate(vars(record) | {"nodes": nodes})


def records_of(rows: list[Row], node_types: list[str]) -> Records:
    try:
        claims = [ReadClaim.model_validate(row).model_dump() for row in rows]
    except ValidationError:
        raise UserError("These are not claims as the queue gave them. Rank them again.") from None
    for claim in claims:
        given = dict.fromkeys(node_types, ()) | claim["nodes"]
        claim["nodes"] = {kind: [Link(**link) for link in links] for kind, links in given.items()}
    records = Records.of(Record(**claim) for claim in claims)
    check_limits(records, "The claims")
    return records

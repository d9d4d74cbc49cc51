"""The OpenAPI schema of one model's rows, whose columns and classes come from its training data."""

from typing import Any

import polars as pl
from pydantic import BaseModel, ConfigDict, Field, create_model

from fakehin.data.tables.layout import Layout
from fakehin.serving import limits

NOTES_HEADER = "Fakehin-Notes"


class Problem(BaseModel):
    detail: str = Field(description="The cause, and what to do.")


def request_body(layout: Layout, most: int) -> dict[str, Any]:
    """For a route that reads its own body, since a large one is not to be parsed on the event loop."""
    columns: dict[str, tuple[Any, str]] = dict.fromkeys(layout.text_columns, (str, "The claim."))
    columns[layout.id_column or "id"] = (str | int, "Names the row in the answer. By default, its number.")
    for node in layout.nodes:
        columns[node.column or node.node_type] = (
            str | list[str | dict[str, Any]],
            f"Its {node.node_type}, or several.",
        )
        columns |= dict.fromkeys(node.profile_columns, (str, f"Describes a new {node.node_type}."))
    for value in layout.attributes:
        columns[value.header or value.name] = (list[float] if value.width else float, "Left out if unknown.")
    row = _model("Row", columns).model_json_schema()
    example = [{layout.text_columns[0]: "Rents doubled in a single week."}]
    file = {"type": "string", "format": "binary", "description": "A table, if `filename` is given."}
    content = {
        "application/json": {"schema": {"type": "array", "items": row, "maxItems": most}, "example": example},
        "application/octet-stream": {"schema": file},
    }
    return {"requestBody": {"required": True, "content": content}}


def rows_like(name: str, table: pl.DataFrame) -> type[BaseModel]:
    return _model(name, {column.name: (column.dtype.to_python(), None) for column in table})


def responses(row: Any, guarded: bool) -> dict[int | str, dict[str, Any]]:
    notes = {"description": "A JSON list of warnings about these rows, if any.", "schema": {"type": "string"}}
    problems = {
        **({401: "The token is missing or wrong."} if guarded else {}),
        413: f"Past a limit, such as {limits.MAX_BODY_BYTES / 1e6:g} MB.",
        422: "The rows or the parameters cannot be read.",
    }
    return {
        200: {"model": list[row], "headers": {NOTES_HEADER: notes}},
        **{status: {"model": Problem, "description": text} for status, text in problems.items()},
    }


def _model(name: str, columns: dict[str, tuple[Any, Any]]) -> type[BaseModel]:
    """A column may be called anything, so its name is an alias."""
    fields: dict[str, Any] = {
        f"column_{place}": (kind | None, Field(None, alias=column, title=column, description=about))
        for place, (column, (kind, about)) in enumerate(columns.items())
    }
    return create_model(name, __config__=ConfigDict(extra="allow"), **fields)

"""Validated settings, whose errors name the key at fault."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import pydantic

from fakehin.errors import UserError, unknown


class Options(pydantic.BaseModel):
    """Validated settings. An unknown key is an error."""

    model_config = pydantic.ConfigDict(extra="forbid", allow_inf_nan=False, defer_build=True)

    @classmethod
    def parse(cls, values: Mapping[str, Any], where: str = "") -> Self:
        """Validate `values`. `where` is their place in the config, for the message."""
        try:
            return cls.model_validate(values)
        except pydantic.ValidationError as error:
            problems = dict.fromkeys(cls._explain(problem, where) for problem in error.errors())
            raise UserError("\n".join(problems)) from None

    @classmethod
    def _explain(cls, problem: Mapping[str, Any], where: str) -> str:
        *parents, last = [str(part) for part in problem["loc"]] or [""]
        key = ".".join(part for part in (where, *parents, last) if part)
        if problem["type"] == "extra_forbidden":
            section = key.removesuffix(last).rstrip(".") or "config"
            return str(unknown(f"{section} option", last, cls._keys_under(parents)))
        if problem["type"] == "missing":
            return f"{key} is required."
        if problem["type"] == "value_error":
            return f"{key or 'Config'}: {problem['ctx']['error']}"
        return f"{key or 'Config'} cannot be {problem['input']!r}: {problem['msg']}."

    @classmethod
    def _keys_under(cls, path: list[str]) -> list[str]:
        """The valid keys of the section at `path`, read from the JSON schema."""
        schema = section = cls.model_json_schema()
        for part in [*path, None]:
            choices = section.get("anyOf", [section])
            section = next((c for c in choices if c.get("type") in (None, "object", "array")), {})
            section = schema.get("$defs", {}).get(section.get("$ref", "").rpartition("/")[2], section)
            if part is not None:
                inside = section.get("additionalProperties") or section.get("items") or {}
                section = section.get("properties", {}).get(part, inside)
        return list(section.get("properties", {}))


@dataclass(frozen=True)
class Tune:
    """The range in which tuning searches for an option: `Annotated[float, Tune(0.0, 0.6)]`."""

    low: float
    high: float
    log: bool = False

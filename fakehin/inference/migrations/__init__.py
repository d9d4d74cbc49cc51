"""Bringing a stored checkpoint up to the current format, so that it predicts as it did."""

from typing import Any

from fakehin.inference.fingerprint import ARTICLES
from fakehin.inference.migrations import format_1


def migrate(contents: dict[str, Any]) -> None:
    """Change a file's unpacked contents in place."""
    if contents["format_version"] == 1:
        contents["archive"] = contents.pop("casebook")
        contents["earlier"] = (contents["resume"] or {}).get("earlier", [])
        contents["about"]["fingerprint"] = {ARTICLES: contents["about"]["fingerprint"]}
        format_1.record_text_version(contents)
        format_1.record_one_way_scoring(contents)
        format_1.record_sides(contents)
        format_1.name_case_columns(contents["archive"])

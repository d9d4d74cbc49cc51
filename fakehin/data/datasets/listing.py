"""What each installed dataset says of itself."""

from dataclasses import asdict
from typing import Any

from fakehin.errors import UserError
from fakehin.plugins import registry


def describe_datasets() -> list[dict[str, Any]]:
    """A JSON-ready entry for each dataset. Nothing is read or downloaded."""
    return [{"name": name, **_entry(name)} for name in registry.names("dataset")]


def _entry(name: str) -> dict[str, Any]:
    try:
        dataset = registry.load("dataset", name)
    except UserError as error:  # one broken plugin must not hide the others
        return {"summary": str(error)}
    entry = {"summary": (dataset.__doc__ or "").strip().partition("\n")[0]}
    if about := getattr(dataset, "about", None):
        entry |= asdict(about)
    if download := getattr(dataset, "download", None):
        try:
            entry["files"] = str(download.find() or "downloaded on first use")
        except UserError as error:
            entry["files"] = str(error)
    return entry

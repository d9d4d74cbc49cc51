"""What release 0.1.0 took for granted, written into the configs of its checkpoints."""

from typing import Any


def record_text_version(contents: dict[str, Any]) -> None:
    """Its models go on with their own tokens and name matching, also when their training is resumed."""
    members = [*contents["members"], *(contents["resume"] or {}).get("earlier", [])]
    for config in [contents["about"]["config"], *(member["member"]["config"] for member in members)]:
        config["text_version"] = 1

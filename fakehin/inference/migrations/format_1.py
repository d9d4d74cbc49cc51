"""What release 0.1.0 took for granted, written into the configs of its checkpoints."""

from typing import Any

import numpy as np
import polars as pl

from fakehin.inference.archive import decode, encode
from fakehin.inference.cases import NODE
from fakehin.text.copies import CopyKeys


def record_text_version(contents: dict[str, Any]) -> None:
    """Its models go on with their own tokens and name matching, also when their training is resumed."""
    members = [*contents["members"], *(contents["resume"] or {}).get("earlier", [])]
    for config in [contents["about"]["config"], *(member["member"]["config"] for member in members)]:
        config["text_version"] = 1
    if (data := contents["about"]["config"]["data"])["name"] == "table":
        data["text_version"] = 1


def record_sides(contents: dict[str, Any]) -> None:
    """It took `true` and `false` for verdicts under any header. Now the settings have to say so."""
    data, labels = contents["about"]["config"]["data"], contents["about"]["labels"]
    if (
        data["name"] == "table"
        and {"true", "false"} & set(labels["names"])
        and labels["fake"]
        and labels["real"]
    ):
        for side in ("fake", "real"):
            data[f"{side}_labels"] = list(labels[side])


def name_case_columns(tables: dict[str, np.ndarray]) -> None:
    """Its cases had the first type's nodes as `by`. It kept no keys, so only their near copies are known."""
    cases = decode(tables["cases"])
    node_types = [name.removeprefix("records/") for name in tables if name.startswith("records/")]
    tables["cases"] = encode(cases.rename({"by": NODE + node_types[0]}) if node_types else cases.drop("by"))
    tables["copy_keys"] = encode(pl.DataFrame(vars(CopyKeys.of(cases["text"].clear()))))


def record_one_way_scoring(contents: dict[str, Any]) -> None:
    """In its graph baselines a new article only received messages, and their state allows nothing else."""
    members = [*contents["members"], *contents["earlier"]]
    for config in [contents["about"]["config"], *(member["member"]["config"] for member in members)]:
        for model in (each["model"] for each in [config, *config["ensemble"]["members"]]):
            if model["name"] in ("gcn", "gat", "fakedetector", "lp"):
                model["send"] = False

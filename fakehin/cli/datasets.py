"""How `data list` and `data inspect` look in a terminal."""

from collections.abc import Mapping
from typing import Any

from rich.text import Text

from fakehin.cli.output import cell, print_table, stdout
from fakehin.errors import counted, listing

Report = Mapping[str, Any]

_SCORES_SHOWN = 12
_KINDS = {
    "node_type": "the node type {}",
    "column": "the column {}",
    "columns": "the columns {} together",
    "vectors": "the vectors {}",
    "links": "what the links to {} say",
    "attributes": "the attributes of {}",
    "missing": "whether there is a value for {}",
    "date": "the date",
    "id": "the id",
    "row_order": "row order",
}


def print_entry(entry: Report) -> None:
    stdout.print(Text.assemble((cell(entry["name"]).plain, "bold"), "  ", cell(entry["summary"])))
    for field, value in entry.items():
        if value and field not in ("name", "summary"):
            _line(f"  {field:<9} {cell(value).plain}")
    stdout.print()


def print_inspection(report: Report) -> None:
    _print_labels(report)
    if report["nodes"]:
        _print_nodes(report)
    _print_values(report)
    _print_texts(report)
    _print_audit(report)


def _line(text: str, style: str = "") -> None:
    stdout.print(cell(text), style=style, soft_wrap=True)


def _print_labels(report: Report) -> None:
    by_split, labelled = report["labels_by_split"], report["articles"] - report["unlabelled"]
    rows = [
        [label, count, f"{count / max(labelled, 1):.1%}", *(counts[label] for counts in by_split.values())]
        for label, count in report["labels"].items()
    ]
    title = f"{report['articles']:,} articles, {report['unlabelled']:,} with no label"
    title += f"; split: {report['split_kind']}" if by_split else ""
    total = ["(all)", labelled, "", *report["split"].values()]
    print_table(title, ["label", "articles", "share", *by_split], [*rows, total])


def _print_nodes(report: Report) -> None:
    header = ["type", "nodes", "links", "articles\nper node", "nodes per\narticle"]
    rows = []
    for node_type, degrees in report["degrees"].items():
        spreads = (degrees[name] for name in ("articles_per_node", "nodes_per_article"))
        unseen = report["unseen_in_test"].get(node_type)
        rows.append(
            [
                node_type,
                *(report[name][node_type] for name in ("nodes", "links")),
                *(f"{spread['median']:,g} / {spread['max']:,}" for spread in spreads),
                degrees["articles_without"],
                unseen and f"{unseen['nodes']:.0%}",
            ]
        )
    print_table(
        "Nodes (pairs are median / largest)", [*header, "articles\nwith none", "unseen\nin test"], rows
    )


def _print_values(report: Report) -> None:
    owners = [(f"links to {node_type}", said) for node_type, said in report["link_values"].items()]
    rows = [
        (owner, name, _described(summary), summary["missing"])
        for owner, summaries in [*owners, *report["attributes"].items()]
        for name, summary in summaries.items()
    ]
    if rows:
        print_table(
            "Values (numbers are least / median / greatest)", ["of", "name", "values", "missing"], rows
        )
    if between := report["node_links"]:
        rows = [
            (" ".join(each["relation"]), each["links"], each["touching"], _described(each.get("weight", {})))
            for each in between
        ]
        print_table("Links between nodes", ["relation", "links", "at an article's node", "weights"], rows)


def _described(summary: Report) -> str:
    if "counts" in summary:
        return listing((f"{kind} ({count:,})" for kind, count in summary["counts"].items()), most=6)
    if "length" in summary:
        return f"vectors of {summary['length']:,}"
    return " / ".join(
        f"{summary[key]:,.6g}" for key in ("min", "median", "max") if summary.get(key) is not None
    )


def _print_texts(report: Report) -> None:
    lengths, near = report["text_length"], report["near_copies"]
    kinds = {"repeated word for word": report["duplicates"], "repeated with small changes": near}
    rows: list[tuple[Any, ...]] = [
        ("characters, median", round(lengths["median"])),
        ("characters, longest", lengths["max"]),
        ("empty", report["empty_texts"]),
    ]
    for name, repeats in kinds.items():
        rows += [
            (name, repeats["texts"]),
            ("  in two parts of the split", repeats["across_splits"]),
            ("  with conflicting labels", repeats["conflicting_labels"]),
            ("  both", repeats["conflicting_across_splits"]),
        ]
    print_table("Texts", ["", "count"], rows)
    for what, repeats in zip(("a text", "nearly one text"), kinds.values(), strict=True):
        if repeats["examples"]:
            _line(f"Ids that share {what}: {'; '.join(' = '.join(ids) for ids in repeats['examples'])}\n")
    if leaked := near["test_rows_in_training"]:
        _line(
            f"Training holds a copy or a near copy of {counted(leaked, 'test article')}. "
            "--split folds keeps copies together, and --split unseen:story rewordings too.\n",
            style="yellow",
        )
    if copied := report["nearest_label"]:
        rows = [("all", copied["rows"], copied["accuracy"], copied["majority_accuracy"])]
        rows += [("with a probable match", copied["matched_rows"], copied["matched_accuracy"], None)]
        header = ["test articles", "count", "accuracy", "commonest label"]
        print_table("Copying the label of the likest training text", header, rows)


def _print_audit(report: Report) -> None:
    audit = report["audit"]
    if audit is None:
        _line("There are too few labelled articles to look for leaks.")
        return
    rows = [("the commonest label", audit["majority_accuracy"]), ("the text", audit["text_accuracy"])]
    rows += [(_subject(score), score["accuracy"]) for score in audit["scores"][:_SCORES_SHOWN]]
    print_table(
        f"Leak audit, cross-validated on {audit['rows']:,} articles", ["guessing from", "accuracy"], rows
    )
    for leak in report["leaks"]:
        _line(f"Suspicious: {_subject(leak)}: {leak['why']}.", style="yellow")
    _line(
        "Use nothing that was written with the verdict in hand. A column is a feature only if you name it. "
        "If a node type is a shortcut, score with --split unseen:TYPE."
        if report["leaks"]
        else "Nothing predicts the label suspiciously well."
    )


def _subject(finding: Report) -> str:
    return _KINDS[finding["kind"]].format(listing(finding["names"]))

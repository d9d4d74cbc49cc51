"""`explain`."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

from rich.text import Text
from typer import Option

from fakehin.cli import flags, predict
from fakehin.cli.match import print_matches
from fakehin.cli.output import cell, print_json, print_table, shortened, stdout
from fakehin.errors import UserError, listing
from fakehin.reports.cautions import NO_VERDICT

if TYPE_CHECKING:
    from fakehin.inference.explanation.evidence import Explanation
    from fakehin.inference.predictor import Articles, Predictor

WORDS_SHOWN, NEIGHBOURS_SHOWN = 8, 5


def explain(
    ckpt: flags.Ckpt,
    source: predict.Input = None,
    text: predict.Text = None,
    with_: predict.With = None,
    ids: Annotated[
        list[str] | None, Option("--id", metavar="ID", help="Explain only the row with this id. Repeatable.")
    ] = None,
    text_column: flags.TextColumn = None,
    id_column: flags.IdColumn = None,
    node: flags.Node = None,
    vector: flags.Vector = None,
    encoding: flags.Encoding = None,
    accelerator: flags.Accelerator = None,
    plugin: flags.Plugin = None,
    as_json: flags.Json = False,
) -> None:
    """Show what moved each claim's score, its nodes' records, and any past verdict on it."""
    columns = flags.new_table(locals())
    predictor, articles = predict.open_claims(ckpt, source, text, with_, columns, plugin, accelerator)
    explanations = _of_ids(predictor, articles, ids) if ids else predictor.explain(articles)
    if as_json:
        plain = [asdict(explanation) for explanation in explanations]
        print_json(plain if source else plain[0])
        return
    for explanation in explanations:
        _print(explanation)
    stdout.print("An effect is how much the score would fall without that word or node.", style="dim")
    stdout.print(NO_VERDICT, style="dim")


def _of_ids(predictor: "Predictor", articles: "Articles", ids: list[str]) -> "Iterator[Explanation]":
    parts = [r.take(r.articles["id"].is_in(ids).arg_true().to_numpy()) for r in predictor.read(articles)]
    if missing := set(ids).difference(*(part.articles["id"] for part in parts)):
        raise UserError(f"No row has the id {listing(sorted(missing))}. `predict` shows each row's id.")
    for part in parts:
        yield from predictor.explain(part)


def _print(claim: "Explanation") -> None:
    stdout.rule(cell(f"Claim {claim.id}"), align="left", style="dim")
    stdout.print(cell(shortened(claim.text)), end="\n\n")
    score = f"Probability of {claim.score_of}: {claim.score:.2f}."
    stdout.print(cell(f"Predicted: {claim.predicted}. {score}"), style="bold")
    stdout.print(cell(claim.reason))
    if claim.flags:
        stdout.print(cell(f"Flags: {listing(claim.flags)}"), style="yellow")
    stdout.print()
    _print_nodes(claim)
    if claim.attributes:
        values = ([str(each), _effect(each.effect)] for each in claim.attributes)
        print_table("Numbers and vectors", ["", "effect"], values)
    if claim.words:
        rows = ([word.word, _effect(word.effect)] for word in claim.words[:WORDS_SHOWN])
        print_table("Words", ["", "effect"], rows)
    print_matches(
        [asdict(past) | {"about": [past.by, past.date, *past.columns.values()]} for past in claim.similar]
    )


def _print_nodes(claim: "Explanation") -> None:
    rows: list[list[object]] = []
    for kind in claim.node_types:
        name = kind.type if kind.count else "the text"
        rows.append([Text(cell(name).plain, "bold"), "", _effect(kind.effect), _share(kind.attention)])
        unknown = any(flag.startswith(f"unknown {kind.type}") for flag in claim.flags)
        for node in kind.neighbours[:NEIGHBOURS_SHOWN]:
            record = node.record or ("none" if unknown else "")
            rows.append([f"  {node.name}", str(record), _effect(node.effect), _share(node.attention)])
        if kind.count > NEIGHBOURS_SHOWN:
            rows.append([f"  and {kind.count - NEIGHBOURS_SHOWN:,} more", "", "", ""])
    header = ["", "record in training", "effect", "attention"]
    width = len(header) - all(kind.attention is None for kind in claim.node_types)
    print_table("Node types and neighbours", header[:width], (row[:width] for row in rows), left=2)


def _effect(effect: float) -> Text:
    return Text(f"{effect:+.3f}", style="" if abs(effect) < 0.0005 else "red" if effect > 0 else "blue")


def _share(attention: float | None) -> str:
    return "" if attention is None else f"{attention:.0%}"

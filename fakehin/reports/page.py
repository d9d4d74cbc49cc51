"""A model's report, as one HTML page that loads nothing and runs nothing."""

from pathlib import Path

from fakehin.config import Choice
from fakehin.data.loading import data_name
from fakehin.data.records import ARTICLE
from fakehin.errors import UserError
from fakehin.files import write_text
from fakehin.inference.explanation.evidence import Explanation, Neighbour
from fakehin.inference.explanation.words import marked
from fakehin.inference.predictor import Predictor
from fakehin.metric_names import references
from fakehin.reports.findings import RISKIEST, find
from fakehin.reports.rendering import render

MARKED_WORDS, DRAWN_NEIGHBOURS = 6, 5


def write_report(predictor: Predictor, data: Choice | None, out: Path) -> None:
    """Report on the rows that `test` would score."""
    if out.suffix.lower() not in (".html", ".htm") or out.is_dir():
        raise UserError(f"The report is a web page, and {out} is no name for one. Use --out report.html.")
    checkpoint, members = predictor.checkpoint, predictor.members
    counts = checkpoint.provenance.class_counts
    page = render(
        "report.html",
        {"marked": _marked, "drawn": _drawn, "references": references},
        **vars(find(predictor, data)),
        ARTICLE=ARTICLE,
        RISKIEST=RISKIEST,
        checkpoint=checkpoint,
        members=members,
        models=dict.fromkeys(member.config.model.name for member in members),
        trained_on=data_name(checkpoint.config.data),
        tested_on=data and data_name(data),
        fake_share=sum(counts[index] for index in predictor.task.fake_classes) / sum(counts),
    )
    write_text(out, page)


def _marked(text: str, explanation: Explanation) -> list[tuple[str, float]]:
    """The text in pieces, each with its effect if it is one of the chief words."""
    return marked(text, {word.word: word.effect for word in explanation.words[:MARKED_WORDS]})


def _drawn(explanation: Explanation) -> list[tuple[str, Neighbour]]:
    """Each type's chief neighbour and then the other strongest, grouped by type."""
    linked = [
        (place, kind.type, node)
        for kind in explanation.node_types
        for place, node in enumerate(kind.neighbours)
    ]
    chosen = sorted(linked, key=lambda link: (link[0] > 0, -abs(link[2].effect)))[:DRAWN_NEIGHBOURS]
    return [link[1:] for link in linked if link in chosen]

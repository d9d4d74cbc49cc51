"""What the page shows, beyond the endpoints' answers."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl

from fakehin.data.records import Records
from fakehin.errors import UserError
from fakehin.inference.explanation.evidence import SMALLEST_EFFECT, Explanation
from fakehin.inference.explanation.queue import in_order
from fakehin.inference.explanation.words import marked
from fakehin.inference.predictor import Predictor, score_table
from fakehin.reports.cautions import NO_VERDICT
from fakehin.reports.findings import date_span
from fakehin.reports.queue import queue_with_claims, write_queue
from fakehin.serving import limits
from fakehin.serving.read_claims import ReadClaim
from fakehin.text.matching import PROBABLE

NAMES_OFFERED, WORDS_SHOWN, PAST_CLAIMS_SHOWN = 1000, 6, 3


def about(predictor: Predictor) -> dict[str, Any]:
    """The form's fields, and the facts that say how far to trust a score."""
    checkpoint, layout = predictor.checkpoint, predictor.dataset.layout()
    archive, counts = checkpoint.provenance.archive, checkpoint.provenance.class_counts
    names = {
        node_type: known.top_k(NAMES_OFFERED, by="articles")["name"].to_list()
        for node_type, known in archive.records.items()
    }
    scores = checkpoint.metrics or {}
    return {
        "text_columns": list(layout.text_columns),
        "nodes": [
            {
                "type": node.node_type,
                "column": node.column or node.node_type,
                "profile_columns": list(node.profile_columns),
                "names": names.get(node.node_type, []),
            }
            for node in layout.nodes
        ],
        "values": [
            {"column": each.header or each.name, "vector": bool(each.width)} for each in layout.attributes
        ],
        "synthetic": checkpoint.config.data.name == "demo",
        "verdicts": len(archive.cases) or sum(counts),
        "keeps_texts": checkpoint.config.keep_texts,
        "dates": [str(date) for date in date_span(archive.cases) or ()],
        "fake_labels": list(predictor.task.labels.fake),
        "fake_share": sum(counts[index] for index in predictor.task.fake_classes) / sum(counts),
        "roc_auc": scores.get("roc_auc") if predictor.task.name == "binary" else None,
        "caution": scores.get("caution"),
        "no_verdict": NO_VERDICT,
        "most_bytes": limits.MAX_BODY_BYTES,
        "most_rows": limits.MAX_ROWS,
    }


def queue(predictor: Predictor, parts: list[Records]) -> Iterator[dict[str, Any]]:
    """The claims in order. Reasons cost most, so the page asks for those of a screenful at a time."""
    if not predictor.task.fake_classes:
        raise UserError("This model cannot rank, since none of its labels is known to mean fake.")

    def score(records: Records) -> pl.DataFrame:
        return score_table(predictor.task, records.articles["id"], predictor.probabilities(records))

    claims, ranked = in_order(predictor.explainer, parts, score)
    for place, record in zip(ranked.select("rank", "p_fake", "story").to_dicts(), claims, strict=True):
        yield place | {"claim": ReadClaim.of(record).model_dump(mode="json", exclude_defaults=True)}


def reason(claim: Explanation) -> dict[str, Any]:
    return {"flags": claim.flags, "reason": claim.reason, "match": claim.match}


def evidence(claim: Explanation) -> dict[str, Any]:
    """The telling part of an explanation. `pieces` are its text, each with any effect."""
    smallest = SMALLEST_EFFECT * claim.score * (1 - claim.score)
    words = [word for word in claim.words[:WORDS_SHOWN] if abs(word.effect) > max(smallest, 0.001)]
    matches = [past for past in claim.similar if past.p_same >= PROBABLE]
    return {
        "pieces": marked(claim.text, {word.word: word.effect for word in words}),
        "words": words,
        "node_types": claim.node_types,
        "attributes": [{"name": str(each), "effect": each.effect} for each in claim.attributes],
        "matches": matches,
        "others": claim.similar[len(matches) : PAST_CLAIMS_SHOWN],
    }


def workbook(predictor: Predictor, parts: list[Records]) -> bytes:
    ranked = queue_with_claims(predictor, parts)
    with TemporaryDirectory() as folder:
        write_queue(ranked, out := Path(folder, "queue.xlsx"))
        return out.read_bytes()

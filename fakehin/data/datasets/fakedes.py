"""The Spanish Fake News Corpus (Posadas-Durán and others), as the FakeDeS 2021 task split it."""

from dataclasses import replace

import polars as pl

from fakehin import console
from fakehin.data.base import Dataset
from fakehin.data.datasets.builtin import About, RewritingLayout, rewritten, with_headline
from fakehin.data.datasets.download import Download
from fakehin.data.records import Records
from fakehin.data.tables.cells import usual_separators
from fakehin.data.tables.layout import Layout
from fakehin.data.tables.node_layout import NodeLayout
from fakehin.data.tables.sheet import Sheet
from fakehin.data.tables.verdicts import Verdicts
from fakehin.plugins import base
from fakehin.text.normal_forms import name_key

_REPOSITORY, _COMMIT = "jpposadas/FakeNewsCorpusSpanish", "732f4870abd8d3f5ab4956fd92b040a7913614e3"
_FILES = {"train": "train.xlsx", "val": "development.xlsx", "test": "test.xlsx"}
_TOPICS = {
    "ambiental": "Environment",
    "ciencia": "Science",
    "deporte": "Sport",
    "economia": "Economy",
    "educacion": "Education",
    "entretenimiento": "Entertainment",
    "internacional": "International",
    "politica": "Politics",
    "salud": "Health",
    "seguridad": "Security",
    "sociedad": "Society",
}
_FACT_CHECKERS = ("afpfactual", "afp factual", "agencia efe", "colombia check", "maldita")
# What the corpus's makers did to the training and development texts, and not to the test texts.
_MASKS = {
    r"https?://\S+|\bwww\.\S+": "*URL*",
    r"\*PHONE\*": "*NUMBER*",  # mostly ranges of years
    r"\b\d+([.,]\d+)*\b": "*NUMBER*",
    r"\$": "USD",
    "€": "EUR",
    "[\u201c\u201d]": '"',
    "[\u2018\u2019]": "'",
    r"\s+": " ",
}


class FakeDeS(Dataset):
    """News in Spanish, with its topics (the Spanish Fake News Corpus)."""

    class Options(base.Options):
        publisher: bool = False

    download = Download(
        folder="fakedes",
        url=f"https://raw.githubusercontent.com/{_REPOSITORY}/{_COMMIT}",
        sha256="d9db9f9424424ef6d2c80f46c22a4eae0582b1230dd605a6d2501172523d54ca",
        files=tuple(_FILES.values()),
    )
    about = About(
        articles=1543,
        source=f"https://github.com/{_REPOSITORY}/tree/{_COMMIT}",
        licence="CC BY 4.0",
        citation="J. P. Posadas-Durán, H. Gómez-Adorno, G. Sidorov and J. J. M. Escobar. Detection of fake "
        "news in a new corpus for the Spanish language. Journal of Intelligent & Fuzzy Systems 36(5), 2019.",
    )

    def __init__(self, options: Options | None = None) -> None:
        super().__init__(options)
        self.node_types = {"topic": "tfidf"} | ({"publisher": "identity"} if self.options.publisher else {})

    def records(self) -> Records:
        folder = self.download.locate()
        if self.options.publisher:
            console.warn(
                "In this corpus the publisher all but gives the label away. "
                "Scores with it cannot be compared with published ones."
            )
        return Records.join(
            _as_part(records, part)
            for part, name in _FILES.items()
            for records in self.read(folder / name, labelled=True)
        )

    def layout(self) -> Layout:
        nodes = [NodeLayout("topic", usual_separators("topic"))]
        nodes += [NodeLayout("publisher", [], column="source")] if self.options.publisher else []
        return RewritingLayout(Verdicts.of(self.labels), nodes, label_column="category", rewrite=_alike)


def _as_part(records: Records, part: str) -> Records:
    """Each file numbers its rows from 1. Its other columns go: sources, links and headlines all leak."""
    articles = records.articles.with_columns(id=f"{part}-" + pl.col("id"), split=pl.lit(part))
    topics = records.links["topic"].group_by("row").agg(topic=pl.col("name").str.join(";"))
    rows = articles.select(row=pl.int_range(pl.len()))
    columns = rows.join(topics, on="row", how="left", maintain_order="left").drop("row")
    return replace(records, articles=articles, columns=columns)


def _alike(sheet: Sheet) -> Sheet:
    """Make any table look like the training file, whose texts open with their headlines."""
    headline = _masked(pl.lit(sheet.find("headline"), pl.String))
    sheet = rewritten(sheet, ["text"], lambda text: with_headline(headline, _masked(text)))
    sheet = rewritten(
        sheet, ["topic", "topics"], lambda name: name_key(name).replace_strict(_TOPICS, default=name)
    )
    return rewritten(
        sheet, ["source", "publisher"], lambda name: pl.when(~name_key(name).is_in(_FACT_CHECKERS)).then(name)
    )


def _masked(text: pl.Expr) -> pl.Expr:
    for pattern, mask in _MASKS.items():
        text = text.str.replace_all(pattern, mask)
    return text

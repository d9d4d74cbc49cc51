"""Tables of text, set in Markdown and in LaTeX. Users' text stays text in both."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from fakehin.console import printable

_LATEX = {character: "\\" + character for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",
    "±": r"$\pm$",
}


class Bold(str):
    """A cell that stands out."""


class Table(NamedTuple):
    """The first column names the rows. The others hold figures, unless the table is one of `words`."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    legend: Sequence[str] = ()
    notes: Sequence[str] = ()
    words: bool = False


def markdown(tables: Iterable[Table]) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"([\\`*_\[\]<>|&#~$])", r"\\\1", _one_line(text))

    sections = []
    for table in tables:
        header, *body = _cells(table, "**{}**", escaped)
        rules = [":--", *[":--" if table.words else "--:"] * len(header[1:])]
        lines = [f"| {' | '.join(cells)} |" for cells in (header, rules, *body)]
        sections += [
            f"## {escaped(table.title)}",
            "\n".join(lines),
            *map(escaped, filter(None, [" ".join(table.legend), *table.notes])),
        ]
    return "\n\n".join(sections) + "\n"


def latex(tables: Iterable[Table]) -> str:
    def escaped(text: str) -> str:
        return _one_line(text).translate(str.maketrans(_LATEX))

    lines = [r"% Needs \usepackage{booktabs,graphicx}"]
    for table in tables:
        header, *body = _cells(table, r"\textbf{{{}}}", escaped)
        caption = escaped(" ".join([f"{table.title}.", *table.legend, *table.notes]))
        columns = "l" + ("l" if table.words else "r") * len(header[1:])
        lines += ["", r"\begin{table}", r"\centering", rf"\caption{{{caption}}}", r"\smallskip"]
        lines += [r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"]
        lines += [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", " & ".join(header) + r" \\", r"\midrule"]
        lines += [" & ".join(cells) + r" \\" for cells in body]
        lines += [r"\bottomrule", r"\end{tabular}}", r"\end{table}"]
    return "\n".join(lines) + "\n"


def _one_line(text: str) -> str:
    return " ".join(printable(text).split())


def _cells(table: Table, bold: str, escaped: Callable[[str], str]) -> list[list[str]]:
    return [
        [bold.format(escaped(cell)) if isinstance(cell, Bold) else escaped(cell) for cell in row]
        for row in (table.header, *table.rows)
    ]

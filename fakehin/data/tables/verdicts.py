"""Reading labels as people spell them. Whether one means fake or real is known or given, never guessed."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import polars as pl

from fakehin import console
from fakehin.data.labels import FAKE, POLITIFACT_SCALE, REAL, Labels
from fakehin.data.tables.sheet import Sheet, header_words
from fakehin.errors import UserError, counted, listing, unknown
from fakehin.text.normal_forms import NAME_KEYS

_SIDES = {
    **dict.fromkeys((*POLITIFACT_SCALE.fake, FAKE), FAKE),
    **dict.fromkeys((*POLITIFACT_SCALE.real, REAL), REAL),
}
"""The labels whose meaning is known, from the least true to the most."""

_SPELLINGS = {name.replace("-", ""): name for name in _SIDES} | {
    "pantsonfire": "pants-fire",
    "barelytrue": "mostly-false",
}
_FLIPS = {"full flop", "half flip", "no flip"}
"""PolitiFact's rulings on whether someone changed their position. They say nothing about truth."""
_DASHES = ("-", "--", "---")
_PLACEHOLDERS = ("", "?", "na", "n/a", "#n/a", "nan", "null", "_", ".", "...", *_DASHES)

_BOOLEANS = {"true", "false"}
_GRADE = re.compile(r"\b(true|false|fake|real|pants|mixture|misleading)\b")
_TALLY_WORDS = {
    *_BOOLEANS,
    *("fake", "fakes", "pants", "misleading", "verdict", "verdicts", "ruling", "rulings"),
}
_VERDICT_WORDS = {
    *("label", "labels", "class", "category", "verdict", "rating", "ruling", "veracity", "truth", "true"),
    *("truthfulness", "real", "etiqueta", "veredicto", "calificacion", "veracidad"),
}
_NEUTRAL_WORDS = {
    *("is", "or", "of", "our", "final", "gold", "ground", "binary", "textual", "review", "value"),
    *("claim", "statement", "article", "news", "fact", "check", "factcheck", "alternate", "name"),
}


def label_keys(spellings: Iterable[str], text_version: int = 2) -> list[str]:
    """What labels are matched by: `Pants on Fire!` is `pants-fire` and `1.0` is `1`, but `A-` is not `A`."""
    written = list(spellings)
    cell, name_key = pl.lit(pl.Series(written, dtype=pl.String)), NAME_KEYS[text_version]
    if text_version == 1:
        keys = name_key(cell).str.strip_chars_end("!.")
    else:
        cell = cell.str.replace_all("[\u2010-\u2015\u2212]", "-")
        keys = name_key(cell).str.strip_chars_end("!.").replace("", None).fill_null(cell.str.strip_chars())
    return [
        re.sub(r"[.,]0+$", "", spelling)
        if re.fullmatch(r"-?\d+([.,]\d+)?", spelling)
        else _SPELLINGS.get(re.sub(r"[\s!.'\"\u2010-\u201d]", "", key), key)
        for spelling, key in zip(written, pl.select(keys).to_series(), strict=True)
    ]


@dataclass(frozen=True)
class Verdicts:
    """A dataset's labels, and the label that each key stands for. None stands for no verdict."""

    labels: Labels
    meanings: Mapping[str, str | None]
    text_version: int = 2

    @classmethod
    def of(cls, labels: Labels, text_version: int = 2) -> "Verdicts":
        named = dict(zip(label_keys(labels.names, text_version), labels.names, strict=True))
        return cls(labels, dict.fromkeys(_PLACEHOLDERS) | named, text_version)

    @classmethod
    def infer(
        cls,
        cells: pl.Series,
        fake: Sequence[str] = (),
        real: Sequence[str] = (),
        ignore: Sequence[str] = (),
        merge: Mapping[str, Sequence[str]] | None = None,
        scale: Sequence[str] = (),
        text_version: int = 2,
    ) -> "Verdicts":
        """Work out a column's labels from its cells and from what the user has said of them."""
        keys = partial(label_keys, text_version=text_version)
        merged = {key: label for label, sources in (merge or {}).items() for key in keys(sources)}
        targets = dict(zip(merged, keys(merged.values()), strict=True))

        def resolve(spellings: Iterable[str]) -> list[str]:
            return [targets.get(key, key) for key in keys(spellings)]

        # A label is shown as the user's settings spell it, or else as the column most often does.
        counts = cells.drop_nulls().rename("cell").value_counts().sort("count", "cell", descending=True)
        spellings = [*merged.values(), *scale, *counts["cell"]][::-1]
        shown = dict(zip(keys(spellings), spellings, strict=True))
        shown = {key: key if key in _SIDES or _is_number(key) else name for key, name in shown.items()}
        declared = {*resolve([*fake, *real, *scale]), *targets.values()}
        written = set(resolve(counts["cell"]))
        if written & {"+", "++"} and text_version > 1:  # beside a plus, a dash is a minus
            declared |= set(_DASHES)
        present = {key for key in written if key in declared or key not in _PLACEHOLDERS}
        for flag, given in (("--fake-label", fake), ("--real-label", real), ("--ignore-label", ignore)):
            _check_present(flag, dict(zip(resolve(given), given, strict=True)), present, shown, cells.name)

        ignored = set(resolve(ignore))
        if present & set(_SIDES) and text_version > 1:
            ignored |= (present & _FLIPS) - declared
        chosen = _given_sides(present, set(resolve(fake)), set(resolve(real)), ignored)
        named_by_user = "false" in (*targets.values(), *resolve(scale[:1]))
        sides = _sides(present, chosen, named_by_user or _of_verdicts(cells.name))
        if unclear := (present & _BOOLEANS) - ignored - set(sides):
            console.warn(
                f"In a column called {cells.name!r}, {max(unclear)!r} could mean fake or real. "
                "Say which label means fake with --fake-label."
            )
        kept, ordered = _in_order(present - ignored, resolve(scale), sides, shown)
        labels = Labels(
            names=tuple(shown[key] for key in kept),
            fake=tuple(shown[key] for key in kept if sides.get(key) == FAKE),
            real=tuple(shown[key] for key in kept if sides.get(key) == REAL),
            ordered=ordered,
        )
        meanings = {**cls.of(labels, text_version).meanings, **dict.fromkeys(ignored)}
        meanings |= {key: meanings[target] for key, target in targets.items() if target in meanings}
        return cls(labels, meanings, text_version)

    def read(self, sheet: Sheet, cells: pl.Series) -> pl.Series:
        """Each cell's label, or null."""
        spellings = cells.drop_nulls().unique(maintain_order=True).to_list()
        found = dict(zip(spellings, label_keys(spellings, self.text_version), strict=True))
        present = set(found.values())
        if (present & _BOOLEANS) - set(self.meanings) and not (_graded(present) or _of_verdicts(cells.name)):
            raise UserError(
                f"{sheet.source}: in a column called {cells.name!r}, 'true' could mean fake. "
                f"Write {listing(self.labels.names)} there or, if it means real, call the column 'verdict'."
            )
        meanings = {**dict.fromkeys(_FLIPS), **self._understood(), **self.meanings}
        if strangers := [spelling for spelling, key in found.items() if key not in meanings]:
            raise UserError(
                f"{sheet.place(cells.is_in(strangers))}: unknown labels in {cells.name!r}: "
                f"{listing((stranger[:40] for stranger in strangers), 5)}. "
                f"Use {listing(self.labels.names)}, or empty the cell to leave its row out."
            )
        labels = pl.Series([meanings[key] for key in found.values()], dtype=pl.String)
        return cells.replace_strict(pl.Series(spellings, dtype=pl.String), labels, default=None)

    def report(self, cells: pl.Series, labels: pl.Series) -> None:
        """Say how each label was read, and how many rows have none."""
        table = pl.DataFrame({"cell": cells, "label": labels})
        groups = table.group_by("label").agg(pl.len(), pl.col("cell").drop_nulls().unique().sort())
        found = {label: (count, spellings) for label, count, spellings in groups.iter_rows()}
        sides = dict.fromkeys(self.labels.fake, FAKE) | dict.fromkeys(self.labels.real, REAL)
        lines = [f"Labels in {cells.name!r}:"]
        for label in self.labels.names:
            count, spellings = found[label]
            written = "" if spellings == [label] else f", written {listing(map(repr, spellings), 4)}"
            lines.append(
                f"  {label} -> {sides.get(label, 'neither side')} ({counted(count, 'row')}{written})"
            )
        if ignored := labels.null_count() - cells.null_count():
            flips = set(label_keys(found[None][1])) <= _FLIPS
            why = "a ruling on a change of position, not on truth" if flips else "an ignored label"
            lines.append(f"  Left out: {counted(ignored, 'row')} with {why} ({listing(found[None][1])}).")
        if cells.null_count():
            lines.append(f"  Left out: {counted(cells.null_count(), 'row')} with no label.")
        console.note("\n".join(lines))

    def tallied_in(self, cells: pl.Series) -> bool:
        """Whether a column seems to count verdicts, as LIAR2's `mostly_true_counts` does."""
        words = header_words(cells.name)
        labels = (header_words(label) for label in self.labels.names)
        if not (words & _TALLY_WORDS or any(label and label <= words for label in labels)):
            return False
        numbers = cells.drop_nulls().str.contains(r"^[\d\s.,%]+$")
        return self.text_version > 1 and 2 * numbers.sum() > numbers.len()

    def _understood(self) -> dict[str, str]:
        """Well-known labels that the dataset lacks. With two labels, each maps to the one on its side."""
        sides = {FAKE: self.labels.fake, REAL: self.labels.real}
        two = len(self.labels.names) == 2
        return {key: sides[side][0] if two and sides[side] else key for key, side in _SIDES.items()}


def _is_number(key: str) -> bool:
    return bool(re.fullmatch(r"-?\d+(\.\d+)?", key))


def _check_present(
    flag: str, given: Mapping[str, str], present: set[str], shown: Mapping[str, str], column: str
) -> None:
    """Raise if no row has any of the labels, which suggests a typo. If some are there, only warn."""
    absent = [name for key, name in given.items() if key not in present and key not in shown]
    if absent and len(absent) == len(given) and flag != "--ignore-label":
        problem = unknown("label", absent[0], sorted(shown[key] for key in present))
        fix = ' In YAML, "yes" and "no" need quotes.' if present & {"yes", "no"} else ""
        raise UserError(f"{flag}: {problem}{fix}")
    if absent:
        console.warn(f"{flag} names {listing(absent)}, which no row of {column!r} has.")


def _given_sides(present: set[str], fake: set[str], real: set[str], ignored: set[str]) -> dict[str, str]:
    if torn := (fake & real) | (ignored & (fake | real)):
        raise UserError(f"A label is fake, real or ignored, but {listing(sorted(torn))} is given as two.")
    return dict.fromkeys(fake & present, FAKE) | dict.fromkeys(real & present, REAL)


def _sides(present: set[str], given: dict[str, str], of_verdicts: bool) -> dict[str, str]:
    """Each label's side. `true` and `false` need evidence, as they could answer "debunked?" too."""
    known = {key: side for key, side in _SIDES.items() if key not in _BOOLEANS}
    told = {key: side for key, side in given.items() if key in _BOOLEANS}
    if _graded(present) or (of_verdicts and not told):
        known = _SIDES
    return _opposite(present, given) | _opposite(_BOOLEANS, told) | known | given


def _opposite(labels: set[str], given: Mapping[str, str]) -> dict[str, str]:
    """Of two labels, one of which has been given a side, the other is on the other side."""
    if len(labels) != 2 or len(given) != 1:
        return {}
    return dict.fromkeys(labels - set(given), REAL if FAKE in given.values() else FAKE)


def _graded(present: set[str]) -> bool:
    """Whether other labels, such as `half-true`, show that `true` and `false` are verdicts."""
    return any(_GRADE.search(key) for key in present - _BOOLEANS)


def _of_verdicts(header: str) -> bool:
    """Whether a header, such as `verdict` or `isTrue`, clearly names a column of verdicts."""
    words = header_words(header) - _NEUTRAL_WORDS
    return words == _BOOLEANS or (bool(words) and words <= _VERDICT_WORDS)


def _in_order(
    kept: set[str], scale: list[str], sides: Mapping[str, str], shown: Mapping[str, str]
) -> tuple[list[str], bool]:
    """The labels in order, and whether that order is a scale from the least true to the most."""
    if scale:
        if missing := kept - set(scale):
            raise UserError(
                f"The scale lacks {listing(sorted(shown[key] for key in missing))}. "
                f"Add each label to `scale`, `merge_labels` or `ignore_labels`."
            )
        return sorted(kept, key=scale.index), True
    if len(kept) == 2 and {sides.get(key) for key in kept} == {FAKE, REAL}:
        return sorted(kept, key=sides.__getitem__), True
    others = sorted(
        kept - set(_SIDES), key=lambda key: (float(key) if _is_number(key) else float("inf"), key)
    )
    return [key for key in _SIDES if key in kept] + others, kept <= {*POLITIFACT_SCALE.names} & {*sides}

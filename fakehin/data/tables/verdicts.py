"""Labels as people spell them, and which side each is on. A side is known or given, never guessed."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from fakehin import console
from fakehin.data.labels import FAKE, POLITIFACT_SCALE, REAL, Labels
from fakehin.data.tables.sheet import Sheet, keys
from fakehin.errors import UserError, counted, listing, unknown

_SIDES = {
    **dict.fromkeys((*POLITIFACT_SCALE.fake, FAKE), FAKE),
    **dict.fromkeys((*POLITIFACT_SCALE.real, REAL), REAL),
}
"""The labels that need no explaining, from the least true to the most."""

_SPELLINGS = {name.replace("-", ""): name for name in _SIDES} | {
    "pantsonfire": "pants-fire",
    "barelytrue": "mostly-false",
}
_PLACEHOLDERS = ("", "?", "na", "n/a", "#n/a", "nan", "null")
_ASKS_IF_FAKE = re.compile("fake|fals|hoax|misinfo|disinfo|rumou?r|mislead", re.IGNORECASE)


def label_keys(spellings: Iterable[str]) -> list[str]:
    """What labels are matched by: `Pants on Fire!` is `pants-fire`, and `1.0` is `1`."""
    written = list(spellings)
    return [
        re.sub(r"[.,]0+$", "", spelling)
        if re.fullmatch(r"-?\d+([.,]\d+)?", spelling)
        else _SPELLINGS.get(re.sub(r"[\s!.'\"\u2010-\u201d]", "", key), key.rstrip("!."))
        for spelling, key in zip(written, keys(written), strict=True)
    ]


@dataclass(frozen=True)
class Verdicts:
    """A dataset's labels, and the label that each key stands for. None stands for no verdict."""

    labels: Labels
    meanings: Mapping[str, str | None]

    @classmethod
    def of(cls, labels: Labels) -> "Verdicts":
        named = dict(zip(label_keys(labels.names), labels.names, strict=True))
        return cls(labels, dict.fromkeys(_PLACEHOLDERS) | named)

    @classmethod
    def infer(
        cls,
        cells: pl.Series,
        fake: Sequence[str] = (),
        real: Sequence[str] = (),
        ignore: Sequence[str] = (),
        merge: Mapping[str, Sequence[str]] | None = None,
        scale: Sequence[str] = (),
    ) -> "Verdicts":
        """Work out a column's labels from its cells and from what the user has said of them."""
        merged = {key: label for label, sources in (merge or {}).items() for key in label_keys(sources)}
        targets = dict(zip(merged, label_keys(merged.values()), strict=True))

        def resolve(spellings: Iterable[str]) -> list[str]:
            return [targets.get(key, key) for key in label_keys(spellings)]

        # A label is shown as the user's settings spell it, or else as the column most often does.
        counts = cells.drop_nulls().rename("cell").value_counts().sort("count", "cell", descending=True)
        spellings = [*merged.values(), *scale, *counts["cell"]][::-1]
        shown = dict(zip(label_keys(spellings), spellings, strict=True))
        shown = {key: key if key in _SIDES or _is_number(key) else name for key, name in shown.items()}
        declared = {*resolve([*fake, *real, *scale]), *targets.values()}
        present = {key for key in resolve(counts["cell"]) if key in declared or key not in _PLACEHOLDERS}
        for flag, given in (("--fake-label", fake), ("--real-label", real), ("--ignore-label", ignore)):
            _check_present(flag, dict(zip(resolve(given), given, strict=True)), present, shown, cells.name)

        ignored = set(resolve(ignore))
        sides = _sides(present, set(resolve(fake)), set(resolve(real)), ignored, cells.name)
        kept, ordered = _in_order(present - ignored, resolve(scale), sides, shown)
        labels = Labels(
            names=tuple(shown[key] for key in kept),
            fake=tuple(shown[key] for key in kept if sides.get(key) == FAKE),
            real=tuple(shown[key] for key in kept if sides.get(key) == REAL),
            ordered=ordered,
        )
        meanings = {**cls.of(labels).meanings, **dict.fromkeys(ignored)}
        meanings |= {key: meanings[target] for key, target in targets.items() if target in meanings}
        return cls(labels, meanings)

    def read(self, sheet: Sheet, cells: pl.Series) -> pl.Series:
        """Each cell's label, or null."""
        spellings = cells.drop_nulls().unique(maintain_order=True).to_list()
        meanings = {**self._understood(), **self.meanings}
        found = dict(zip(spellings, label_keys(spellings), strict=True))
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
            lines.append(
                f"  Left out: {counted(ignored, 'row')} with an ignored label ({listing(found[None][1])})."
            )
        if cells.null_count():
            lines.append(f"  Left out: {counted(cells.null_count(), 'row')} with no label.")
        console.note("\n".join(lines))

    def _understood(self) -> dict[str, str]:
        """Well-known labels that the dataset lacks. Where a side has just one label, they mean that."""
        sides = {FAKE: self.labels.fake, REAL: self.labels.real}
        two = len(self.labels.names) == 2
        return {key: sides[side][0] if two and sides[side] else key for key, side in _SIDES.items()}


def _is_number(key: str) -> bool:
    return bool(re.fullmatch(r"-?\d+(\.\d+)?", key))


def _check_present(
    flag: str, given: Mapping[str, str], present: set[str], shown: Mapping[str, str], column: str
) -> None:
    """A label that no row has is likely a slip, though a standing command may outlive a rare one."""
    absent = [name for key, name in given.items() if key not in present and key not in shown]
    if absent and len(absent) == len(given) and flag != "--ignore-label":
        problem = unknown("label", absent[0], sorted(shown[key] for key in present))
        fix = ' In YAML, "yes" and "no" need quotes.' if present & {"yes", "no"} else ""
        raise UserError(f"{flag}: {problem}{fix}")
    if absent:
        console.warn(f"{flag} names {listing(absent)}, which no row of {column!r} has.")


def _sides(
    present: set[str], fake: set[str], real: set[str], ignored: set[str], column: str
) -> dict[str, str]:
    if torn := (fake & real) | (ignored & (fake | real)):
        raise UserError(f"A label is fake, real or ignored, but {listing(sorted(torn))} is given as two.")
    given = dict.fromkeys(fake & present, FAKE) | dict.fromkeys(real & present, REAL)
    known = _SIDES
    if present - ignored == {"true", "false"} and (given or _ASKS_IF_FAKE.search(column)):
        known = {}  # under `is_fake`, true means fake
        if not given:
            console.warn(
                f"In a column called {column!r}, 'true' could mean fake. Say which with --fake-label."
            )
    elif len(present) != 2 or len(given) != 1:
        return known | given
    opposite = {key: REAL if side == FAKE else FAKE for side in given.values() for key in present}
    return opposite | known | given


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
    return [key for key in _SIDES if key in kept] + others, kept <= set(POLITIFACT_SCALE.names)

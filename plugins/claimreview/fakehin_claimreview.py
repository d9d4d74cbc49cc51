"""Fact-checks in schema.org's ClaimReview markup: `fakehin fit --data claimreview --set data.path=FILE`."""

import datetime
import json
import random
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, field_validator

from fakehin import plugins

_SUFFIXES = (".json", ".jsonl", ".jsonld")
_SPELLINGS = {
    "false": "false, fake, pants on fire, incorrect, wrong, hoax, fabricated, four pinocchios, falso, faux",
    "mostly-false": "mostly false, barely true, partly false, misleading, three pinocchios, engañoso",
    "half-true": "half true, mixture, mixed, partly true, two pinocchios",
    "mostly-true": "mostly true, mostly correct, one pinocchio",
    "true": "true, correct, accurate, verdadero, vrai",
}
_SCALE = tuple(_SPELLINGS)
_RATINGS = {rating: label for label, ratings in _SPELLINGS.items() for rating in ratings.split(", ")}


class ClaimReview(plugins.Dataset):
    """Fact-checks as their publishers mark them up, in schema.org's ClaimReview JSON.

    The text is `claimReviewed` and the creator is whoever made the claim. The review's own headline and
    body give the verdict away, and are never read. A rating is read by its name, or else by its number.
    """

    api_version = 1
    labels = plugins.Labels(_SCALE, fake=_SCALE[:2], real=_SCALE[2:], ordered=True)
    node_types = {"creator": "identity"}

    class Options(plugins.Options):
        path: Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())]
        """A JSON or JSON Lines file, or a folder of them. Reviews may be nested, as in a DataFeed."""
        ratings: dict[str, str | bool | None] = {}
        """The label of each further rating, or null to leave its reviews out."""

        @field_validator("ratings")
        @classmethod
        def _known_labels(cls, ratings: dict[str, Any]) -> dict[str, str | None]:
            # YAML reads a bare true or false as a boolean.
            labels = {_key(name): None if to is None else str(to).lower() for name, to in ratings.items()}
            if not set(labels.values()) <= {*_SCALE, None}:
                raise ValueError(f"each rating must mean one of {', '.join(_SCALE)}, or null.")
            return labels

    def records(self) -> plugins.Records:
        return self._records(self.options.path, labelled=True)

    def read(self, path: Path, labelled: bool) -> Iterator[plugins.Records]:
        """New claims come as ClaimReview JSON too, or as an ordinary table."""
        if path.is_dir() or (path.suffix in _SUFFIXES and any(_reviews(_parse(path)))):
            return iter([self._records(path, labelled)])
        return super().read(path, labelled)

    @classmethod
    def sample_options(cls, folder: Path) -> dict[str, Any]:
        """A synthetic feed, so that `fakehin plugins check claimreview` needs no file."""
        chance = random.Random(0)
        reviews = [
            {
                "@type": "ClaimReview",
                "datePublished": str(datetime.date(2020, 1, 1) + datetime.timedelta(day)),
                "claimReviewed": f"{chance.choice(['Rents', 'Wages', 'Taxes'])} rose by {day} percent.",
                "itemReviewed": {"author": {"name": f"Speaker {day % 5}"}},
                "reviewRating": {"ratingValue": 1 + day % 5},
            }
            for day in range(100)
        ]
        (folder / "feed.json").write_text(json.dumps(reviews))
        return {"path": folder / "feed.json"}

    def _records(self, path: Path, labelled: bool) -> plugins.Records:
        files = (
            sorted(file for file in path.rglob("*") if file.suffix in _SUFFIXES) if path.is_dir() else [path]
        )
        reviews = [review for file in files for review in _reviews(_parse(file))]
        if not reviews:
            raise plugins.UserError(f'{path} holds no object whose "@type" is "ClaimReview".')
        unread: Counter[str] = Counter()
        records = []
        for review in reviews:
            claim, text = _one(review.get("itemReviewed")), _text(review.get("claimReviewed"))
            creators = [name for author in _many(claim.get("author")) if (name := _text(author))]
            label = self._label(_one(review.get("reviewRating")), unread) if labelled and text else None
            date = _date(review.get("datePublished")) or _date(claim.get("datePublished"))
            columns = {"text": text, "creator": "; ".join(creators), "checker": _text(review.get("author"))}
            columns["url"] = _text(review.get("url"))
            records.append(plugins.Record(text, label, {"creator": creators}, date=date, columns=columns))
        if unread:
            commonest = ", ".join(repr(name[:40]) for name, _ in unread.most_common(5))
            plugins.warn(
                f"Left out {unread.total():,} reviews with an unknown rating, such as {commonest}. "
                "Give those labels in data.ratings."
            )
        return plugins.Records.of(records)

    def _label(self, rating: dict[str, Any], unread: Counter[str]) -> str | None:
        name = _text(rating.get("alternateName") or rating.get("name"))
        for known in (self.options.ratings, _RATINGS):
            if _key(name) in known:
                return known[_key(name)]
        try:  # 1 and 5 are schema.org's defaults
            worst, best = float(rating.get("worstRating", 1)), float(rating.get("bestRating", 5))
            truth = (float(rating["ratingValue"]) - worst) / (best - worst)
        except (KeyError, TypeError, ValueError, ZeroDivisionError):
            truth = -1
        if 0 <= truth <= 1:
            return _SCALE[round(truth * (len(_SCALE) - 1))]
        unread[name] += 1
        return None


def _parse(file: Path) -> Any:
    try:
        content = file.read_bytes()
        if file.suffix == ".jsonl":
            return [json.loads(line) for line in content.splitlines() if line.strip()]
        return json.loads(content)
    except OSError as error:
        raise plugins.UserError(f"Cannot read {file}: {error.strerror}.") from None
    except ValueError as error:
        raise plugins.UserError(f"{file} is not valid JSON: {error}.") from None


def _reviews(value: Any) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict) and any(
        str(kind).endswith("ClaimReview") for kind in _many(value.get("@type"))
    ):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _reviews(inner)


def _many(value: Any) -> list[Any]:
    """In JSON-LD, any property may have one value or a list of them."""
    return value if isinstance(value, list) else [value]


def _one(value: Any) -> dict[str, Any]:
    return next((item for item in _many(value) if isinstance(item, dict)), {})


def _text(value: Any) -> str:
    """A string, or the name or value of an object."""
    first = next(iter(_many(value)), None)
    if isinstance(first, dict):
        return _text(first.get("name") or first.get("@value"))
    return "" if first is None else str(first).strip()


def _key(rating: str) -> str:
    return " ".join(re.findall(r"\w+", rating.casefold()))


def _date(value: Any) -> datetime.date | None:
    try:
        return datetime.date.fromisoformat(_text(value)[:10])
    except ValueError:
        return None

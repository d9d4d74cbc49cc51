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

    Saved responses of Google's Fact Check API (`claims:search`) are read too, with a row for each review.
    The text is `claimReviewed` and the creator is whoever made the claim. The review's own headline and
    body give the verdict away, and are never read. A rating is read by its name. Its number says nothing
    sure, as publishers count both ways, so one with no name gets a label only from `ratings`.
    """

    api_version = 1
    labels = plugins.Labels(_SCALE, fake=_SCALE[:2], real=_SCALE[2:], ordered=True)
    node_types = {"creator": "identity"}

    class Options(plugins.Options):
        path: Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())]
        """A JSON or JSON Lines file, or a folder of them. Reviews may be nested, as in a DataFeed."""
        ratings: dict[str, str | None] = {}
        """The label of each further rating, by name or if nameless by number. Null leaves its reviews out."""

        @field_validator("ratings", mode="before")
        @classmethod
        def _known_labels(cls, ratings: Any) -> dict[str, str | None]:
            if not isinstance(ratings, dict):
                raise ValueError("give a mapping of ratings to labels.")
            # YAML reads a bare true or false as a boolean, and 1 as a number.
            labels = {_key(str(name)): to if to is None else str(to).lower() for name, to in ratings.items()}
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
                "reviewRating": {"alternateName": _SCALE[day % 5]},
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
            raise plugins.UserError(
                f'{path} holds no object whose "@type" is "ClaimReview", and no claim with a "claimReview".'
            )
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
        name = _text(rating.get("alternateName") or rating.get("name")) or _text(rating.get("ratingValue"))
        for known in (self.options.ratings, _RATINGS):
            if _key(name) in known:
                return known[_key(name)]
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
    elif isinstance(value, dict) and "text" in value and "claimReview" in value:
        yield from (_from_google(value, _one(review)) for review in _many(value["claimReview"]) or [{}])
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _reviews(inner)


def _from_google(claim: dict[str, Any], review: dict[str, Any]) -> dict[str, Any]:
    """A review in the Fact Check API's words, in schema.org's."""
    publisher = _one(review.get("publisher"))
    return {
        "claimReviewed": claim["text"],
        "itemReviewed": {"author": claim.get("claimant"), "datePublished": claim.get("claimDate")},
        "author": publisher.get("name") or publisher.get("site"),
        "url": review.get("url"),
        "datePublished": review.get("reviewDate"),
        "reviewRating": {"alternateName": review.get("textualRating")},
    }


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
    """Case and punctuation are ignored, but for a number's, and in a rating that is only a sign."""
    if re.fullmatch(r"-?\d+(\.\d+)?", rating):
        return f"{float(rating):g}"
    return " ".join(re.findall(r"\w+", rating.casefold())) or rating


def _date(value: Any) -> datetime.date | None:
    try:
        return datetime.date.fromisoformat(_text(value)[:10])
    except ValueError:
        return None

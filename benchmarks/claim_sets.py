"""Claims with known matches, from the datasets under $FAKEHIN_DATA, for the two matching scripts.

politifact-pairs.csv has the ids of PolitiFact claims, each beside the claim with the likest characters. They
were drawn evenly from six bands of likeness, and `weight` is how many claims each stands for. `same` is
model-labelled: 1 where a fact-check of one would settle the other.

politifact-rewordings.csv has synthetic, model-written tips that put such claims in other words.
"""

import os
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from fakehin.config import Choice
from fakehin.data.loading import load_data
from fakehin.featurizers.transformer import Transformer
from fakehin.text.copies import near_copies
from fakehin.text.inverted_index import NO_ITEM
from fakehin.text.matching import ClaimIndex
from fakehin.text.similarity import Meaning

DATA = Path(os.environ.get("FAKEHIN_DATA", "."))


@dataclass(frozen=True)
class ClaimSet:
    """`claim` numbers the archive's rows, alike for repeats, and `wanted` has such a number for each tip."""

    tips: pl.Series
    archive: pl.Series
    claim: np.ndarray
    wanted: np.ndarray

    def index(self, embed=None):
        return ClaimIndex(self.archive, embed and Meaning(embed, self.archive))

    def right(self, rows):
        return (self.claim[rows] == self.wanted[:, None]) & (rows != NO_ITEM)

    def part(self, tips, rows):
        return ClaimSet(self.tips[tips], self.archive[rows], self.claim[rows], self.wanted[tips])

    def without_answers(self, rounds=2):
        """The tips in a few parts, each against the archive less its right claims and their copies."""
        for start in range(rounds):
            tips = np.arange(start, len(self.tips), rounds)
            yield self.part(tips, np.flatnonzero(~np.isin(self.claim, self.wanted[tips])))

    def fragments(self, count, rng):
        """Tips of one or two words from the archive, which are the same as no claim."""
        sentences = self.archive.gather(rng.choice(len(self.archive), count)).str.split(" ").to_list()
        tips = [" ".join(words[rng.integers(len(words)) :][: rng.integers(1, 3)]) for words in sentences]
        return replace(self, tips=pl.Series(tips), wanted=np.full(count, -1))

    def small(self, size, count, rng):
        """Archives of about `size` claims, half of them answers to some of the tips."""
        for _ in range(count):
            tips = rng.choice(len(self.tips), max(min(size, 100), 20), replace=False)
            answers = np.flatnonzero(np.isin(self.claim, self.wanted[tips[: min(size, 100) // 2]]))
            yield self.part(
                tips, np.union1d(answers, rng.choice(len(self.archive), size - min(size, 100) // 2))
            )


def encoder():
    featurizer = Transformer(Transformer.Options())
    featurizer.fit([])
    return featurizer.transform


def snopes():
    return pl.read_csv(DATA / "checkthat2020" / "verified_claims.docs.tsv", separator="\t")


def tweets(part):
    """The text of each tweet that has a match, and the `rows` of its matches."""
    folder = DATA / "checkthat2020" / part
    texts = pl.read_csv(folder / "tweets.queries.tsv", separator="\t", new_columns=["id", "text"])
    names = ["id", "zero", "rows", "relevant"]
    pairs = pl.read_csv(
        folder / "tweet-vclaim-pairs.qrels", separator="\t", has_header=False, new_columns=names
    )
    return texts.join(
        pairs.group_by("id").agg(pl.col("rows").unique().sort()), on="id", maintain_order="left"
    )


def checkthat(*parts, titles=True):
    claims, asked = snopes(), pl.concat(map(tweets, parts))
    numbers, bare = near_copies(claims["vclaim"]), claims["vclaim"].str.strip_chars()
    archive = bare + " " + claims["title"].str.strip_chars() if titles else claims["vclaim"]
    return ClaimSet(asked["text"], archive, numbers, numbers[asked["rows"].list.first()])


def titles(start, stop):
    """Snopes' titles as tips for its claims: short texts on both sides."""
    rows = np.random.default_rng(0).permutation(snopes().height)[start:stop]
    claims = checkthat("train", titles=False)
    return replace(claims, tips=snopes()["title"][rows], wanted=claims.claim[rows])


def spanish(part):
    """FakeDeS's headlines as tips for the openings of its articles."""
    table = pl.read_excel(DATA / "fakedes" / f"{part}.xlsx").select("Headline", "Text")
    rows = [[cell.replace("*NUMBER*", "") for cell in row] for row in table.rows()]
    openings = pl.Series([text.replace(headline, "").strip()[:400] for headline, text in rows])
    numbers = near_copies(openings)
    return ClaimSet(pl.Series([headline for headline, _ in rows]), openings, numbers, numbers)


def articles():
    """BuzzFeed's long articles as tips: for their openings among Snopes' claims, and for their ends."""
    texts = load_data(Choice(name="buzzfeed")).records.articles["text"]
    texts = texts.filter(texts.str.len_chars() > 1200)
    numbers, half = near_copies(texts.str.slice(200, 800)), texts.str.len_chars() // 2
    archive = pl.concat([texts.str.head(200), snopes()["vclaim"]])
    others = numbers.max() + 1 + np.arange(len(archive) - len(texts))
    return [
        ClaimSet(texts.str.slice(200), archive, np.append(numbers, others), numbers),
        ClaimSet(texts.str.head(half), texts.str.slice(half), numbers, numbers),
    ]


def rulings():
    table = pl.read_csv(DATA / "politifact-archive" / "verdicts.csv")
    return table.filter(~pl.col("ruling").str.contains("flip|flop"))


def rewordings(half):
    tips, past = pl.read_csv(Path(__file__).with_name("politifact-rewordings.csv"))[half::2], rulings()
    numbers = near_copies(past["claim"])
    wanted = tips["match_id"].replace_strict(past["id"], numbers).to_numpy()
    return ClaimSet(tips["text"], past["claim"], numbers, wanted)


def politifact():
    """Claims against the rest of a desk's archive. `wanted` is the claim that each was labelled beside."""
    pairs = pl.read_csv(Path(__file__).with_name("politifact-pairs.csv"))
    rest = rulings().filter(~pl.col("id").is_in(pairs["id"].implode()))
    tips = pairs.join(rulings(), on="id", maintain_order="left")["claim"]
    wanted = pairs["match_id"].replace_strict(rest["id"], np.arange(rest.height)).to_numpy()
    return ClaimSet(tips, rest["claim"], np.arange(rest.height), wanted), pairs

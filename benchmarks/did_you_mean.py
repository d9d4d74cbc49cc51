"""How often a misspelt or titled name gets the right "did you mean", and a newcomer a needless one.

python benchmarks/did_you_mean.py

It reads the speakers of $FAKEHIN_DATA/politifact-archive. The variants, and the names that are timed, are
synthetic.
"""

import os
import random
import time
from pathlib import Path

import polars as pl

from fakehin.inference.explanation.known_names import KnownNames
from fakehin.text.normal_forms import name_key

NEWCOMERS_FROM, PARTS = "2015", 20
"""The rules were chosen on the speakers from before that year."""
random.seed(0)


def slip(name):
    place = random.randrange(len(name) - 1)
    start, one, other, end = name[:place], name[place], name[place + 1], name[place + 2 :]
    return (
        start + random.choice([other, one + one + other, other + one, random.choice("aeiou") + other]) + end
    )


VARIANTS = {
    "a title": lambda name: f"{random.choice(['Sen.', 'Dr', 'Former Governor', 'U.S. Rep.'])} {name}",
    "a remark": lambda name: f"{name} (D-Ohio)",
    "a plural or singular": lambda name: name[:-1] if name.endswith("s") else f"{name}s",
    "a slip anywhere": slip,
}


def keys(names):
    return pl.select(name_key(pl.lit(pl.Series(names)))).to_series().to_list()


def main():
    rows = pl.read_csv(Path(os.environ["FAKEHIN_DATA"], "politifact-archive", "verdicts.csv"))
    speakers = (
        rows.drop_nulls("speaker")
        .group_by(key=name_key(pl.col("speaker")), maintain_order=True)
        .agg(name=pl.first("speaker"), articles=pl.len(), since=pl.min("date"))
        .with_columns(part=pl.int_range(pl.len()) % PARTS)
    )
    newcomers, needless = speakers.filter(pl.col("since") >= NEWCOMERS_FROM), []
    for part in range(PARTS):
        others = KnownNames(speakers.filter(pl.col("part") != part))
        guesses = ((name, others.closest(key)) for key, name, *_ in newcomers.filter(part=part).iter_rows())
        needless += [f"  {name} -> {guess}" for name, guess in guesses if guess]
    print(f"{len(needless)} of {len(newcomers):,} newcomers get a suggestion:", *needless, sep="\n")

    known, taken = KnownNames(speakers), set(speakers["key"])
    for kind, vary in VARIANTS.items():
        varied = zip(speakers["name"], keys([vary(name) for name in speakers["name"]]), strict=True)
        guesses = [(name, known.closest(key)) for name, key in varied if key not in taken]
        right = sum(guess == name for name, guess in guesses) / len(guesses)
        wrong = sum(guess not in (name, None) for name, guess in guesses) / len(guesses)
        print(f"With {kind}: {right:.1%} right and {wrong:.2%} wrong, of {len(guesses):,}")

    words = speakers["key"].str.split(" ")
    firsts, lasts = words.list.first().to_list(), words.list.last().to_list()
    names = list({f"{random.choice(firsts)} {random.choice(lasts)}": 0 for _ in range(200_000)})
    started = time.process_time()
    known = KnownNames(pl.DataFrame({"key": names[:50_000], "name": names[:50_000], "articles": 1}))
    indexed = time.process_time()
    list(map(known.closest, names[50_000:150_000]))
    print(f"CPU seconds to index 50,000 names: {indexed - started:.1f}")
    print(f"To look up 100,000 different unknown ones: {time.process_time() - indexed:.1f}")


if __name__ == "__main__":
    main()

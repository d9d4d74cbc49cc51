"""A synthetic table in which both the words and the creator tell the label, nine times in ten."""

import numpy as np
import polars as pl

SIDES = {"fake": ["kill", "war", "attack", "fight"], "real": ["school", "teacher", "student", "college"]}
FILLER = ["the", "new", "plan", "will", "was", "city", "last", "year", "more", "than"]


def planted(rows=400, seed=0):
    rng = np.random.default_rng(seed)
    labels = rng.choice(list(SIDES), rows)
    shown = [label if rng.random() < 0.95 else rng.choice(list(SIDES)) for label in labels]
    texts = [
        " ".join([*rng.choice(SIDES[side], 2), *rng.choice(FILLER, 6), f"n{n}"])
        for n, side in enumerate(shown)
    ]
    creators = [f"Person {rng.integers(4) + 4 * (side == 'fake')}" for side in shown]
    return pl.DataFrame({"text": texts, "label": labels, "creator": creators})

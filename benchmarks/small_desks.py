"""hgat-plus's log loss, as a multiple of the base rate's, on small and skewed samples of real rulings.

    python benchmarks/small_desks.py verdicts.csv

The file is PolitiFact's archive from the CLEF CheckThat! lab, with `claim`, `speaker`, `ruling` and `date`.
"""

import sys
import tempfile

import numpy as np
import polars as pl
from sklearn.metrics import log_loss

import fakehin
from fakehin import console

DESKS = [(60, 0.9), (200, 0.95), (200, 0.05), (600, 0.97)]
"""Rows, and the share of them that is fake."""
SAMPLES, HELD_OUT = 24, 1000


def trial(archive: pl.DataFrame, rows: int, share: float, seed: int, refit: bool) -> tuple[float, float]:
    """The ratio of log losses and the least probability given. Every other sample keeps all six labels."""
    archive = archive.sample(fraction=1, shuffle=True, seed=seed)
    if seed % 2:
        archive = archive.with_columns(label=pl.col("fake").not_().cast(pl.String))
    fake, real = archive.filter("fake"), archive.filter(fake=False)
    own = pl.concat([fake.head(round(rows * share)), real.head(round(rows * (1 - share)))])
    new = pl.concat([fake.tail(round(HELD_OUT * share)), real.tail(round(HELD_OUT * (1 - share)))])
    # The archive's own dates would put most true claims first, and the rows held out have no such drift.
    own = own.with_columns(pl.col("date").shuffle(seed))
    with tempfile.TemporaryDirectory() as folder, console.silenced():
        own.drop("fake").write_csv(path := f"{folder}/desk.csv")
        table = {"name": "table", "path": path, "date_column": "date", "nodes": {"creator": "speaker"}}
        fitted = fakehin.fit(table, task="binary", refit=refit, out=f"{folder}/run")
        p_fake = fitted.predictor.predict(new["text", "speaker"])["p_fake"].to_numpy()
    ratio = log_loss(new["fake"], p_fake) / log_loss(new["fake"], np.full(len(new), share))
    return ratio, np.minimum(p_fake, 1 - p_fake).min()


if __name__ == "__main__":
    archive = (
        pl.read_csv(sys.argv[1], infer_schema=False)
        .select("speaker", "date", text="claim", label="ruling")
        .filter(~pl.col("label").str.contains("fl[io]p"))
        .unique("text", keep="first", maintain_order=True)
        .with_columns(fake=pl.col("label").str.contains("false|fire|barely"))
    )
    print("rows  fake  refit  mean ratio  worst ratio  least probability")
    for rows, share in DESKS:
        for refit in (False, True):
            trials = [trial(archive, rows, share, 1000 + seed, refit) for seed in range(SAMPLES)]
            ratios, least = np.array(trials).T
            figures = f"{ratios.mean():11.2f} {ratios.max():12.2f} {least.min():18.4f}"
            print(f"{rows:4}  {share:4.0%}  {refit!s:5} {figures}")

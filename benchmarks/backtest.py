"""Time a backtest of 24 months of PolitiFact's archive as a user meets it: the whole command.

python benchmarks/backtest.py [FLAG]...      such as --workers 1
"""

import json
import os
import resource
import sys
import tempfile
from pathlib import Path

from timing import FAKEHIN, run

ARCHIVE = Path(os.environ["FAKEHIN_DATA"], "politifact-archive", "verdicts.csv")
FLAGS = """--text-column=claim --label-column=ruling --id-column=id --date-column=date --node=creator=speaker
--node=venue=venue --task=binary"""


def main(*flags):
    with tempfile.TemporaryDirectory() as folder:
        seconds, peak = run(
            *FAKEHIN, "backtest", f"--data={ARCHIVE}", *FLAGS.split(), f"--out={folder}", *flags
        )
        results = json.loads(Path(folder, "results.json").read_text())
    used, overall = resource.getrusage(resource.RUSAGE_CHILDREN), results["overall"]
    cpu = used.ru_utime + used.ru_stime
    print(f"{len(results['periods'])} periods in {seconds:.1f} s, {cpu:.1f} CPU seconds and {peak:,.0f} MB")
    print(f"{overall['n']:,} rows, with a mean gap of {overall['mean_gap']:.3f}")
    for name in ("model", "speaker_record", "best_constant"):
        scores = overall.get(name, overall)
        print(name, *(f"{key} {scores[key]:.3f}" for key in ("roc_auc", "accuracy", "f1")), sep=", ")


if __name__ == "__main__":
    main(*sys.argv[1:])

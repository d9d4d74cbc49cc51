"""Time HGAT's 40 runs on LIAR (four training ratios, ten folds) as a user meets them: the whole command.

python benchmarks/forty_runs.py [FLAG]...      such as --workers 1
"""

import json
import resource
import subprocess
import sys
import tempfile
import time

RATIOS = (0.2, 0.4, 0.6, 0.8)


def main(*flags):
    command = [sys.executable, "-m", "fakehin", "benchmark", "--data=politifact", "--model=hgat", "--json"]
    command += [f"--train-ratio={ratio}" for ratio in RATIOS]
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        done = subprocess.run([*command, f"--out={folder}", *flags], stdout=subprocess.PIPE, check=True)
        seconds = time.perf_counter() - started
    runs = [run for row in json.loads(done.stdout) for run in row["runs"]]
    training, featurizing = (
        sum(run[key] for run in runs) for key in ("cpu_seconds", "featurizing_cpu_seconds")
    )
    largest = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
    print(f"{len(runs)} runs in {seconds:.1f} s; the largest process took {largest:,.0f} MB")
    print(f"CPU seconds: {training:.1f} training and scoring, {featurizing:.1f} featurizing")


if __name__ == "__main__":
    main(*sys.argv[1:])

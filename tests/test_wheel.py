"""A built wheel does the main job, with only the core's dependencies in sight."""

import os
import subprocess
import sys
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement

ROOT = Path(__file__).parents[1]
JOB = """
import os, sys
import fakehin
from fakehin.cli import run

def status(*arguments):
    try:
        run(list(arguments))
    except SystemExit as stopped:
        return stopped.code

assert fakehin.__file__.startswith(os.environ["PYTHONPATH"])
checkpoint = "--ckpt=run/best.ckpt"
assert status("fit", "--set", "data.articles=300", "--out", "run") == 0
assert status("test", checkpoint) == 0
assert status("predict", checkpoint, sys.argv[1], "--rank", "--out", "queue.xlsx") == 0
assert status("explain", checkpoint, sys.argv[1]) == 0
assert status("report", checkpoint, "--out", "report.html") == 0
assert status("benchmark", "--model", "hgat", "--model", "svm", "--fold", "0", "--max-epochs", "2") == 0
assert status("plugins", "new", "model", "mine", "--out", "mine") == 0
assert status("fit", "--model", "deepwalk") == 2
"""


def needed(name, extras=()):
    """The installed distributions that `name` depends on, directly or not."""
    for requirement in map(Requirement, metadata.requires(name) or ()):
        marker = requirement.marker
        if marker is None or any(marker.evaluate({"extra": extra}) for extra in ("", *extras)):
            yield metadata.distribution(requirement.name)
            yield from needed(requirement.name, requirement.extras)


def test_the_wheel_works_with_no_extras(tmp_path):
    site = tmp_path / "site"
    pip = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
    offline = ["--no-deps", "--no-index", "--no-cache-dir"]
    subprocess.run([*pip, "wheel", *offline, "--no-build-isolation", "-w", tmp_path, ROOT], check=True)
    subprocess.run([*pip, "install", *offline, "--target", site, *tmp_path.glob("*.whl")], check=True)
    for distribution in {found.name: found for found in needed("fakehin")}.values():
        for top in {file.parts[0] for file in distribution.files} - {"..", "__pycache__"}:
            if not (site / top).exists():
                (site / top).symlink_to(distribution.locate_file(top))

    command = [sys.executable, "-S", "-c", JOB, ROOT / "examples" / "new_claims.csv"]
    done = subprocess.run(
        command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(site)}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert 'pip install "fakehin[baselines]"' in done.stderr
    assert all(path.exists() for path in (site / "fakehin" / "py.typed", tmp_path / "queue.xlsx"))

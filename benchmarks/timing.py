"""Timing a whole process."""

import os
import subprocess
import sys
import time

FAKEHIN = [sys.executable, "-m", "fakehin"]


def megabytes(usage):
    return usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def run(*command):
    """A process's seconds and peak memory in MB. Keep the caller small, as a child inherits its peak."""
    started = time.perf_counter()
    process = subprocess.Popen(map(str, command), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"Failed: {command}")
    return time.perf_counter() - started, megabytes(usage)

"""Starting the installed command, and watching what it leaves behind."""

import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

FAKEHIN = shutil.which("fakehin", path=Path(sys.executable).parent)


def start(*arguments, program=(FAKEHIN,), **environment):
    return subprocess.Popen(
        [*program, *map(str, arguments)],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | {"OMP_NUM_THREADS": "1", "CUDA_VISIBLE_DEVICES": ""} | environment,
    )


def finish(process):
    try:
        process.out, process.err = process.communicate(timeout=300)
    finally:
        process.kill()
    return process


def output(process):
    assert finish(process).returncode == 0, process.err
    return process.out


def wait_for(condition, process=None):
    deadline = time.monotonic() + 300
    while not condition():
        assert process is None or process.poll() is None, finish(process).err
        assert time.monotonic() < deadline
        time.sleep(0.02)


def children(process):
    return [int(pid) for pid in Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()]


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]

"""The program of a process that `--devices N` starts."""

import os
import sys
import threading
from pathlib import Path


def _leave_with_the_leader() -> None:
    os.read(sys.stdin.fileno(), 1)  # the leader holds this pipe open until it ends, however it ends
    os._exit(1)


def main(address: str, rank: str, ranks: str, accelerator: str, *plugin_files: str) -> None:
    threading.Thread(target=_leave_with_the_leader, daemon=True).start()
    from fakehin.plugins import registry
    from fakehin.training.launch import Placement
    from fakehin.training.team import Team

    for file in plugin_files:
        registry.load_file(Path(file))
    team = Team(accelerator, launched=Placement(int(rank), int(ranks), int(rank)))
    team.join(address)
    team.follow()


if __name__ == "__main__":
    main(*sys.argv[1:])

"""Several processes on one run.

The first, the leader, does all that a lone process would: it reads, featurizes, saves and prints.
The others only wait for it to hand them a function to run together.
"""

import datetime
import os
import pickle
import re
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import torch
import torch.distributed as dist

from fakehin import console
from fakehin.errors import RunError, UserError
from fakehin.inference.trained_model import choose_device
from fakehin.plugins import registry
from fakehin.training.launch import Placement, placement

Result = TypeVar("Result")

WAIT = datetime.timedelta(days=7)  # followers sit out all the featurizing; a death is noticed at once
GRACE_SECONDS = 15
LOST = "A process of this run has died. What was saved is whole: carry on with --resume."


class Seat(NamedTuple):
    """This process's place among those that work together."""

    rank: int
    ranks: int
    device: torch.device


class Team:
    """`devices` processes started here when first needed, or those that a launcher has started."""

    def __init__(
        self, accelerator: str = "auto", devices: int = 1, launched: Placement | None = None
    ) -> None:
        self._accelerator, self._launched = accelerator, launched
        self._followers: list[subprocess.Popen[bytes]] = []
        self._cleanup = ExitStack()
        self._over = threading.Event()
        if launched:
            index = launched.local_rank if torch.cuda.device_count() > 1 else 0  # SLURM may show each one GPU
            self.seat = Seat(launched.rank, launched.ranks, choose_device(accelerator, index))
        else:
            most = max(os.cpu_count() or 1, 8)
            if choose_device(accelerator, devices - 1).type == "cpu" and devices > most:
                raise UserError(
                    f"--devices {devices} is more than this machine can use. Ask for {most} at most."
                )
            self.seat = Seat(0, devices, choose_device(accelerator))

    @classmethod
    def lead(cls, work: Callable[["Team"], Result], accelerator: str = "auto", devices: int = 1) -> Result:
        """Run `work` on the leader, with the others at its call. Every process gets the result."""
        team = cls(accelerator, devices, placement())
        if team._launched and not dist.is_initialized():
            team.join(_rendezvous())
        if team.seat.rank:
            return team.follow()
        with team._cleanup:
            result = work(team)
            if team._launched:
                team._send(None, result)
            return result

    def together(self, function: Callable[..., Result], *arguments: Any, **leaders_own: Any) -> Result:
        """Call `function(seat, *arguments)` in every process. Only the leader's call gets the keywords."""
        if self.seat.ranks == 1:
            return function(self.seat, *arguments, **leaders_own)
        try:
            if not self._launched and not self._followers:
                self._start_followers()
            self._send(function, arguments)
            return function(self.seat, *arguments, **leaders_own)
        except RuntimeError as error:
            if _is_lost_peer(error):
                raise RunError(LOST) from error
            raise

    def join(self, address: str) -> None:
        on_gpu = self.seat.device.type == "cuda"
        if on_gpu:
            torch.cuda.set_device(self.seat.device)
        backend = "cpu:gloo,cuda:nccl" if on_gpu else "gloo"
        dist.init_process_group(backend, address, WAIT, self.seat.ranks, self.seat.rank)

    def follow(self) -> Any:
        """Run what the leader sends, until it sends its result."""
        try:
            with console.silenced():
                while True:
                    outlast_signals()
                    function, arguments = pickle.loads(_broadcast(None))
                    if function is None:
                        return arguments
                    function(self.seat, *arguments)
        except (RuntimeError, RunError) as error:
            if isinstance(error, RunError) or _is_lost_peer(error):
                os._exit(1)  # the leader says why
            raise

    def _send(self, function: Callable[..., Any] | None, arguments: Any) -> None:
        message = pickle.dumps((function, arguments))
        if self._followers and re.search(rb"\x8c\x08__main__", message):
            raise UserError(
                "Other processes cannot see a plugin that is defined in a notebook or script. "
                "Put it in a file of its own, or use one device."
            )
        _broadcast(message)

    def _start_followers(self) -> None:
        ranks, cleanup = self.seat.ranks, self._cleanup
        address = Path(
            cleanup.enter_context(tempfile.TemporaryDirectory(prefix="fakehin-")), "meeting"
        ).as_uri()
        cleanup.callback(torch.set_num_threads, torch.get_num_threads())
        torch.set_num_threads(max(1, torch.get_num_threads() // ranks))
        if sys.platform == "linux" and "GLOO_SOCKET_IFNAME" not in os.environ:
            os.environ["GLOO_SOCKET_IFNAME"] = "lo"  # one machine's run listens to that machine alone
            cleanup.callback(os.environ.pop, "GLOO_SOCKET_IFNAME")
        environment = os.environ | {"OMP_NUM_THREADS": str(torch.get_num_threads())}
        cleanup.callback(self._dismiss)
        for rank in range(1, ranks):
            arguments = [address, rank, ranks, self._accelerator, *registry.loaded_files()]
            command = [sys.executable, "-P", "-m", "fakehin.training.follower", *map(str, arguments)]
            follower = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                env=environment,
                start_new_session=True,
            )
            self._followers.append(follower)
            threading.Thread(target=self._watch, args=[follower], daemon=True).start()
        self.join(address)

    def _watch(self, follower: "subprocess.Popen[bytes]") -> None:
        """NCCL, and a meeting that someone never reaches, would wait for the dead for ever."""
        follower.wait()
        if not self._over.wait(GRACE_SECONDS):
            console.note(f"Error: {LOST}", style="red")
            os._exit(1)

    def _dismiss(self) -> None:
        self._over.set()
        for follower in self._followers:
            follower.kill()
            follower.communicate()
        if dist.is_initialized():
            dist.destroy_process_group()


def outlast_signals() -> None:
    """A launcher signals every rank at once. Followers keep working until the leader has saved."""

    def leave_later(number: int, frame: object) -> None:
        timer = threading.Timer(GRACE_SECONDS, os._exit, [128 + number])
        timer.daemon = True
        timer.start()

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, leave_later)


def _rendezvous() -> str:
    if "MASTER_ADDR" in os.environ and "MASTER_PORT" in os.environ:
        return "env://"
    from lightning.pytorch.plugins.environments import SLURMEnvironment

    slurm = SLURMEnvironment(auto_requeue=False)
    return f"tcp://{slurm.main_address}:{slurm.main_port}"


def _broadcast(message: bytes | None) -> Any:
    box = [message]
    dist.broadcast_object_list(box, src=0, device=torch.device("cpu"))
    return box[0]


def _is_lost_peer(error: RuntimeError) -> bool:
    return isinstance(error, dist.DistError) or "gloo" in str(error).lower()

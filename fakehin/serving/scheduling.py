"""Who waits for whom. Small requests, large ones and single scores each have one thread."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

import anyio
import anyio.to_thread

Item = TypeVar("Item")
Result = TypeVar("Result")
_FULL_BATCH, _PAUSE_SECONDS = 64, 0.001


class Abandoned(Exception):
    """The client left before its turn."""


class Lane:
    """One piece of work at a time, in order of arrival, which bounds memory too."""

    def __init__(self) -> None:
        self._turn = anyio.Lock()

    async def run(self, work: Callable[[], Result], has_left: Callable[[], Awaitable[bool]]) -> Result:
        async with self._turn:
            if await has_left():
                raise Abandoned
            return await anyio.to_thread.run_sync(work)


@dataclass
class _Job(Generic[Item, Result]):
    item: Item
    result: Result | None = None


class Batcher(Generic[Item, Result]):
    """Whoever has the turn does the work of all who are waiting. A client that is alone never waits."""

    def __init__(self, work: Callable[[list[Item]], list[Result]]) -> None:
        self._work, self._turn = work, anyio.Lock(fast_acquire=True)
        self._waiting: list[_Job[Item, Result]] = []
        self._crowded = False

    async def run(self, item: Item) -> Result:
        job: _Job[Item, Result] = _Job(item)
        self._waiting.append(job)
        async with self._turn:
            if job.result is None:
                await self._let_the_crowd_in()
                jobs, self._waiting = [job, *(other for other in self._waiting if other is not job)], []
                self._crowded = len(jobs) > 1
                results = await anyio.to_thread.run_sync(self._work, [each.item for each in jobs])
                for each, result in zip(jobs, results, strict=True):
                    each.result = result
        assert job.result is not None
        return job.result

    async def _let_the_crowd_in(self) -> None:
        """Those who were just answered are about to ask again. Wait while they keep coming."""
        before = 0
        while self._crowded and before < len(self._waiting) < _FULL_BATCH:
            before = len(self._waiting)
            await anyio.sleep(_PAUSE_SECONDS)

"""Vectors on disk. SQLite keeps them whole when runs share the file or one is killed."""

import hashlib
import json
import sqlite3
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np

from fakehin import console
from fakehin.files import cache_dir

VERSION = 1
"""Raise it when the same settings come to give other vectors."""
SECONDS_BETWEEN_WRITES = 2.0
_read_only = ContextVar("read_only", default=False)


@contextmanager
def read_only() -> Iterator[None]:
    """Store nothing that this thread embeds. A vector gives away much of its text."""
    token = _read_only.set(True)
    try:
        yield
    finally:
        _read_only.reset(token)


class VectorCache:
    """One file for each encoder and its settings. It holds digests of texts, never the texts."""

    def __init__(self, settings: Mapping[str, Any], enabled: bool = True) -> None:
        name = _digest(json.dumps([VERSION, settings], sort_keys=True)).hex()
        self.path, self._enabled = cache_dir() / "embeddings" / f"{name}.sqlite", enabled
        self._waiting: list[tuple[bytes, bytes]] = []
        self._due = time.monotonic() + SECONDS_BETWEEN_WRITES

    def get(self, texts: Sequence[str]) -> dict[str, np.ndarray]:
        """The vectors of those of the texts that it holds."""
        found = {}
        with self._open() as database:
            for text in texts if database else ():
                for (stored,) in database.execute(
                    "SELECT vector FROM vectors WHERE text = ?", [_digest(text)]
                ):
                    found[text] = np.frombuffer(stored, "<f4")
        return found

    def put(self, vectors: Mapping[str, np.ndarray]) -> None:
        if _read_only.get():
            return
        self._waiting += [(_digest(text), vector.astype("<f4").tobytes()) for text, vector in vectors.items()]
        if time.monotonic() >= self._due:
            self.flush()

    def flush(self) -> None:
        with self._open() as database:
            if database and self._waiting:
                database.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", self._waiting)
        self._waiting, self._due = [], time.monotonic() + SECONDS_BETWEEN_WRITES

    @contextmanager
    def _open(self) -> Iterator[Any]:
        """One transaction, or None. A cache that fails costs time, and must never cost a run."""
        database = None
        try:
            if self._enabled:
                self.path.parent.mkdir(parents=True, exist_ok=True)
                database = sqlite3.connect(self.path, timeout=60)
                database.execute("CREATE TABLE IF NOT EXISTS vectors (text BLOB PRIMARY KEY, vector BLOB)")
        except (OSError, sqlite3.Error) as error:
            self._give_up(error)
        if not (self._enabled and database):
            yield None
            return
        try:
            with closing(database), database:
                yield database
        except sqlite3.Error as error:
            self._give_up(error)

    def _give_up(self, error: Exception) -> None:
        self._enabled = False
        console.warn(f"Embeddings are not cached: {error}. Delete {self.path}, or set FAKEHIN_CACHE.")


def _digest(text: str) -> bytes:
    return hashlib.blake2b(text.encode(), digest_size=16).digest()

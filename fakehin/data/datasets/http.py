"""Fetching files over HTTP, with the retries that a busy host calls for."""

from collections.abc import Callable
from pathlib import Path

import requests
from requests.adapters import HTTPAdapter, Retry

from fakehin.console import note

TIMEOUT_SECONDS = 30
LONGEST_WAIT_SECONDS = 120
BACKOFF_SECONDS = 1


class _AnnouncedRetry(Retry):
    def parse_retry_after(self, retry_after: str) -> float:
        seconds = super().parse_retry_after(retry_after)
        if seconds > LONGEST_WAIT_SECONDS:
            raise requests.RequestException(f"the host asks to be left alone for {seconds / 60:.0f} minutes")
        note(f"The host is busy. Waiting {seconds:.0f} s, as it asks.")
        return seconds


def retrying_session() -> requests.Session:
    """It gives up soon on a host that cannot be reached, and waits for one that is busy."""
    retry = _AnnouncedRetry(
        total=5,
        connect=1,
        read=2,
        backoff_factor=BACKOFF_SECONDS,
        status_forcelist=(429, 500, 502, 503, 504),
        raise_on_status=False,
    )
    session = requests.Session()
    for scheme in ("http://", "https://"):
        session.mount(scheme, HTTPAdapter(max_retries=retry))
    return session


def fetch(session: requests.Session, url: str, path: Path, show: Callable[..., None] | None = None) -> None:
    """`path` exists only once it is whole. `show` takes the `total` bytes and each `advance`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_name(f"{path.name}.part")
    try:
        with (
            session.get(url, stream=True, timeout=TIMEOUT_SECONDS) as response,
            unfinished.open("wb") as file,
        ):
            response.raise_for_status()
            for chunk in response.iter_content(1 << 14):
                file.write(chunk)
                if show:
                    show(total=int(response.headers.get("Content-Length", 0)) or None, advance=len(chunk))
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)

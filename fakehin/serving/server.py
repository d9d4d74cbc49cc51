"""Listening: the address, the token that it needs, and uvicorn."""

import gc
import re
import socket
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

import uvicorn

from fakehin import console
from fakehin.errors import UserError
from fakehin.serving import limits
from fakehin.serving.guards import in_url, is_loopback

if TYPE_CHECKING:
    from fakehin.inference.predictor import Predictor

_EVERY_INTERFACE = ("0.0.0.0", "::")
_SWITCH_SECONDS = 0.0002
"""A claim lets go of the GIL hundreds of times, and by default an upload would keep it 5 ms each time."""


def check_access(host: str, names: Sequence[str], token: str | None) -> None:
    for name in (host, *names):
        if not re.fullmatch(r"[\w.-]+|\[?[0-9a-fA-F]*:[0-9a-fA-F.]*:[0-9a-fA-F:.]*\]?", name):
            raise UserError(f"{name!r} is not a host's name or address. Leave out any http:// and port.")
        if not (token or is_loopback(name)):
            raise UserError(
                f"Others could reach {name}, so it needs a token, in FAKEHIN_TOKEN or --token. "
                'To make one, run: python -c "import secrets; print(secrets.token_urlsafe())"'
            )
    if token and not re.fullmatch("[!-~]+", token):
        raise UserError("A token travels in a header, so it can hold only ASCII, with no spaces.")


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host.strip("[]"), port), family=family)
    except OSError as error:
        raise UserError(
            f"Cannot listen on {host}, port {port}: {error.strerror}. Choose another --port or --host."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each answer waits 40 ms for an ACK
    return listener


def http_server(predictor: "Predictor", hosts: Sequence[str], token: str | None) -> uvicorn.Server:
    from fakehin.serving.app import create_app

    _warm_up(predictor)
    config = uvicorn.Config(
        create_app(predictor, token, list(map(in_url, hosts))),
        log_level="error",
        access_log=False,  # a query names files and columns
        server_header=False,
        ws="none",
        limit_concurrency=limits.MAX_CONNECTIONS,
    )
    return uvicorn.Server(config)


def run(
    predictor: "Predictor", listener: socket.socket, host: str, names: Sequence[str], token: str | None
) -> None:
    """Until a signal stops it."""
    shown = socket.gethostname() if host in _EVERY_INTERFACE else host
    server = http_server(predictor, [host, shown, *names], token)
    sys.setswitchinterval(_SWITCH_SECONDS)
    gc.freeze()
    gc.set_threshold(10_000, 10, 10)  # an error's traceback holds its request until the next collection
    if not is_loopback(host):
        console.warn("Plain HTTP shows the claims and the token to the network. Put a TLS proxy in front.")
    console.note(f"Serving on http://{in_url(shown)}:{listener.getsockname()[1]}. Ctrl-C stops it.")
    server.run([listener])


def _warm_up(predictor: "Predictor") -> None:
    """Index the past claims before anyone waits for it, and while an encoder's cache may still be written."""
    with suppress(UserError):  # that there are none is for /match to say
        predictor.check_archive()
    predictor.matcher.match_one("A first claim.")
    with console.collected(), suppress(UserError):
        predictor.explain_one("A first claim.", dict.fromkeys(predictor.dataset.node_types, "a stranger"))

"""Who may ask: this host's own names, this page's own origin, and whoever has the token."""

import ipaddress
import secrets
from collections.abc import Sequence
from typing import Annotated, Any

from fastapi import Depends, HTTPException
from fastapi.middleware.trustedhost import TrustedHostMiddleware
from fastapi.responses import JSONResponse
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

LOOPBACK_NAMES = ("localhost", "127.0.0.1", "[::1]")
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def in_url(host: str) -> str:
    return f"[{host}]" if ":" in host and not host.startswith("[") else host


class OwnSiteOnly:
    """Another site can make a visitor's browser call here, directly or by pointing its own name at us."""

    def __init__(self, app: ASGIApp, hosts: Sequence[str]) -> None:
        self._app, self._hosts = app, hosts

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        # A server on every interface learns each of its addresses only when it is called there.
        called_at = [in_url(scope["server"][0])] if scope.get("server") else []
        trusted = TrustedHostMiddleware(self._same_origin, [*self._hosts, *called_at], www_redirect=False)
        await trusted(scope, receive, send_with_headers)

    async def _same_origin(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope) if scope["type"] == "http" else Headers()
        own = (None, *(f"{scheme}://{headers.get('host')}" for scheme in ("http", "https")))
        refusal = {"detail": "This server answers only its own page, and not that of another origin."}
        await (self._app if headers.get("origin") in own else JSONResponse(refusal, 403))(
            scope, receive, send
        )


def bearer(token: str) -> Any:
    """A dependency that lets only the token through."""

    async def check(
        given: Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))],
    ) -> None:
        if not (given and secrets.compare_digest(given.credentials.encode(), token.encode())):
            cause = "That token is wrong." if given else "Send the token as `Authorization: Bearer TOKEN`."
            raise HTTPException(401, cause, {"WWW-Authenticate": "Bearer"})

    return Depends(check)

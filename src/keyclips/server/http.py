"""Streamable HTTP. Beyond loopback it demands a token and explicit folders."""

import hmac
import ipaddress
import socket
import sys
from collections.abc import Sequence

import psutil
import uvicorn
from mcp.server.transport_security import TransportSecuritySettings
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from keyclips.errors import InputError
from keyclips.library import Library
from keyclips.server.app import Server

_LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")
_SHORTEST_TOKEN = 8


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _with_token(app: ASGIApp, token: str) -> ASGIApp:
    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "lifespan":
            scheme, _, given = Headers(scope=scope).get("authorization", "").partition(" ")
            if scheme.lower() != "bearer" or not hmac.compare_digest(
                given.encode(), token.encode()
            ):
                advice = "Send the server's KEYCLIPS_TOKEN as: Authorization: Bearer <token>"
                refusal = PlainTextResponse(advice, 401, {"WWW-Authenticate": "Bearer"})
                return await refusal(scope, receive, send)
        return await app(scope, receive, send)

    return guarded


def _own_names(host: str) -> list[str]:
    if is_loopback(host):
        return [host, *_LOOPBACK_NAMES]
    addresses = (entry for entries in psutil.net_if_addrs().values() for entry in entries)
    own = [
        entry.address for entry in addresses if entry.family in (socket.AF_INET, socket.AF_INET6)
    ]
    return [host, *_LOOPBACK_NAMES, socket.gethostname(), f"{socket.gethostname()}.local", *own]


def http_app(library: Library, host: str, names: Sequence[str] = ()) -> ASGIApp:
    """`names` are further host names by which clients reach this machine."""
    settings = library.settings
    token = settings.token.get_secret_value() if settings.token else ""
    # Another name for a loopback server means a proxy or tunnel, which exposes it just the same.
    exposed = not all(map(is_loopback, [host, *names]))
    if exposed and (len(token) < _SHORTEST_TOKEN or not settings.allowed_dirs):
        raise InputError(
            f"Serving beyond loopback needs a bearer token of {_SHORTEST_TOKEN} characters or more "
            "in KEYCLIPS_TOKEN, and the folders to share in KEYCLIPS_ALLOWED_DIRS (or --allow). "
            "Set both, or leave out --host."
        )
    plain = [f"[{name}]" if ":" in name else name for name in (*_own_names(host), *names)]
    hosts = [*plain, *(f"{name}:*" for name in plain)]
    # The SDK makes these checks by itself only on loopback.
    security = TransportSecuritySettings(
        allowed_hosts=hosts,
        allowed_origins=[f"{scheme}://{name}" for scheme in ("http", "https") for name in hosts],
    )
    app = Server(library).streamable_http_app(transport_security=security, host=host)
    return _with_token(app, token) if token else app


def serve_http(library: Library, host: str, port: int, names: Sequence[str]) -> None:
    app = http_app(library, host, names)
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        raise InputError(f"Cannot listen on {host}:{port} ({error}). Try another --port.") from None
    # Accepted sockets inherit this. Without it each reply waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    shown = f"[{host}]" if ":" in host else host
    print(f"keyclips is serving at http://{shown}:{listener.getsockname()[1]}/mcp", file=sys.stderr)
    config = uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=2)
    uvicorn.Server(config).run([listener])

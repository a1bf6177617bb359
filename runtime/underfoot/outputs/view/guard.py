"""A web application that answers its own page, and no other."""

import hmac
import socket
from collections.abc import Awaitable, Callable
from importlib.resources import files
from pathlib import PurePath
from urllib.parse import unquote

from aiohttp import web

LOOPBACK = ("127.0.0.1", "localhost", "::1")
CONTENT_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css"}
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]


def server_socket(host: str, port: int) -> socket.socket:
    return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)


def guarded_application(package: str, token: str | None, *, largest_request: int) -> web.Application:
    """It serves the package's page.html, scripts and styles to anyone. Any route that is added needs the token."""
    pages = {f"/{file.name}": file for file in files(package).iterdir() if PurePath(file.name).suffix in CONTENT_TYPES}
    pages["/"] = pages.pop("/page.html")

    async def page(request: web.Request) -> web.Response:
        file = pages[request.path]
        content_type = CONTENT_TYPES[PurePath(file.name).suffix]
        return web.Response(body=file.read_bytes(), content_type=content_type, charset="utf-8")

    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        # Another site's name, made to resolve to this machine, would otherwise count as the page's own origin.
        if not token and request.url.host not in LOOPBACK:
            raise web.HTTPForbidden(text="Open this page as 127.0.0.1 or localhost.")
        if request.path not in pages and not _is_our_page(request, token):
            raise web.HTTPForbidden(text="The token is wrong. Open the whole address that was printed.")
        response = await handler(request)
        response.headers.update(HEADERS)
        return response

    application = web.Application(middlewares=[guard], client_max_size=largest_request)
    application.add_routes(web.get(path, page) for path in pages)
    return application


def _is_our_page(request: web.Request, token: str | None) -> bool:
    # A page of another origin cannot send this header without asking first, and it is never answered.
    given = request.headers.get("X-Underfoot-Token")
    origin = request.headers.get("Origin", "").partition("://")[2]
    if given is None or origin not in ("", request.host):
        return False
    # It comes from the address, where a browser writes an umlaut with percent signs.
    return token is None or hmac.compare_digest(unquote(given).encode(errors="replace"), token.encode())

"""Refuses requests from other sites. By default, any page in the same browser could call Gradio's server functions."""

import re
from collections.abc import Awaitable, Callable, Collection

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

LOOPBACK_HOSTS = frozenset({"localhost", "127.0.0.1", "[::1]"})
MAX_REQUEST_BYTES = 10**6  # Uploads are exempt.
_UPLOAD_PATH = "/gradio_api/upload"
_PAGE_PATHS = ("/", "/ja")
_GRADIO_FILE_ROUTE = re.compile(r"/file[=/]")
# Gradio fetches a URL that is passed instead of a file's path.
_GRADIO_PROXY_ROUTE = re.compile(r"/(proxy=|file[=/]\s*[a-z][a-z0-9+.-]+:)", re.IGNORECASE)
_SINGLE_RANGE = re.compile(r"bytes=\d*-\d*")
_CONTENT_SECURITY_POLICY = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; frame-ancestors 'none'"


class SameOriginMiddleware:
    """Without a login, `Host` must be one of `local_hosts`, since DNS rebinding arrives under another site's name.

    With a login, any `Host` is accepted, such as a reverse proxy's: another site's name gets no cookie.
    """

    def __init__(
        self, app: ASGIApp, local_hosts: Collection[str], is_login_required: Callable[[], Awaitable[bool]]
    ) -> None:
        self._app, self._local_hosts, self._is_login_required = app, local_hosts, is_login_required

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                _add_response_headers(MutableHeaders(scope=message))
            await send(message)

        refusal = None if scope["type"] == "lifespan" else await self._check_request(scope)
        await (refusal or self._app)(scope, receive, send_with_headers)

    async def _check_request(self, scope: Scope) -> PlainTextResponse | None:
        """Return the error response if the request is refused."""
        headers = Headers(scope=scope)
        host_name = re.sub(r":\d+$", "", headers.get("host", "")).lower()
        if host_name not in self._local_hosts and not await self._is_login_required():
            return PlainTextResponse(
                "Without a login, Takeroom answers only to a loopback host name. "
                "To serve through a proxy, add a reviewer with `takeroom reviewer DIR NAME`.",
                403,
            )
        if not _is_same_origin(scope, headers) or _GRADIO_PROXY_ROUTE.search(scope["path"]):
            return PlainTextResponse(
                "Takeroom answers only its own page. A proxy must pass on the Host header, including its port.", 403
            )
        is_too_long = "transfer-encoding" in headers or int(headers.get("content-length", 0)) > MAX_REQUEST_BYTES
        if is_too_long and scope["path"] != _UPLOAD_PATH:
            return PlainTextResponse(f"A request needs a Content-Length of at most {MAX_REQUEST_BYTES:,} bytes.", 413)
        return None


def _is_same_origin(scope: Scope, headers: Headers) -> bool:
    host = headers.get("host", "")
    server_origins = {
        f"{scheme}://{name}" for scheme in ("http", "https") for name in (host, headers.get("x-forwarded-host", host))
    }
    if headers.get("origin", f"http://{host}") not in server_origins:
        return False
    is_navigation = scope.get("method") == "GET" and headers.get("sec-fetch-dest") == "document"
    if is_navigation and scope["path"] in _PAGE_PATHS:  # Another site may link to a page.
        return True
    return headers.get("sec-fetch-site", "none") in ("none", "same-origin")


def _add_response_headers(headers: MutableHeaders) -> None:
    headers.append("Content-Security-Policy", _CONTENT_SECURITY_POLICY)
    headers["X-Content-Type-Options"] = "nosniff"
    headers["Cross-Origin-Resource-Policy"] = "same-origin"
    headers.setdefault("Cache-Control", "private")
    if headers.get("content-type", "").startswith("text/event-stream"):
        headers["X-Accel-Buffering"] = "no"  # Otherwise nginx may delay a form's results until its buffer is full.


class GradioFileRouteMiddleware:
    """Passes only the `Range` header to Gradio's file route, which serves uploads.

    That route copies the headers of a range request, including the login cookie, into its response.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                response_headers = MutableHeaders(scope=message)
                del response_headers["range"]
                response_headers["Cache-Control"] = "private, no-cache"
                response_headers.add_vary_header("Cookie")
            await send(message)

        if scope["type"] != "http" or not _GRADIO_FILE_ROUTE.search(scope["path"]):
            return await self._app(scope, receive, send)
        # Gradio raises on multiple ranges. HTTP allows the whole file as the response.
        byte_range = _SINGLE_RANGE.fullmatch(Headers(scope=scope).get("range", ""))
        request_headers = [(b"range", byte_range[0].encode())] if byte_range else []
        return await self._app({**scope, "headers": request_headers}, receive, send_with_headers)

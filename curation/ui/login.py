"""The login. It is middleware in front of every route, so nothing depends on which routes Gradio itself protects."""

import time
from contextlib import suppress
from contextvars import ContextVar
from string import Template
from urllib.parse import parse_qs

import anyio
import gradio as gr
from anyio import to_thread
from starlette.requests import HTTPConnection, Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from curation.project.decision_log import get_local_reviewer
from curation.project.project import Project
from curation.ui import accounts
from curation.ui.assets import STATIC_DIRECTORY
from db.ledger import LedgerError

_STARTUP_PATH = "/gradio_api/startup-events"  # Gradio requests it at launch. It reveals only that the app has started.
_CACHE_TTL_SECONDS = 1.0
_FAILURE_DELAY_SECONDS, _MAX_CONCURRENT_ATTEMPTS = 1.0, 4  # Together they limit the rate of password guesses.
_WRONG_CREDENTIALS = "Wrong name or password. 名前かパスワードが違います。"  # The form is in both languages.
_current_reviewer: ContextVar[str | None] = ContextVar("reviewer", default=None)


def get_current_reviewer() -> str:
    """Return the reviewer who sent the current request; without a login, the operating system's user."""
    return _current_reviewer.get() or get_local_reviewer()


def set_reviewer_from_request(request: gr.Request) -> None:
    """Gradio queues a form's event, so its handler runs outside the context of the request that sent it."""
    _current_reviewer.set(request.request.scope.get("reviewer") if request.request else None)


def is_logged_in() -> bool:
    return _current_reviewer.get() is not None


class LoginCache:
    """The project's active logins, at most `_CACHE_TTL_SECONDS` old.

    A project with reviewers requires a login even on loopback, since a tunnel or a proxy may lead there. The
    requirement stays until the server stops, so removing the last reviewer does not make the project public.
    """

    def __init__(self, project: Project, is_required: bool) -> None:
        self._project, self.is_required = project, is_required
        self.logins = accounts.ActiveLogins(False, {})
        self._lock = anyio.Lock()
        self._read_at = float("-inf")

    async def refresh_logins(self, max_age_seconds: float = _CACHE_TTL_SECONDS) -> None:
        """Reads are serialised, so that a slow read cannot restore a revoked login."""
        not_before = time.perf_counter() - max_age_seconds  # On Windows, `monotonic` has a resolution of 16 ms.
        if self._read_at > not_before:
            return
        async with self._lock:
            if self._read_at <= not_before:
                started_at = time.perf_counter()
                self.logins = await to_thread.run_sync(accounts.read_active_logins, self._project)
                self.is_required |= self.logins.has_reviewers
                self._read_at = started_at

    async def is_login_required(self) -> bool:
        """If the ledger is unavailable, return the last known value."""
        if not self.is_required:
            with suppress(LedgerError):
                await self.refresh_logins()
        return self.is_required


class LoginMiddleware:
    def __init__(self, app: ASGIApp, project: Project, cache: LoginCache, cookie_name: str) -> None:
        self._app, self._project, self._cache, self._cookie_name = app, project, cache, cookie_name
        self._attempt_semaphore = anyio.Semaphore(_MAX_CONCURRENT_ATTEMPTS)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_exempt = scope["type"] == "lifespan" or scope["path"] == _STARTUP_PATH
        response = None if is_exempt else await self._authenticate_request(scope, receive)
        await (response or self._app)(scope, receive, send)

    async def _authenticate_request(self, scope: Scope, receive: Receive) -> Response | None:
        """Return the response to send, or None to pass the request on to the app."""
        token = HTTPConnection(scope).cookies.get(self._cookie_name, "")
        try:
            await self._cache.refresh_logins()
            if not self._cache.is_required:
                return None
            if (scope.get("method"), scope["path"]) == ("POST", "/login"):
                return await self._log_in(Request(scope, receive), token)
            if (scope.get("method"), scope["path"]) == ("POST", "/logout"):
                await self._revoke_token(token)
                (response := RedirectResponse("/", 303)).delete_cookie(self._cookie_name)
                return response
        except LedgerError:
            return PlainTextResponse("The ledger cannot be reached or written. Try again later.", 503)
        scope["reviewer"] = self._cache.logins.get_reviewer(token)
        _current_reviewer.set(scope["reviewer"])
        return None if scope["reviewer"] else _render_login_form()

    async def _revoke_token(self, token: str) -> None:
        if self._cache.logins.get_reviewer(token):  # An unauthenticated request causes no write.
            await to_thread.run_sync(accounts.log_out, self._project, token)
        await self._cache.refresh_logins(max_age_seconds=0)

    async def _log_in(self, request: Request, previous_token: str) -> Response:
        form = {name: values[0] for name, values in parse_qs((await request.body()).decode(errors="replace")).items()}
        name, password, line_id = (form.get(field, "") for field in ("name", "password", "line"))
        async with self._attempt_semaphore:
            token = await to_thread.run_sync(accounts.log_in, self._project, name, password)
            if token is None:
                await anyio.sleep(_FAILURE_DELAY_SECONDS)
                return _render_login_form(_WRONG_CREDENTIALS)
        await self._revoke_token(previous_token)
        response = RedirectResponse(f"/?line={int(line_id)}" if line_id.isdecimal() and len(line_id) < 10 else "/", 303)
        response.headers["Cache-Control"] = "no-store"
        is_secure = request.headers.get("origin", request.url.scheme).startswith("https")
        response.set_cookie(self._cookie_name, token, accounts.LOGIN_LIFETIME_SECONDS, httponly=True, secure=is_secure)
        return response


def _render_login_form(error_text: str = "") -> Response:
    html = Template((STATIC_DIRECTORY / "login.html").read_text("utf-8")).substitute(problem=error_text)
    return HTMLResponse(html, 401, {"Cache-Control": "no-store"})

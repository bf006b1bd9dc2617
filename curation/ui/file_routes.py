"""Serves audio by digest, and the page's scripts by name.

Gradio's file route takes a file system path, and refuses one that starts with `//`, as every path on a Windows share
does.
"""

import re
import stat
from pathlib import Path

from anyio import to_thread
from starlette.datastructures import Headers
from starlette.responses import FileResponse, PlainTextResponse, Response
from starlette.staticfiles import NotModifiedResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from curation.project.audio_store import AudioStore
from curation.ui.assets import (
    AUDIO_ROUTE,
    PLAYBACK_COPY_DIRECTORY,
    PLOTLY_JS_PATH,
    PLOTLY_JS_URL,
    STATIC_DIRECTORY,
    STATIC_ROUTE,
)

_AUDIO_URL = re.compile(rf"{AUDIO_ROUTE}(?P<copy>{PLAYBACK_COPY_DIRECTORY}/)?(?P<name>[0-9a-f]{{64}}\.[a-z0-9]{{1,8}})")
# `mimetypes` is not used: on Windows it reads the registry, where .js is often text/plain, and no module would load.
_MEDIA_TYPES = {
    ".css": "text/css",
    ".js": "text/javascript",
    ".json": "application/json",
    ".mjs": "text/javascript",
    ".svg": "image/svg+xml",
}
_AUDIO_MEDIA_TYPES = {
    ".flac": "audio/flac",
    ".mp3": "audio/mpeg",
    ".ogg": "audio/ogg",
    ".opus": "audio/ogg",
    ".wav": "audio/wav",
}
# Audio is named by its content, so it never changes. Scripts change with each upgrade, so they are revalidated.
_AUDIO_CACHE_CONTROL, _STATIC_CACHE_CONTROL = "private, max-age=31536000, immutable", "private, no-cache"


class _FileResponse(FileResponse):
    chunk_size = 2**20  # Each chunk costs a thread switch; a typical clip is one chunk.
    max_ranges = 1  # A request for several ranges gets the whole file, as HTTP allows.


class FileRouteMiddleware:
    def __init__(self, app: ASGIApp, audio_store: AudioStore) -> None:
        self._app, self._audio_store = app, audio_store
        self._static_paths = {PLOTLY_JS_URL: PLOTLY_JS_PATH} | {
            STATIC_ROUTE + path.relative_to(STATIC_DIRECTORY).as_posix(): path
            for path in STATIC_DIRECTORY.rglob("*")
            if path.suffix in _MEDIA_TYPES
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_file_request = scope["type"] == "http" and scope["path"].startswith((AUDIO_ROUTE, STATIC_ROUTE))
        handler = await to_thread.run_sync(self._build_response, scope) if is_file_request else self._app
        await handler(scope, receive, send)

    def _build_response(self, scope: Scope) -> Response:
        if scope["method"] not in ("GET", "HEAD"):
            return PlainTextResponse("Method not allowed.", 405, {"Allow": "GET, HEAD"})
        if path := self._static_paths.get(scope["path"]):
            return _build_file_response(scope, path, _MEDIA_TYPES[path.suffix], _STATIC_CACHE_CONTROL)
        if match := _AUDIO_URL.fullmatch(scope["path"]):
            store, name = self._audio_store, match["name"]
            path = store.directory / PLAYBACK_COPY_DIRECTORY / name if match["copy"] else store.get_path(name)
            media_type = _AUDIO_MEDIA_TYPES.get(path.suffix, "application/octet-stream")
            return _build_file_response(scope, path, media_type, _AUDIO_CACHE_CONTROL)
        return _build_not_found_response()


def _build_file_response(scope: Scope, path: Path, media_type: str, cache_control: str) -> Response:
    try:
        file_status = path.stat()
    except OSError:
        return _build_not_found_response()
    if not stat.S_ISREG(file_status.st_mode):
        return _build_not_found_response()
    headers = {"Cache-Control": cache_control, "Vary": "Cookie"}  # The browser's copy is not reused after a logout.
    response = _FileResponse(path, headers=headers, media_type=media_type, stat_result=file_status)
    is_unchanged = response.headers["etag"] in Headers(scope=scope).get("if-none-match", "")
    return NotModifiedResponse(response.headers) if is_unchanged else response


def _build_not_found_response() -> Response:
    return PlainTextResponse("File not found.", 404, {"Cache-Control": "no-store"})

"""Serves the ZIP archives of the export page. Each request checks the archive against the current decisions."""

from pathlib import Path
from typing import NotRequired, TypedDict
from urllib.parse import quote

from anyio import to_thread
from starlette.requests import Request
from starlette.responses import FileResponse, PlainTextResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from curation.export.downloads import ArchiveStatus, get_archive_status, list_archives
from curation.messages.formatting import LANGUAGES
from curation.messages.message import to_message
from curation.project.project import Project
from curation.ui.i18n import Translator
from db.ledger import LedgerError

_ROUTE = "/downloads/"
_NO_STORE = {"Cache-Control": "no-store"}


class DownloadLink(TypedDict):
    """The values of `static/downloads.html`."""

    label: str
    url: NotRequired[str]  # Absent if the archive may not be downloaded.


def build_download_link(project: Project, path: Path, translator: Translator) -> DownloadLink:
    status = get_archive_status(project, path)
    if status is ArchiveStatus.INVALID:
        return {"label": _describe_invalid_archive(path.name, translator)}
    if status is ArchiveStatus.INCOMPLETE:
        label = translator.translate("Download {name} (out of date: it lacks newer approvals)", name=path.name)
    else:
        label = translator.translate("Download {name}", name=path.name)
    return {"label": label, "url": f"{_ROUTE}{quote(path.name)}?language={translator.language}"}


def _describe_invalid_archive(name: str, translator: Translator) -> str:
    return translator.translate("{name} is out of date, and cannot be downloaded. Export it again.", name=name)


class ArchiveDownloadMiddleware:
    def __init__(self, app: ASGIApp, project: Project) -> None:
        self._app, self._project = app, project

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_download = scope["type"] == "http" and scope["path"].startswith(_ROUTE)
        handler = await to_thread.run_sync(self._build_response, Request(scope)) if is_download else self._app
        await handler(scope, receive, send)

    def _build_response(self, request: Request) -> Response:
        name, language = request.scope["path"].removeprefix(_ROUTE), request.query_params.get("language", "en")
        translator = Translator(language if language in LANGUAGES else "en")
        path = next((path for path in list_archives(self._project) if path.name == name), None)
        try:
            status = get_archive_status(self._project, path) if path else ArchiveStatus.INVALID
        except (LedgerError, OSError) as error:
            return PlainTextResponse(translator.format_message(to_message(error)), 503, _NO_STORE)
        if path is None or status is ArchiveStatus.INVALID:
            return PlainTextResponse(_describe_invalid_archive(name, translator), 410, _NO_STORE)
        file_name = path.name if status is ArchiveStatus.CURRENT else f"{path.stem}-out-of-date.zip"
        return FileResponse(path, headers=_NO_STORE, media_type="application/zip", filename=file_name)

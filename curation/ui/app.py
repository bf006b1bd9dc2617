"""Assembles the pages and the middleware, and launches Gradio."""

from collections.abc import Sequence
from pathlib import Path

import gradio as gr
from gradio.http_server import INITIAL_PORT_VALUE, TRY_NUM_PORTS
from starlette.middleware import Middleware

from curation.errors import TakeroomError
from curation.project.project import Project
from curation.ui import (
    anchors_page,
    engines_page,
    export_page,
    health_page,
    import_page,
    room,
    speakers_page,
    worker_page,
)
from curation.ui.address import ServerAddress, build_port_in_use_error, find_free_port
from curation.ui.archive_downloads import ArchiveDownloadMiddleware
from curation.ui.assets import STATIC_DIRECTORY
from curation.ui.file_routes import FileRouteMiddleware
from curation.ui.login import LoginCache, LoginMiddleware
from curation.ui.presence import Presence
from curation.ui.rpc import PageContext, get_project_key
from curation.ui.security import LOOPBACK_HOSTS, GradioFileRouteMiddleware, SameOriginMiddleware
from models.audio_formats import MAX_BYTES

_DEFAULT_PORTS = range(INITIAL_PORT_VALUE, INITIAL_PORT_VALUE + TRY_NUM_PORTS)
# System fonts, since Gradio loads its default fonts from Google.
_THEME = gr.themes.Base(
    primary_hue="teal",
    neutral_hue="slate",
    font=[
        gr.themes.Font(name)
        for name in ("system-ui", "Hiragino Sans", "Yu Gothic UI", "Noto Sans CJK JP", "sans-serif")
    ],
    font_mono=[gr.themes.Font(name) for name in ("ui-monospace", "Consolas", "monospace")],
).set(
    checkbox_border_color_dark="*neutral_500",
    checkbox_border_color="*neutral_400",
    button_primary_background_fill="*primary_700",
    button_primary_background_fill_hover="*primary_600",
)


def build_app(project: Project, import_directories: Sequence[Path]) -> gr.Blocks:
    presence = Presence()
    with gr.Blocks(title="Takeroom", analytics_enabled=False, fill_width=True) as blocks:
        _build_tabs(PageContext(project, "en", import_directories, presence))
    with blocks.route("日本語", "ja", show_in_navbar=False):
        _build_tabs(PageContext(project, "ja", import_directories, presence))
    return blocks


def _build_tabs(page: PageContext) -> None:
    translate = page.translator.translate
    with gr.Tabs() as tabs:
        with gr.Tab(translate("Listening room"), elem_id="tab-room"):
            room.mount_room(page, "corpus")
        with gr.Tab(translate("Anchors"), elem_id="tab-anchors") as tab:
            anchors_page.build_page(page, tab)
        with gr.Tab(translate("Health")):
            health_page.build_page(page)
        with gr.Tab(translate("Import"), elem_id="tab-import"):
            import_page.build_page(page)
        with gr.Tab(translate("Engines")) as tab:
            engines_page.build_page(page, tab)
        with gr.Tab(translate("Speakers")) as tab:
            speakers_page.build_page(page, tab)
        with gr.Tab(translate("Worker"), elem_id="tab-worker") as tab:
            worker_page.build_page(page, tab, tabs)
        with gr.Tab(translate("Export"), elem_id="tab-export") as tab:
            export_page.build_page(page, tab)


def build_middleware(project: Project, address: ServerAddress) -> list[Middleware]:
    """Outermost first: every file route is behind the origin check and the login."""
    login_cache = LoginCache(project, is_required=address.is_public)
    return [
        Middleware(SameOriginMiddleware, {*LOOPBACK_HOSTS, address.url_host}, login_cache.is_login_required),
        Middleware(LoginMiddleware, project, login_cache, cookie_name=f"takeroom-{get_project_key(project)}"),
        Middleware(FileRouteMiddleware, project.audio_store),
        Middleware(ArchiveDownloadMiddleware, project),
        Middleware(GradioFileRouteMiddleware),
    ]


def launch_app(project: Project, address: ServerAddress, import_directories: Sequence[Path]) -> str:
    """Start the server in a background thread, and return its URL."""
    blocks = build_app(project, import_directories)
    port = find_free_port(address.host, [address.port] if address.port else _DEFAULT_PORTS)
    try:
        _, local_url, share_url = blocks.launch(
            server_name=address.url_host,
            server_port=port,
            share=address.is_shared,
            ssl_certfile=str(address.certificate_path) if address.certificate_path else None,
            ssl_keyfile=str(address.key_path) if address.key_path else None,
            ssl_verify=False,  # Applies to Gradio's request to itself, whose host name is not in the certificate.
            prevent_thread_lock=True,
            quiet=True,
            ssr_mode=False,
            mcp_server=False,
            enable_monitoring=False,
            run_history=False,
            footer_links=[],
            theme=_THEME,
            css_paths=[STATIC_DIRECTORY / name for name in ("base.css", "room.css", "take.css", "health.css")],
            favicon_path=STATIC_DIRECTORY / "icon.svg",
            max_file_size=MAX_BYTES,
            app_kwargs={"middleware": build_middleware(project, address)},
        )
    except OSError as error:  # Another process bound the port after the check.
        raise build_port_in_use_error(address.host, port) from error
    if address.is_shared and not share_url:
        raise TakeroomError(
            "ui.share_link_failed", "Gradio could not create a share link. Check the connection, or use --host."
        )
    return share_url or local_url

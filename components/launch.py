"""This module serves a page behind the auth middleware and the route allowlist.

The page fetches nothing from any other site.
"""

from __future__ import annotations

import os
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import gradio as gr
from gradio import networking
from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware
from starlette.routing import BaseRoute

from studio.audio.files import MAX_FILE_BYTES
from studio.errors import StudioError
from studio.paths import ASSETS
from studio.server.access import LOOPBACK, Access, bracketed, hostname, url_at
from studio.server.allowlist import RouteAllowlist
from studio.server.auth import AuthMiddleware
from studio.server.deadline import BodyDeadline
from studio.server.tasks import MOST_TASKS, stop_all_tasks

_PAGE = ASSETS / "page"
_SCRIPTS = (
    *("actions", "connection", "figure", "live", "words", "wordrow", "playhead", "spectrogram"),
    *("cut", "stretch", "switcher"),
)
_UPLOADS = "uploads"
_DAY_SECONDS = 24 * 60 * 60
_MOST_OPEN_PAGES = 500  # Past this, the one that was used longest ago forgets its state.


def blank_page() -> gr.Blocks:
    """Make an empty page that sends no analytics, and deletes uploads after a day."""
    return gr.Blocks(
        title="Onset Studio",
        analytics_enabled=False,
        fill_width=True,
        delete_cache=(_DAY_SECONDS, _DAY_SECONDS),
    )


def private_cache(scratch: Path) -> Path:
    """Keep uploads out of Gradio's shared cache, and return the folder for takes' files."""
    os.environ["GRADIO_TEMP_DIR"] = str(scratch.resolve() / _UPLOADS)
    takes = scratch.resolve() / "takes"
    takes.mkdir()
    return takes


@contextmanager
def launched(
    page: gr.Blocks,
    access: Access,
    routes: Sequence[BaseRoute] = (),
    takes_folder: Path | None = None,
) -> Iterator[list[str]]:
    """Serve the page for the length of the block, and yield its URLs with the local one first."""
    # Uploads are not among these: Gradio would show an uploaded HTML file as a page of ours.
    shown = [takes_folder, ASSETS / "voices"] if takes_folder else []
    own_files = [*shown, takes_folder.with_name(_UPLOADS)] if takes_folder else []
    guards = [
        Middleware(BodyDeadline),
        Middleware(AuthMiddleware, access),
        Middleware(RouteAllowlist, own_files),
    ]
    try:
        page.queue(max_size=4 * MOST_TASKS, api_open=False).launch(
            server_name=bracketed(access.host),
            server_port=access.port,
            quiet=True,
            prevent_thread_lock=True,
            max_threads=2 * MOST_TASKS,  # Stop needs a thread while every job is watched.
            state_session_capacity=_MOST_OPEN_PAGES,
            max_file_size=MAX_FILE_BYTES,
            allowed_paths=list(map(str, shown)),
            app_kwargs={"middleware": guards, "routes": list(routes)},
            theme=_theme(),
            favicon_path=_PAGE / "icon.svg",
            css_paths=sorted(_PAGE.glob("*.css")),
            head=_scripts(),
            footer_links=[],
            # Unless it is told, Gradio takes each of these from the environment.
            share=False,
            ssr_mode=False,
            mcp_server=False,
            num_workers=0,
            run_history=False,
            enable_monitoring=False,
        )
    except OSError:
        raise StudioError(
            f"Port {access.port or 7860} of {access.host} cannot be used; "
            "pick another with --port, or check --host."
        ) from None
    try:
        if access.origins:
            _answer_allowed_sites(page, access)
        own = {"0.0.0.0": LOOPBACK, "::": "::1"}.get(access.host, access.host)
        port = page.server_port
        links = [_share_link(access, own, port)] if access.share else []
        yield [url_at(own, port), *access.other_urls(port), *links]
    finally:
        stop_all_tasks()
        page.close(verbose=False)


def _answer_allowed_sites(page: gr.Blocks, access: Access) -> None:
    """Answer the allowed sites' preflights, which Gradio's own CORS layer would refuse.

    The auth middleware still decides on each request.
    """
    assert page.app.middleware_stack is not None
    page.app.middleware_stack = CORSMiddleware(
        page.app.middleware_stack,
        allow_origins=access.origins,
        allow_methods=["GET", "POST", "DELETE"],
        allow_headers=["*"],
        allow_private_network=True,
        expose_headers=["X-Request-Id", "X-Onset-Model", "X-Onset-Seed", "X-Onset-Verdict"],
    )


def _share_link(access: Access, host: str, port: int) -> str:
    """Open a tunnel. Gradio's `share=True` would have visitors run scripts from its servers."""
    try:
        link = networking.setup_tunnel(host, port, secrets.token_urlsafe(32), None, None)
    except Exception as error:  # Its relay, its download and its program share no base class.
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise StudioError(f"There is no share link ({cause}); try --host 0.0.0.0.") from None
    access.public_name = hostname(link)
    return f"https://{access.public_name}/"


def _scripts() -> str:
    """Join the scripts in one scope, so that they share helpers and define no globals."""
    sources = [(_PAGE / f"{name}.js").read_text("utf-8") for name in _SCRIPTS]
    return f"<script>(() => {{{''.join(sources)}}})()</script>"


def _theme() -> gr.themes.Base:
    """Use system fonts, since Gradio's usual ones come from the web."""
    return gr.themes.Base(
        primary_hue="teal",
        neutral_hue="slate",
        font=["Inter", "system-ui", "sans-serif"],
        font_mono=["ui-monospace", "monospace"],
    ).set(
        body_background_fill="*neutral_50",
        body_text_color_subdued="*neutral_500",
        block_info_text_color="*neutral_500",
        block_title_text_color="*neutral_700",
        block_title_text_weight="600",
        block_label_text_weight="600",
        button_primary_background_fill="*primary_700",
        button_primary_background_fill_hover="*primary_600",
        button_primary_text_color="white",
    )

"""Serves the page to this machine only, with nothing fetched from or sent to anywhere else."""

from __future__ import annotations

import os
import signal
from pathlib import Path

import gradio as gr
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.routing import Route

from components.task import stop_all_tasks
from studio.audio.files import MAX_FILE_BYTES
from studio.errors import StudioError
from studio.paths import ASSETS

_HOST = "127.0.0.1"
_PAGE = ASSETS / "page"
_SCRIPTS = ("actions", "figure", "live", "playhead", "stretch", "switcher")


def private_cache(scratch: Path) -> Path:
    """Keep uploads out of Gradio's shared, lasting cache. Returns the folder for takes' files."""
    os.environ["GRADIO_TEMP_DIR"] = str(scratch.resolve() / "uploads")
    takes = scratch.resolve() / "takes"
    takes.mkdir()
    return takes


def launch(page: gr.Blocks, port: int | None, takes_folder: Path, routes: list[Route]) -> str:
    """The page's URL, once it is being served."""
    # Another site could otherwise point its own name at this address and read the page.
    own_names = Middleware(TrustedHostMiddleware, allowed_hosts=[_HOST, "localhost"])
    try:
        _, url, _ = page.launch(
            server_name=_HOST,
            server_port=port,
            share=False,
            quiet=True,
            prevent_thread_lock=True,
            ssr_mode=False,
            run_history=False,
            enable_monitoring=False,
            footer_links=[],
            max_file_size=MAX_FILE_BYTES,
            allowed_paths=[str(takes_folder), str(ASSETS / "voices")],
            app_kwargs={"middleware": [own_names], "routes": routes},
            theme=_theme(),
            favicon_path=_PAGE / "icon.svg",
            css_paths=sorted(_PAGE.glob("*.css")),
            head=_scripts(),
        )
    except OSError:
        raise StudioError(
            f"Port {port or 7860} cannot be used; pick another with --port."
        ) from None
    return url


def run_until_stopped(page: gr.Blocks) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that uploads are removed
    page.block_thread()
    stop_all_tasks()


def _scripts() -> str:
    """In one scope, so that they share the figure's helpers and leak nothing."""
    sources = [(_PAGE / f"{name}.js").read_text("utf-8") for name in _SCRIPTS]
    return f"<script>(() => {{{''.join(sources)}}})()</script>"


def _theme() -> gr.themes.Base:
    """System fonts, since Gradio's usual ones come from the web."""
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

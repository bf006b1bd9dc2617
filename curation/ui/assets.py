"""The files that the page loads, and their URLs. No URL contains a file system path."""

from importlib import resources
from pathlib import Path

STATIC_DIRECTORY = Path(str(resources.files("static"))).resolve()
PLOTLY_JS_PATH = Path(str(resources.files("plotly") / "package_data" / "plotly.min.js")).resolve()

AUDIO_ROUTE = "/audio/"
STATIC_ROUTE = "/takeroom/"  # Gradio has /static and /assets.
PLOTLY_JS_URL = STATIC_ROUTE + PLOTLY_JS_PATH.name
PLAYBACK_COPY_DIRECTORY = "playable"


def get_static_url(relative_path: str) -> str:
    """Return the URL of a file in `STATIC_DIRECTORY`."""
    return STATIC_ROUTE + relative_path


def get_audio_url(path: Path) -> str:
    """Return the URL of a stored clip or of its playback copy. Both files are named by the clip's digest."""
    prefix = f"{PLAYBACK_COPY_DIRECTORY}/" if path.parent.name == PLAYBACK_COPY_DIRECTORY else ""
    return AUDIO_ROUTE + prefix + path.name

import mimetypes
import sys
from pathlib import Path

import pytest
from starlette.responses import PlainTextResponse
from starlette.testclient import TestClient

from curation.project.audio_store import AudioStore
from curation.ui.assets import PLAYBACK_COPY_DIRECTORY, PLOTLY_JS_URL, STATIC_DIRECTORY, get_audio_url, get_static_url
from curation.ui.file_routes import FileRouteMiddleware

CLIP_NAME, CLIP_DATA = f"{'ab' * 32}.wav", bytes(range(256)) * 5_000


def write_file(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path


@pytest.fixture
def store(tmp_path):
    """Its path starts with two slashes, as on a Windows share."""
    return AudioStore(Path(f"//?/{tmp_path}" if sys.platform == "win32" else f"/{tmp_path}"))


@pytest.fixture
def client(store):
    return TestClient(FileRouteMiddleware(PlainTextResponse("Not a file route.", 418), store))


@pytest.fixture
def clip_url(store):
    return get_audio_url(write_file(store.get_path(CLIP_NAME), CLIP_DATA))


def test_clip_and_playback_copy_are_served_by_digest(store, client, clip_url):
    assert store.directory.as_posix().startswith("//")
    assert clip_url == f"/audio/{CLIP_NAME}"
    response = client.get(clip_url)
    assert (response.content, response.headers["content-type"]) == (CLIP_DATA, "audio/wav")
    assert response.headers["cache-control"] == "private, max-age=31536000, immutable"
    assert response.headers["vary"] == "Cookie"
    assert client.head(clip_url).headers["content-length"] == str(len(CLIP_DATA))
    copy_path = write_file(store.directory / PLAYBACK_COPY_DIRECTORY / CLIP_NAME, b"copy")
    assert client.get(get_audio_url(copy_path)).content == b"copy"


@pytest.mark.parametrize(
    ("byte_range", "expected_status", "expected_slice"),
    [
        ("0-9", 206, slice(10)),
        ("5-", 206, slice(5, None)),
        ("-7", 206, slice(-7, None)),
        ("1000-99999999", 206, slice(1000, None)),
        ("0-1,5-9", 200, slice(None)),
        ("99999999-", 416, slice(0)),
    ],
)
def test_range_request_gets_those_bytes(client, clip_url, byte_range, expected_status, expected_slice):
    response = client.get(clip_url, headers={"Range": f"bytes={byte_range}"})
    assert (response.status_code, response.content) == (expected_status, CLIP_DATA[expected_slice])


def test_missing_clip_is_not_cached_as_missing(client):
    response = client.get(f"/audio/{CLIP_NAME}")
    assert (response.status_code, response.headers["cache-control"]) == (404, "no-store")


@pytest.mark.parametrize(
    "url",
    [
        "/audio/",
        "/audio/notes.txt",
        "/audio/%2E%2E/takeroom.toml",
        "/audio/..%5Ctakeroom.toml",
        f"/audio/ab/{CLIP_NAME}",
        f"/audio/{CLIP_NAME}%00",
        "/takeroom/__init__.py",
        "/takeroom/%2E%2E/pyproject.toml",
    ],
)
def test_no_other_file_is_served(store, client, clip_url, url):
    write_file(store.directory / "notes.txt", b"private")
    write_file(store.directory.parent / "takeroom.toml", b"private")
    assert client.get(url).status_code == 404


def test_other_methods_are_refused_and_other_paths_are_passed_on(client, clip_url):
    assert client.delete(clip_url).status_code == 405
    assert client.get("/config").status_code == 418


def test_scripts_are_revalidated_and_ignore_the_system_media_types(client, monkeypatch):
    mimetypes.init()
    monkeypatch.setitem(mimetypes.types_map, ".js", "text/plain")  # As in many Windows registries.
    relative_paths = [path.relative_to(STATIC_DIRECTORY).as_posix() for path in STATIC_DIRECTORY.rglob("*.js")]
    for url in [PLOTLY_JS_URL, *map(get_static_url, relative_paths)]:
        headers = client.get(url).headers
        assert headers["content-type"].startswith("text/javascript")
        assert headers["cache-control"] == "private, no-cache"
        assert client.get(url, headers={"If-None-Match": headers["etag"]}).status_code == 304

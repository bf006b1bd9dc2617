"""Atomic file operations while another process has the file open, which Windows refuses."""

import errno
from pathlib import Path

import pytest

from curation.formats import atomic_io

ERROR_ACCESS_DENIED, ERROR_SHARING_VIOLATION, ERROR_WRITE_PROTECT = 5, 32, 19


def inject_failures(monkeypatch, method_name, failure_count, windows_code):
    """Make the first `failure_count` calls of a `Path` method fail as on Windows. Return the list of calls."""
    original_method, calls = getattr(Path, method_name), []

    def call_method(path, *arguments, **options):
        calls.append(path)
        if len(calls) <= failure_count:
            error = PermissionError(errno.EACCES, "Access is denied", str(path))
            error.winerror = windows_code
            raise error
        return original_method(path, *arguments, **options)

    monkeypatch.setattr(Path, method_name, call_method)
    return calls


@pytest.fixture
def path(tmp_path):
    (path := tmp_path / "takeroom.toml").write_bytes(b"old")
    return path


@pytest.mark.parametrize("windows_code", [ERROR_ACCESS_DENIED, ERROR_SHARING_VIOLATION])
def test_write_retries_a_sharing_violation(path, monkeypatch, windows_code):
    inject_failures(monkeypatch, "replace", 2, windows_code)
    atomic_io.write_file_atomically(path, b"new")
    assert (path.read_bytes(), list(path.parent.iterdir())) == (b"new", [path])


def test_write_names_the_target_and_leaves_it_unchanged_after_the_timeout(path, monkeypatch):
    monkeypatch.setattr(atomic_io, "_SHARING_TIMEOUT_SECONDS", 0)
    inject_failures(monkeypatch, "replace", 1, ERROR_SHARING_VIOLATION)
    with pytest.raises(PermissionError) as raised:
        atomic_io.write_file_atomically(path, b"new")
    assert (raised.value.filename, path.read_bytes(), list(path.parent.iterdir())) == (str(path), b"old", [path])


def test_other_permission_errors_are_not_retried(path, monkeypatch):
    calls = inject_failures(monkeypatch, "replace", 1, ERROR_WRITE_PROTECT)
    with pytest.raises(PermissionError):
        atomic_io.write_file_atomically(path, b"new")
    assert len(calls) == 1


def test_delete_retries_a_sharing_violation(path, monkeypatch):
    inject_failures(monkeypatch, "unlink", 2, ERROR_SHARING_VIOLATION)
    atomic_io.delete_file(path)
    assert not path.exists()


def test_directory_rename_retries_a_sharing_violation(tmp_path, monkeypatch):
    atomic_io.write_file_atomically(tmp_path / "staging" / "clip.wav", b"audio")
    inject_failures(monkeypatch, "rename", 2, ERROR_ACCESS_DENIED)
    atomic_io.rename_directory(tmp_path / "staging", tmp_path / "corpus")
    assert (tmp_path / "corpus" / "clip.wav").read_bytes() == b"audio"

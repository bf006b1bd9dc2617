"""Model files, from a directory or from Hugging Face. `REPOSITORY@COMMIT` names one revision of a repository."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from models import digests
from models.errors import EngineUnavailableError, ModelUnavailableError
from models.messages import ModelMessage

_DIRECTORY_PREFIX = "sha256:"
_CHECKSUM_PATTERN = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")


class RevisionUnavailableError(ModelUnavailableError):
    """The requested revision is neither cached nor downloadable."""


def resolve_source(project_directory: Path, name: str) -> str:
    """Resolve a relative path against `project_directory`. A repository's `name` is returned unchanged."""
    return str(project_directory / name) if name.startswith((".", "/")) or "\\" in name else name


def split_revision(source: str) -> tuple[str, str | None]:
    match = re.fullmatch(r"(.+)@([0-9a-f]{40})", source)
    return (match[1], match[2]) if match and not Path(source).is_dir() else (source, None)


def add_revision(source: str, revision: str) -> str:
    """Return `source` pinned at the commit `revision`. A directory is returned unchanged."""
    return source if revision.startswith(_DIRECTORY_PREFIX) else f"{split_revision(source)[0]}@{revision}"


def find_revision(source: str, filenames: Sequence[str], latest: bool = False) -> str:
    """Return a directory's digest of `filenames`, or a repository's commit: the cached one, unless `latest`."""
    if Path(source).is_dir():
        file_digests = (digests.get_digest(fetch_file(source, name)) for name in filenames)
        return _DIRECTORY_PREFIX + hashlib.sha256(" ".join(file_digests).encode()).hexdigest()
    path = _locate_file(source, filenames[0], prefer_cache=not latest)
    return path.parents[filenames[0].count("/")].name


def fetch_file(source: str, filename: str) -> Path:
    """Find `filename` in the directory or repository `source`. A corrupt file in the cache is downloaded again."""
    if Path(source).is_dir():
        path = Path(source, filename)
        if not path.is_file():
            raise ModelUnavailableError(
                "model.file_missing",
                'The model directory "{source}" has no {filename}.',
                source=source,
                filename=filename,
            )
        return path
    path = _locate_file(source, filename, prefer_cache=True)
    repository, commit = split_revision(source)[0], path.parents[filename.count("/")].name
    if _is_file_corrupt(path, repository, commit, filename):
        from huggingface_hub import hf_hub_download

        with _convert_download_errors(source, filename, is_cache_corrupt=True):
            hf_hub_download(repository, filename, revision=commit, force_download=True)
    return path


def fetch_directory(source: str, filenames: Sequence[str]) -> Path:
    """Return a directory that contains `filenames`, all from one revision."""
    if not Path(source).is_dir():
        source = add_revision(source, find_revision(source, filenames))
    return [fetch_file(source, name) for name in filenames][0].parent  # noqa: RUF015 (all must be fetched)


def _locate_file(source: str, filename: str, prefer_cache: bool) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.utils import logging

    logging.set_verbosity_error()
    repository, commit = split_revision(source)
    with _convert_download_errors(source, filename):
        cached_path = try_to_load_from_cache(repository, filename, revision=commit) if prefer_cache else None
        path = Path(
            cached_path if isinstance(cached_path, str) else hf_hub_download(repository, filename, revision=commit)
        )
    if commit and commit not in path.parts:  # A mirror may answer every revision with its own.
        raise RevisionUnavailableError(
            "model.revision_missing", 'The hub does not serve the model "{source}".', source=source
        )
    return path


def _is_file_corrupt(path: Path, repository: str, commit: str, filename: str) -> bool:
    """The cache names a blob by its checksum. Without symlinks, as on Windows, the hub is queried once."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_url

    if path.is_symlink():
        checksum = path.readlink().name
    elif digests.get_cached_digest(path) or digests.get_cached_digest(path, as_git_blob=True):
        return False
    else:
        try:
            checksum = get_hf_file_metadata(hf_hub_url(repository, filename, revision=commit)).etag or ""
        except Exception:  # Offline, the file is used as it is.
            return False
    is_corrupt = (
        bool(_CHECKSUM_PATTERN.fullmatch(checksum)) and digests.get_digest(path, len(checksum) == 40) != checksum
    )
    if is_corrupt:
        digests.clear_digest_cache()  # Above, a cached digest means that the file was verified.
    return is_corrupt


@contextmanager
def _convert_download_errors(source: str, filename: str, is_cache_corrupt: bool = False) -> Iterator[None]:
    from huggingface_hub.errors import OfflineModeIsEnabled

    try:
        yield
    except Exception as error:  # The hub client raises a dozen unrelated types.
        message = ModelMessage(
            "model.download_failed",
            'Could not download {filename} of the model "{source}" ({error_type}). '
            "Check the name and the connection, or name a directory that holds the model in takeroom.toml.",
            filename=filename,
            source=source,
            error_type=type(error).__name__,
        )
        if is_cache_corrupt:
            message = ModelMessage(
                "model.cache_corrupt",
                "The cached copy of {filename} is damaged. {cause}",
                filename=filename,
                cause=message,
            )
        cause: BaseException = error
        while cause.__cause__ and not hasattr(cause, "response") and not isinstance(cause, OfflineModeIsEnabled):
            cause = cause.__cause__
        status = getattr(getattr(cause, "response", None), "status_code", None)
        if isinstance(cause, OfflineModeIsEnabled | ValueError) or (status and status < 500 and status != 429):
            error_class = RevisionUnavailableError if split_revision(source)[1] else ModelUnavailableError
            raise error_class.from_message(message) from error
        raise EngineUnavailableError(
            message.code, message.template, has_responded=status is not None, **message.parameters
        ) from error

"""Writes an output directory under a lock, so that it contains a complete export at every moment."""

import hashlib
import shutil
import uuid
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from filelock import FileLock, Timeout

from curation.errors import TakeroomError
from curation.formats.atomic_io import (
    delete_file,
    rename_directory,
    replace_file,
    sync_directories,
    write_file_atomically,
)
from curation.formats.parallel import map_in_threads
from curation.formats.readers.audio_files import is_audio_name
from curation.formats.writers.export_archive import write_archive
from curation.formats.writers.manifest import MANIFEST_NAME, Manifest, encode_manifest
from curation.formats.writers.ownership import FileContent, OwnershipVerifier, compute_digest, render_content

ProgressTracker = Callable[[Sequence[str]], Iterable[str]]  # Yields its items, and reports progress as it does.


@dataclass(frozen=True)
class OutputDirectory:
    path: Path
    verifier: OwnershipVerifier

    def verify_contents(self, new_names: Collection[str]) -> dict[str, str]:
        """Verify without the lock, for a plan. A mismatch caused by a concurrent export raises the busy error."""
        manifest_mtime = self._get_manifest_mtime()
        try:
            return self.verifier.verify_directory(self.path, new_names)
        except (TakeroomError, FileNotFoundError) as error:
            if self._get_manifest_mtime() != manifest_mtime:
                raise self._make_busy_error() from error
            raise

    def write_files(
        self,
        files: Mapping[str, FileContent],
        track_progress: ProgressTracker,
        before_commit: Callable[[], None] = lambda: None,
        clip_fingerprints: Collection[str] = (),
        archive_path: Path | None = None,
    ) -> None:
        """`files` must have the audio first and the index last: replacing the index switches to the new export.

        Nothing is changed until every file is staged and `before_commit`, which may raise, has returned.
        """

        def stage_file(name: str) -> list[str]:
            write_file_atomically(staging_directory / name, data := render_content(files[name]))
            return [compute_digest(data)]

        names, identity = list(files), self.verifier.identity
        with self._lock_and_stage() as staging_directory:
            manifest = Manifest(
                format_name=identity.format_name,
                subsets=sorted(identity.subsets),
                selected_subset=identity.selected_subset,
                file_digests=dict(zip(track_progress(names), map_in_threads(stage_file, names), strict=True)),
                clip_fingerprints=sorted(clip_fingerprints),
            )
            write_file_atomically(staging_directory / MANIFEST_NAME, encode_manifest(manifest, identity.project_id))
            # Verify after staging, which takes long enough for a user to edit a file.
            old_digests = self.verifier.verify_directory(self.path, names)
            if archive_path:
                self.verifier.verify_archive(archive_path)
            before_commit()
            if archive_path:
                write_archive(archive_path, staging_directory, [*names, MANIFEST_NAME])
            if self.path.exists():
                self._replace_files(staging_directory, manifest, old_digests)
            else:
                rename_directory(staging_directory, self.path)
                sync_directories([self.path.parent])

    def find_foreign_audio(self, new_names: Iterable[str], old_names: Collection[str]) -> list[str]:
        """List the audio files that are not in `old_names`, in the subdirectories of `new_names`."""
        subdirectories = {name.partition("/")[0] for name in new_names if "/" in name}
        paths = (path for subdirectory in subdirectories for path in (self.path / subdirectory).rglob("*"))
        names = (path.relative_to(self.path).as_posix() for path in paths)
        return sorted(name for name in names if is_audio_name(name) and name not in old_names)

    def _get_manifest_mtime(self) -> int | None:
        with suppress(OSError):
            return (self.path / MANIFEST_NAME).stat().st_mtime_ns
        return None

    def _make_busy_error(self) -> TakeroomError:
        return TakeroomError(
            "export.directory_locked",
            'Another export is writing to "{path}". Wait for it to end, then export again.',
            path=self.path,
        )

    @contextmanager
    def _lock_and_stage(self) -> Iterator[Path]:
        """Yield the staging directory. It and the lock are in the output directory, or its parent until it exists."""
        prefix = f".takeroom-{hashlib.sha1(bytes(self.path)).hexdigest()[:8]}"
        directory_existed = self.path.is_dir()
        work_directory = self.path if directory_existed else self.path.parent
        # Inside the directory the name is constant, so that two paths or mounts of it share one lock.
        lock_path = work_directory / (".takeroom.lock" if directory_existed else f"{prefix}.lock")
        try:
            lock = FileLock(lock_path).acquire(blocking=False)
        except Timeout as error:
            raise self._make_busy_error() from error
        except OSError as error:  # It names `lock_path`, which is internal.
            raise TakeroomError(
                "export.directory_unwritable",
                '"{path}" cannot be written ({reason}). Choose another directory.',
                path=self.path,
                reason=error.strerror,
            ) from error
        staging_directory = work_directory / f"{prefix}-{uuid.uuid4().hex[:12]}"
        with lock:
            try:
                if self.path.is_dir() != directory_existed:
                    raise self._make_busy_error()
                for abandoned_directory in (*self.path.glob(f"{prefix}-*"), *self.path.parent.glob(f"{prefix}-*")):
                    shutil.rmtree(abandoned_directory, ignore_errors=True)  # Staged by an export that was killed.
                yield staging_directory
            finally:
                shutil.rmtree(staging_directory, ignore_errors=True)
                # Safe while the lock is held, since filelock discards a lock that it acquires on an unlinked file.
                # On Windows this fails, and filelock deletes the file on release.
                with suppress(OSError):
                    lock_path.unlink()

    def _replace_files(self, staging_directory: Path, manifest: Manifest, old_digests: Mapping[str, str]) -> None:
        # Until the last step the manifest covers both exports, so that the next export can recover from a kill.
        combined_digests = {name: [digest] for name, digest in old_digests.items()}
        for name, digests in manifest.file_digests.items():
            combined_digests[name] = [*combined_digests.get(name, ()), *digests]
        combined_manifest = replace(manifest, file_digests=combined_digests)
        combined_path = staging_directory / f"{MANIFEST_NAME}.combined"
        write_file_atomically(combined_path, encode_manifest(combined_manifest, self.verifier.identity.project_id))
        replace_file(combined_path, self.path / MANIFEST_NAME)
        sync_directories([self.path])
        for name in manifest.file_digests:
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            replace_file(staging_directory / name, self.path / name)
        # In reverse order, so that an obsolete index is deleted before the audio that it lists.
        for name in [name for name in reversed([*old_digests]) if name not in manifest.file_digests]:
            delete_file(self.path / name)
            for parent in Path(name).parents[:-1]:
                with suppress(OSError):  # The directory is not empty.
                    (self.path / parent).rmdir()
        sync_directories(filter(Path.is_dir, {(self.path / name).parent for name in combined_digests}))
        replace_file(staging_directory / MANIFEST_NAME, self.path / MANIFEST_NAME)

"""Verifies that existing files are an earlier, unmodified export, which the next export may replace."""

import hashlib
import os
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from curation.errors import TakeroomError
from curation.formats.parallel import map_in_threads
from curation.formats.writers.export_archive import open_archive
from curation.formats.writers.manifest import MANIFEST_NAME, ExportIdentity, LegacyManifest, Manifest, decode_manifest
from curation.rules.formatting import truncate_list

FileReader = Callable[[str], bytes]
FileContent = bytes | Callable[[], bytes]
# Takes a legacy export's location and a reader of its files. Returns the expected content by relative path.
LegacyRebuilder = Callable[[Path, FileReader], dict[str, FileContent]]


def render_content(content: FileContent) -> bytes:
    return content if isinstance(content, bytes) else content()


def compute_digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def list_subdirectories(names: Iterable[str]) -> list[Path]:
    """List every ancestor directory of the relative paths `names`, parents first."""
    directories = map(Path, {name.rpartition("/")[0] for name in names})
    return sorted({ancestor for directory in directories for ancestor in (directory, *directory.parents)} - {Path()})


@dataclass(frozen=True)
class OwnershipVerifier:
    identity: ExportIdentity
    rebuild_legacy_export: LegacyRebuilder

    def verify_directory(self, directory: Path, new_names: Collection[str]) -> dict[str, str]:
        """Return the digests of the files that may be replaced or deleted. Raise if `new_names` has any other file."""
        if not os.path.lexists(directory):
            return {}
        if not directory.is_dir():
            raise TakeroomError("export.output_is_file", '"{path}" is a file. Specify a directory.', path=directory)
        manifest: Manifest | LegacyManifest = []
        if _list_existing_files(directory, [MANIFEST_NAME]):
            manifest = decode_manifest((directory / MANIFEST_NAME).read_bytes(), self.identity.project_id, directory)
        listed_names = manifest.file_digests if isinstance(manifest, Manifest) else manifest
        old_names = _list_existing_files(directory, listed_names)
        digests = self._verify_files(directory, manifest, old_names, lambda name: (directory / name).read_bytes())
        if foreign_names := _list_existing_files(directory, [name for name in new_names if name not in digests]):
            raise _make_foreign_file_error(directory / foreign_names[0])
        return digests

    def verify_archive(self, path: Path) -> None:
        if os.path.lexists(path):
            with open_archive(path) as archive:
                manifest = archive.read_manifest(self.identity.project_id)
                self._verify_files(path, manifest, archive.file_names, archive.read_file)

    def _verify_files(
        self, location: Path, manifest: Manifest | LegacyManifest, names: Sequence[str], read_file: FileReader
    ) -> dict[str, str]:
        if not names:
            return {}
        if isinstance(manifest, Manifest):
            self.identity.check_may_replace(manifest.format_name, set(manifest.subsets), location)
        digests = dict(zip(names, map_in_threads(lambda name: compute_digest(read_file(name)), names), strict=True))
        if not isinstance(manifest, Manifest):
            self._verify_legacy_files(location, digests, read_file)
            return digests
        if modified_names := [name for name in names if digests[name] not in manifest.file_digests.get(name, ())]:
            raise TakeroomError(
                "export.modified_files",
                '"{location}" contains files that were changed after they were exported: {names}. '
                "Move them away, or export to another directory.",
                location=location,
                names=truncate_list(modified_names),
            )
        return digests

    def _verify_legacy_files(self, location: Path, digests: dict[str, str], read_file: FileReader) -> None:
        expected_files = self.rebuild_legacy_export(location, read_file)

        def is_unmodified(name: str) -> bool:
            return name in expected_files and compute_digest(render_content(expected_files[name])) == digests[name]

        results = zip(digests, map_in_threads(is_unmodified, digests), strict=True)
        if unverified_names := [name for name, is_verified in results if not is_verified]:
            raise TakeroomError(
                "export.unverified_legacy_files",
                '"{location}" contains an export with no checksums, and these files cannot be proved to be this '
                "project's and unchanged: {names}. Move it away, or export to another directory.",
                location=location,
                names=truncate_list(unverified_names),
            )


def _list_existing_files(directory: Path, names: Collection[str]) -> list[str]:
    """Raise for a path that is not a regular file inside real directories, since Takeroom writes no other kind."""
    for subdirectory in list_subdirectories(names):
        _exists_with_type(directory / subdirectory, Path.is_dir)
    return [name for name in names if _exists_with_type(directory / name, Path.is_file)]


def _exists_with_type(path: Path, has_expected_type: Callable[[Path], bool]) -> bool:
    if path.is_symlink():
        raise TakeroomError(
            "export.symbolic_link",
            '"{path}" is a symbolic link, and Takeroom did not write it. Move it away, or export to another directory.',
            path=path,
        )
    if has_expected_type(path):
        return True
    if path.exists():
        raise _make_foreign_file_error(path)
    return False


def _make_foreign_file_error(path: Path) -> TakeroomError:
    return TakeroomError(
        "export.foreign_file",
        '"{path}" already exists, and Takeroom did not write it. Move it away, or export to another directory.',
        path=path,
    )

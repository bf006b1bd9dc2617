"""An export as a ZIP archive. The archive contains its manifest, so its ownership can be verified by itself."""

import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from curation.errors import TakeroomError
from curation.formats.atomic_io import open_for_atomic_write
from curation.formats.writers.manifest import MANIFEST_NAME, LegacyManifest, Manifest, decode_manifest


class ArchiveReader:
    """Reads members by their paths below the archive's top-level directory."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._members = {name.partition("/")[2]: name for name in archive.namelist()}
        if len(self._members) != len(archive.namelist()):
            raise zipfile.BadZipFile("duplicate member paths")
        self.file_names = [name for name in self._members if name != MANIFEST_NAME]

    def read_file(self, name: str) -> bytes:
        return self._archive.read(self._members[name])

    def read_manifest(self, project_id: str) -> Manifest | LegacyManifest:
        """A legacy archive has no manifest, so its member paths are returned."""
        if MANIFEST_NAME not in self._members:
            return self.file_names
        return decode_manifest(self.read_file(MANIFEST_NAME), project_id, Path(str(self._archive.filename)))


@contextmanager
def open_archive(path: Path) -> Iterator[ArchiveReader]:
    invalid_error = TakeroomError(
        "export.foreign_archive",
        '"{path}" is not a ZIP that Takeroom wrote. Move it away, and export again.',
        path=path,
    )
    if path.is_symlink() or not path.is_file():
        raise invalid_error
    try:
        with zipfile.ZipFile(path) as archive:
            yield ArchiveReader(archive)
    except (zipfile.BadZipFile, zlib.error, RuntimeError) as error:  # RuntimeError: encrypted, or an unknown codec.
        raise invalid_error from error


def write_archive(path: Path, source_directory: Path, names: Iterable[str]) -> None:
    """Members are stored uncompressed, since audio compresses poorly."""
    with open_for_atomic_write(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name in sorted(names):
            archive.write(source_directory / name, f"{path.stem}/{name}")

"""Previews or imports the values of the import page's form.

The browser holds all state between a preview and its import, so that it survives a restart of the server. A `gr.State`
would not survive, and would make each tab hold a connection.
"""

import hashlib
import json
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import BaseModel

from curation.errors import TakeroomError
from curation.formats.readers.options import ReadOptions, parse_column_mapping
from curation.ingest import importer, uploads
from curation.ingest.fingerprints import ONLY_ADDITIONS, OutdatedPreviewError
from curation.ingest.result import Fingerprint, ImportResult
from curation.ingest.row_validation import ImportOptions
from curation.ingest.script_ids import IdConflict
from curation.messages.message import Message, to_message
from curation.ui import login
from curation.ui.rpc import PageContext


class PreviewState(BaseModel):
    """Identifies the preview that the page shows. It is stored as JSON in a hidden text box."""

    selection: str = ""  # The digest of the selected files or path.
    labels: list[str] = []  # The labels of the mapping boxes, in order.
    options: str = ""  # The digest of the options and of the mapping boxes' values.
    fingerprint: Fingerprint | None = None  # None after the import.


@dataclass(frozen=True)
class ImportForm:
    """The values of the form's inputs, in their order."""

    upload_paths: list[str] | None
    original_names_json: str
    typed_path: str
    default_speaker: str
    directory_levels: str
    group_by_text: bool
    encoding: str
    column_specs: str
    id_conflict: str

    def hash_selection(self) -> str:
        return _hash_values(self.upload_paths or [], self.typed_path.strip())

    def hash_options(self, emotions: Sequence[str]) -> str:
        read_options = self.directory_levels, self.encoding, self.column_specs
        return _hash_values(self.default_speaker, self.group_by_text, self.id_conflict, *read_options, *emotions)

    def build_options(self, renames: dict[str, str]) -> ImportOptions:
        return ImportOptions(
            self.default_speaker,
            "",
            renames,
            tuple(filter(None, self.directory_levels.split("/"))),
            self.group_by_text,
            self.encoding.strip(),
            parse_column_mapping(filter(str.strip, self.column_specs.splitlines())),
            IdConflict(self.id_conflict),
        )


@dataclass(frozen=True)
class Submission:
    result: ImportResult
    headline: Message
    is_imported: bool = False


def submit_import_form(
    page: PageContext, form: ImportForm, state: PreviewState, emotions: Sequence[str], dry_run: bool
) -> Submission:
    """`emotions` are the values of the mapping boxes. If the preview in `state` is outdated, return a new one."""
    is_same_selection = state.selection == form.hash_selection()  # Otherwise the mapping is that of other files.
    options = form.build_options(dict(zip(state.labels, emotions, strict=True)) if is_same_selection else {})
    expected_fingerprint = state.fingerprint or ONLY_ADDITIONS
    if state.options != form.hash_options(emotions):
        expected_fingerprint = replace(expected_fingerprint, outcome=None)  # Edited options are meant to change it.
    with _open_source(page, form, options.encoding) as (source_path, allowed_root):
        try:
            result = importer.import_source(
                page.project,
                source_path,
                options,
                dry_run,
                allowed_root,
                expected_fingerprint=None if dry_run else expected_fingerprint,
                reviewer=login.get_current_reviewer(),
            )
        except OutdatedPreviewError as error:
            return Submission(error.preview, to_message(error))
    if dry_run:
        return Submission(
            result, Message("ui.import_previewed", "This is a preview. Change the emotions if need be, then import.")
        )
    return Submission(result, Message("ui.import_done", "Imported. The worker goes on from here."), is_imported=True)


@contextmanager
def _open_source(page: PageContext, form: ImportForm, encoding: str) -> Iterator[tuple[Path, Path]]:
    """Yield the path to import, and the directory outside which no file may be read."""
    if bool(form.upload_paths) == bool(form.typed_path.strip()):
        raise TakeroomError("ui.import_source_required", "Either choose files or type a path.")
    if not form.upload_paths:
        yield _resolve_typed_path(page, form.typed_path)
        return
    read_options = ReadOptions(page.project.settings.language, encoding)
    paths, original_names = [*map(Path, form.upload_paths)], json.loads(form.original_names_json or "[]")
    # On Windows, a virus scanner may still have a file open, which must not fail a finished import.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as directory:
        yield uploads.assemble_upload(paths, Path(directory), read_options, original_names), Path(directory)


def _resolve_typed_path(page: PageContext, typed_path: str) -> tuple[Path, Path]:
    """Return the absolute path, and the allowed directory that contains it."""
    path = (page.project.directory / Path(typed_path.strip().strip('"')).expanduser()).resolve()
    allowed_roots = (directory.resolve() for directory in (*page.import_directories, page.project.directory))
    allowed_root = next(filter(path.is_relative_to, allowed_roots), None)
    if allowed_root is None:
        raise TakeroomError(
            "ui.import_path_not_allowed",
            '"{path}" is outside the allowed folders. Upload it, or start with `takeroom serve --allow DIR`.',
            path=typed_path,
        )
    if page.project.owns_path(path):
        raise TakeroomError(
            "ui.import_path_in_project",
            '"{path}" is one of the project\'s own files. Choose a script or audio to import.',
            path=typed_path,
        )
    return path, allowed_root


def _hash_values(*values: object) -> str:
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()

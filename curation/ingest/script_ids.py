"""Distinguishes a revision of a stored script from another script that uses the same ids.

An id identifies a line only within its script. The line's key is "id:ID<tab>SCRIPT", where SCRIPT is a serial number
and the name of the file from which it was first imported. Keys of ledger format 0003 have no SCRIPT.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from rapidfuzz import fuzz

from curation.errors import TakeroomError
from curation.ingest.plan import Row
from curation.rules.line_keys import build_line_key
from db.imports import StoredLine

_MIN_SIMILARITY = 70  # Percent. Replacing one word of four leaves about 75.


class IdConflict(StrEnum):
    """The effect of a script row that has a stored id and a different text."""

    AUTO = "auto"  # EDIT if the file is a revision of the stored script, otherwise ADD.
    EDIT = "edit"
    ADD = "add"


def is_similar(old_text: str, new_text: str) -> bool:
    return fuzz.ratio(old_text.casefold(), new_text.casefold()) >= _MIN_SIMILARITY


def has_text(line: StoredLine, text: str) -> bool:
    """Whether `text` is the line's current text, or its imported text before a correction."""
    return text in (line.text, line.imported_text)


@dataclass
class _Overlap:
    """The ids that the file shares with one stored script."""

    shared_count: int = 0
    equal_count: int = 0
    similar_count: int = 0
    conflicts: list[tuple[str, StoredLine]] = field(default_factory=list)

    def classify_conflicts(self) -> None:
        stored_texts = {line.text for _, line in self.conflicts}
        for text, line in self.conflicts:
            is_related = is_similar(line.text, text)
            # A stored text under another id counts as equal: inserted rows shifted the ids.
            if text in stored_texts or (line.draft and (is_related or not line.text)):
                self.equal_count += 1
            elif is_related:
                self.similar_count += 1


class ScriptIdentity:
    def __init__(
        self,
        file_name: str,
        id_rows: Iterable[tuple[Row, Sequence[StoredLine]]],
        stored_lines: Iterable[StoredLine],
        id_conflict: IdConflict,
    ) -> None:
        """`id_rows` has one row for each id of the file, with the stored lines that have that id and its labels."""
        self._file_name, self._id_conflict, self._id_count = file_name, id_conflict, 0
        self._overlaps: dict[str, _Overlap] = defaultdict(_Overlap)
        for row, lines in id_rows:
            self._id_count += 1
            for line in lines if row.text else ():
                overlap = self._overlaps[_get_script(line)]
                overlap.shared_count += 1
                if has_text(line, row.text):
                    overlap.equal_count += 1
                else:
                    overlap.conflicts.append((row.text, line))
        for overlap in self._overlaps.values():
            overlap.classify_conflicts()
        scripts = {_get_script(line) for line in stored_lines} - {""}
        self._new_script = f"{max((int(script.split()[0]) for script in scripts), default=0) + 1} {file_name}"
        revised_scripts = [script for script in self._overlaps if self._is_revision_of(script)]
        self._script = max(revised_scripts, key=self._rank_script, default=self._new_script)

    def find_edited_line(self, row: Row, lines: Sequence[StoredLine]) -> StoredLine | None:
        """Return the one of `lines`, which have the row's id and other texts, that the row corrects."""
        if not lines or self._id_conflict == IdConflict.ADD:
            return None
        line = max(lines, key=lambda line: self._rank_script(_get_script(line)))
        is_revision = self._id_conflict == IdConflict.EDIT or self._is_revision_of(_get_script(line))
        if is_revision is None and not row.entry.audio:
            raise TakeroomError(
                "import.ambiguous_id",
                '{location}: the id "{id}" is that of line {line_id}, "{text}", which came from '
                "another file with similar texts. Use --id-conflict edit to correct those lines, or --id-conflict add "
                'to add new ones (in the page, "A known id with another text").',
                location=row.entry.location,
                id=row.entry.id,
                line_id=line.id,
                text=line.text,
            )
        return line if is_revision else None

    def build_key(self, script_id: str, lines: Sequence[StoredLine]) -> str:
        """Return a key that none of `lines`, the stored lines with `script_id`, has."""
        script = self._new_script if self._script in map(_get_script, lines) else self._script
        return build_line_key(script_id, "") + (f"\t{script}" if script else "")

    def _has_same_name(self, script: str) -> bool:
        return not script or script.partition(" ")[2].casefold() == self._file_name.casefold()

    def _rank_script(self, script: str) -> tuple[bool, int, int, bool]:
        overlap = self._overlaps[script]
        is_revision = bool(self._is_revision_of(script))
        return is_revision, overlap.equal_count, overlap.similar_count, self._has_same_name(script)

    def _is_revision_of(self, script: str) -> bool | None:
        """None if the file may be either a list of corrections or another script from the same template."""
        overlap = self._overlaps[script]
        is_mostly_related = 2 * (overlap.equal_count + overlap.similar_count) >= overlap.shared_count
        if self._has_same_name(script):
            return is_mostly_related or 4 * overlap.equal_count >= overlap.shared_count or self._id_count == 1
        if is_mostly_related and not overlap.equal_count and overlap.shared_count > 1:
            return None
        return is_mostly_related


def _get_script(line: StoredLine) -> str:
    return line.key.partition("\t")[2] if line.key.startswith("id:") else ""

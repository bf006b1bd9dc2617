"""Assigns each row to a stored line or a new one. It only reads the ledger, so a preview runs the same code.

Audio has precedence: a clip that is already a take remains that take. The other rows are matched by id or by text,
and new audio never changes the spoken text of a line that has takes.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial

from curation.errors import TakeroomError
from curation.ingest import relabelling, take_matching
from curation.ingest.anchor_sentences import AnchorSentences
from curation.ingest.line_index import LineIndex
from curation.ingest.plan import LinePlan, Row
from curation.ingest.result import ImportResult, LabelDifference, LabelField, RowStatus
from curation.ingest.script_ids import IdConflict, ScriptIdentity, has_text, is_similar
from curation.messages.message import Message
from curation.rules.gate import normalise_spoken_text
from curation.rules.line_keys import build_line_key
from db import imports
from db.imports import Labels, StoredLine
from db.ledger import Session

RowGroup = list[Row]  # The rows of one line.
_LABEL_FIELDS = (LabelField.SPEAKER, LabelField.EMOTION, LabelField.ROLE)  # In the order of `Labels`.


def group_rows(rows: Sequence[Row]) -> list[RowGroup]:
    """Raise TakeroomError for an id with two texts. A file that is listed twice for one line counts once."""
    groups: list[RowGroup] = []
    indexes: dict[tuple[Labels, bool], dict[str, RowGroup]] = defaultdict(dict)
    listed_files = set()
    for row in rows:
        entry, group = row.entry, [row]
        if not (entry.is_separate_line and entry.file):
            group = indexes[row.labels, bool(entry.id)].setdefault(entry.id or row.text, group)
        if (first_row := group[0]) is row:
            groups.append(group)
        elif row.text and first_row.text and row.text != first_row.text:
            raise TakeroomError(
                "import.duplicate_id",
                '{location}: the id "{id}" has another text in {first_location}.',
                location=entry.location,
                id=entry.id,
                first_location=first_row.entry.location,
            )
        else:
            group.insert(0 if row.text and not first_row.text else len(group), row)  # The first row has the text.
        if entry.file and (id(group), entry.file) in listed_files:
            row.clip = None
        elif entry.file:
            listed_files.add((id(group), entry.file))
    return groups


def plan_lines(
    session: Session, rows: Sequence[Row], file_name: str, id_conflict: IdConflict, result: ImportResult
) -> list[LinePlan]:
    groups = group_rows(rows)
    matching_takes = take_matching.find_takes(session, rows)
    lines = imports.load_lines(session, {row.entry.speaker for row in rows} | {take.speaker for take in matching_takes})
    take_matching.match_takes(rows, matching_takes, lines)
    for group in groups if matching_takes else ():
        _mark_identical_files_as_new(group)
    plans = _plan_lines_with_stored_audio(session, rows, result)
    index = LineIndex(lines, plans)
    id_rows = (
        (group[0], index.list_lines_by_id(group[0].labels, group[0].entry.id))
        for group in groups
        if lines and _has_id(group)
    )
    script = ScriptIdentity(file_name, id_rows, lines.values(), id_conflict)
    planner = _Planner(plans, index, script, AnchorSentences(lines.values(), rows), rows, result)
    for group in groups:
        planner.assign_group(group)
    if planner.id_conflicts:
        row = planner.id_conflicts[0]
        result.warnings.append(
            Message(
                "import.id_conflicts",
                "Rows whose id belongs to another text in the project become new lines: {count}, "
                'such as the id "{id}" in {location}.',
                count=len(planner.id_conflicts),
                id=row.entry.id,
                location=row.entry.location,
            )
        )
    return [*plans.values(), *planner.new_plans]


def _has_id(group: RowGroup) -> bool:
    entry = group[0].entry
    return bool(entry.id) and not (entry.is_separate_line and entry.file)


def _mark_identical_files_as_new(group: RowGroup) -> None:
    """Identical files that one manifest assigns to one line are separate takes, even if only one of them is new."""
    stored_files = {
        (row.take.file_digest, row.take.line.labels, row.take.label_text or "")
        for row in group
        if row.take and not (row.is_copy or row.take.is_rejected)
    }
    for row in group:
        if row.is_copy and row.clip and (row.clip.digest, row.labels, row.text) in stored_files:
            row.take, row.is_copy = None, False


def _plan_lines_with_stored_audio(session: Session, rows: Sequence[Row], result: ImportResult) -> dict[int, LinePlan]:
    """A row whose take must move to a line with another text is in none of the returned plans."""
    rows_by_line = defaultdict(list)
    for row in rows:
        if row.take:
            rows_by_line[row.take.line].append(row)
    plans = {}
    for line, line_rows in rows_by_line.items():
        text = relabelling.choose_line_text(line, line_rows, partial(imports.count_imported_takes, session, line.id))
        # With the old text as its key, the line would still match rows that have that text.
        key = build_line_key("", f"\t{line.id}") if text != line.text and line.key.startswith("text:") else line.key
        plans[line.id] = plan = LinePlan(line, line.labels, key, text, [])
        for row in line_rows:
            if relabelling.get_requested_text(row) != text and relabelling.can_move_take(row):
                continue
            plan.rows.append(row)
            row.status = RowStatus.KEPT
            for label_field, stored, requested in zip(_LABEL_FIELDS, line.labels, row.labels, strict=True):
                if stored != requested:
                    result.label_differences[LabelDifference(label_field, stored, requested)].append(row.entry)
            if row.text not in ("", text, line.imported_text):
                result.label_differences[LabelDifference(LabelField.TEXT, text, row.text)].append(row.entry)
    return plans


class _Planner:
    """Assigns the rows that have no line yet: script rows, new audio, and takes that move."""

    def __init__(
        self,
        plans: dict[int, LinePlan],
        index: LineIndex,
        script: ScriptIdentity,
        anchor_sentences: AnchorSentences,
        rows: Sequence[Row],
        result: ImportResult,
    ) -> None:
        self._plans, self._index, self._script, self._anchor_sentences = plans, index, script, anchor_sentences
        self._result, self._has_stored_audio = result, bool(plans)
        self._used_labels: Mapping[Labels, Labels] = {labels: labels for labels in {row.labels for row in rows}}
        self.new_plans: list[LinePlan] = []
        self.id_conflicts: list[Row] = []

    def assign_group(self, group: RowGroup) -> None:
        first_row, rows, line = group[0], group, None
        if self._has_stored_audio and (assigned_rows := [row for row in group if row.status]):
            rows = [row for row in group if not row.status]
            if not any(row.clip or not row.entry.audio for row in rows):  # Only repeated files remain.
                return
            line = self._find_line_of_stored_audio(first_row, assigned_rows)
        if line := line or self._find_unchanged_line(group):
            self._get_plan(line).rows += rows
        elif line := self._find_remapped_line(group):
            self._remap_line(line, rows)
        elif rows := self._anchor_sentences.filter_rows(rows, self._result):
            if line := self._find_edited_line(group):
                self._plans[line.id] = LinePlan(line, line.labels, line.key, first_row.text, rows)
            else:
                labels = self._used_labels[first_row.labels]
                self.new_plans.append(LinePlan(None, labels, self._build_key(group), first_row.text, rows))

    def _get_plan(self, line: StoredLine) -> LinePlan:
        return self._plans.setdefault(line.id, LinePlan(line, line.labels, line.key, line.text, []))

    def _has_text(self, line: StoredLine, text: str) -> bool:
        plan = self._plans.get(line.id)
        return plan.text == text if plan and plan.text != line.text else has_text(line, text)

    def _find_line_of_stored_audio(self, first_row: Row, assigned_rows: Sequence[Row]) -> StoredLine | None:
        lines = (row.take.line for row in assigned_rows if row.take and row.take.line.labels == first_row.labels)
        return next((line for line in lines if not first_row.text or self._has_text(line, first_row.text)), None)

    def _find_unchanged_line(self, group: RowGroup, labels: Labels | None = None) -> StoredLine | None:
        row = group[0]
        if row.entry.is_separate_line and row.entry.file:
            return None
        if not row.entry.id:
            return self._index.find_line_by_text(labels or row.labels, row.text)
        lines = self._index.list_lines_by_id(labels or row.labels, row.entry.id)
        if row.text:
            return next((line for line in lines if self._has_text(line, row.text)), None) if lines else None
        # Audio that has only an id belongs to a script's line, if that is unambiguous; not to another take list's.
        return lines[0] if len(lines) == 1 and lines[0].scripted else None

    def _find_remapped_line(self, group: RowGroup) -> StoredLine | None:
        """Find a script row that was imported while its emotion label had another mapping."""
        row = group[0]
        if not row.former_emotions or any(member.entry.audio for member in group):
            return None
        for emotion in row.former_emotions:
            labels = row.entry.speaker, emotion, row.entry.role
            line = None if labels in self._used_labels else self._find_unchanged_line(group, labels)
            if line and line.id not in self._plans:
                return line
        return None

    def _remap_line(self, line: StoredLine, rows: RowGroup) -> None:
        """A line that has takes keeps the emotion that they were generated for."""
        plan, row = self._get_plan(line), rows[0]
        plan.rows += rows
        if not line.has_takes:
            plan.labels, plan.key = row.labels, self._build_key(rows)
        difference = LabelDifference(LabelField.EMOTION, line.emotion, row.entry.emotion, is_applied=not line.has_takes)
        self._result.label_differences[difference].append(row.entry)

    def _find_edited_line(self, group: RowGroup) -> StoredLine | None:
        row = group[0]
        if not (_has_id(group) and (stored_lines := self._index.list_lines_by_id(row.labels, row.entry.id))):
            return None
        lines = [line for line in stored_lines if line.id not in self._plans and row.text]
        if any(member.entry.audio for member in group):
            same_lines = (line for line in lines if normalise_spoken_text(line.text) == normalise_spoken_text(row.text))
            if line := next((line for line in same_lines if not line.draft), None):
                return line
            lines = [line for line in lines if not line.has_takes and is_similar(line.text, row.text)]
        if (line := self._script.find_edited_line(row, lines)) is None:
            self.id_conflicts.append(row)
        return line

    def _build_key(self, group: RowGroup) -> str:
        row = group[0]
        if row.entry.is_separate_line and row.clip:
            return self._index.allocate_clip_key(row.labels, row.clip.digest)
        if row.entry.id:
            return self._script.build_key(row.entry.id, self._index.list_lines_by_id(row.labels, row.entry.id))
        return build_line_key("", row.text)

"""Which decision is in force for each take.

An approval applies to one audio with one text. A rejection applies to the audio, under any label.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from more_itertools import map_reduce

from curation.rules.decision_replay import replay_decisions
from curation.scoring import metrics
from curation.scoring.snapshot import DecisionSnapshot, LineSnapshot, Snapshot, TakeSnapshot
from db.enums import DecisionAction, LineRole
from db.shared_audio import SharedAudioRow


@dataclass(frozen=True)
class DecisionState:
    decision: DecisionSnapshot | None = None  # A rejection may be of another take with the same audio.
    lapsed_approval: DecisionSnapshot | None = None  # An approval for a text that the line no longer has.
    duplicate_take_id: int | None = None
    shared_audio_state: str | None = None  # The state of the take's `AudioGroup`, if it has one.

    @property
    def is_approved(self) -> bool:
        return self.decision is not None and self.decision.action == DecisionAction.APPROVE

    @property
    def is_rejected(self) -> bool:
        return self.decision is not None and self.decision.action == DecisionAction.REJECT


@dataclass(frozen=True)
class AudioGroup:
    """Two or more takes with the same samples."""

    rows: Sequence[SharedAudioRow]  # Those that have not been reclaimed.
    rejection: DecisionSnapshot | None  # The latest in force on any of the takes.
    approval: DecisionSnapshot | None  # The latest in force in a corpus line.
    roles_with_several_labels: frozenset[str]

    @property
    def state(self) -> str:
        """A value that changes whenever the verdicts of the group's takes would."""
        decision_ids = [decision and decision.id for decision in (self.rejection, self.approval)]
        return f"{decision_ids} {sorted(map(str, self.roles_with_several_labels))} {len(self.rows)}"

    def find_duplicate(self, take_id: int, role: str) -> int | None:
        """Return the take that `take_id` duplicates, among lines of the same `role`.

        If their labels differ, every take is a duplicate, since only a listener can tell which label is correct.
        """
        take_ids = (row.id for row in self.rows if row.role == role)
        if role in self.roles_with_several_labels:
            return next(other_id for other_id in take_ids if other_id != take_id)
        original_id = self.approval.take_id if self.approval and role == LineRole.CORPUS else next(take_ids)
        return None if original_id == take_id else original_id


def build_audio_groups(snapshot: Snapshot) -> dict[str, AudioGroup]:
    """Return the groups by sample digest."""
    decided_line_ids = {row.line_id for rows in snapshot.shared_audio.values() for row in rows if row.has_decisions}
    # Each line is replayed alone. Competing anchor lines supersede only approvals, which matter in corpus lines only.
    decisions = _replay_line_groups(snapshot, ([line_id] for line_id in decided_line_ids))
    line_texts = {line.id: line.text for line in snapshot.lines}
    return {
        sample_digest: _build_audio_group(rows, decisions, line_texts)
        for sample_digest, rows in snapshot.shared_audio.items()
    }


def resolve_decision_states(snapshot: Snapshot, audio_groups: Mapping[str, AudioGroup]) -> dict[int, DecisionState]:
    """Return the states by take id."""
    competing_line_ids = map_reduce(
        snapshot.lines,
        lambda line: (line.speaker_id, line.emotion) if line.is_anchor_line else line.id,
        lambda line: line.id,
    )
    decisions, language = _replay_line_groups(snapshot, competing_line_ids.values()), snapshot.options.language
    return {
        take.id: _resolve_state(take, line, decisions.get(take.id), audio_groups.get(take.sample_digest), language)
        for line in snapshot.lines
        for take in line.takes
    }


def _resolve_state(
    take: TakeSnapshot, line: LineSnapshot, decision: DecisionSnapshot | None, group: AudioGroup | None, language: str
) -> DecisionState:
    lapsed_approval = None
    if decision and decision.action == DecisionAction.APPROVE:
        if group and _is_superseded(decision, line, group):
            decision = None
        elif not _is_for_current_text(decision, take, line, language):
            decision, lapsed_approval = None, decision
    if group is None:
        return DecisionState(decision, lapsed_approval)
    if decision is None and lapsed_approval is None:
        decision = group.rejection
    return DecisionState(decision, lapsed_approval, group.find_duplicate(take.id, line.role), group.state)


def _is_superseded(approval: DecisionSnapshot, line: LineSnapshot, group: AudioGroup) -> bool:
    """Whether the same audio was later rejected, or later approved in another corpus line."""
    other_decisions = [group.rejection, group.approval if line.role == LineRole.CORPUS else None]
    return any(decision and decision.id > approval.id for decision in other_decisions)


def _is_for_current_text(approval: DecisionSnapshot, take: TakeSnapshot, line: LineSnapshot, language: str) -> bool:
    approved_reading = line.reading if approval.reading is None else approval.reading  # NULL in ledger format 0003.
    spoken_texts = [approval.text, approved_reading, take.measurement.transcript if take.measurement else None]
    return all(metrics.has_matching_reading(text, spoken_texts, language) for text in (line.text, line.reading) if text)


def _replay_line_groups(snapshot: Snapshot, line_id_groups: Iterable[Sequence[int]]) -> dict[int, DecisionSnapshot]:
    """Return the decision in force by take id. The takes of each group of lines compete for one approval."""
    decisions: dict[int, DecisionSnapshot] = {}
    for line_ids in line_id_groups:
        history = (decision for line_id in line_ids for decision in snapshot.decisions.get(line_id, ()))
        decisions |= replay_decisions(sorted(history, key=lambda decision: decision.id))
    return decisions


def _build_audio_group(
    rows: Sequence[SharedAudioRow], decisions: Mapping[int, DecisionSnapshot], line_texts: Mapping[int, str]
) -> AudioGroup:
    """`line_texts` overrides the texts in `rows`, which lack the drafts that this update changes."""

    def find_last_decision(action: DecisionAction, candidates: Iterable[SharedAudioRow]) -> DecisionSnapshot | None:
        matches = (decision for row in candidates if (decision := decisions.get(row.id)) and decision.action == action)
        return max(matches, key=lambda decision: decision.id, default=None)

    rows_with_audio = [row for row in rows if row.digest]
    labels_by_role = defaultdict(set)
    for row in rows_with_audio:
        labels_by_role[row.role].add((row.speaker_id, row.emotion, line_texts.get(row.line_id, row.text)))
    return AudioGroup(
        rows_with_audio,
        find_last_decision(DecisionAction.REJECT, rows),
        find_last_decision(DecisionAction.APPROVE, (row for row in rows_with_audio if row.role == LineRole.CORPUS)),
        frozenset(role for role, labels in labels_by_role.items() if len(labels) > 1),
    )

"""Reads the inputs of the pipeline from the ledger. It writes nothing."""

from collections.abc import Collection, Iterable, Mapping, Sequence

from more_itertools import map_reduce

from curation.messages.message import decode_message
from curation.project import recipes
from curation.project.lookup import get_competing_line_ids, is_anchor_line
from curation.project.settings import Settings
from curation.rules.features import MeasuredTake
from curation.scoring import preference_store, sampling, stats_store
from curation.scoring.sampling import SampleTake
from curation.scoring.snapshot import (
    DecisionSnapshot,
    LineSnapshot,
    PreviousVerdict,
    ScoringOptions,
    Snapshot,
    SpeakerSnapshot,
    StoredMeasurement,
    TakeSnapshot,
)
from db import decisions, lines, shared_audio, speakers, takes
from db.ledger import Session
from db.speakers import SampleRow
from db.tables import Clip, Decision, Line, Speaker, Take


class SampleLoader:
    """Implements `pipeline.OtherTakes`, and records the rows that it returns so that they can be verified later."""

    def __init__(self, session: Session, measured_with: str, excluded_line_ids: Collection[int] = ()) -> None:
        self._session, self._measured_with, self._excluded_line_ids = session, measured_with, excluded_line_ids
        self._stats_rows: dict[int, Sequence[SampleRow]] = {}
        self._baseline_rows: dict[int, Sequence[SampleRow]] = {}

    def load_stats_sample(self, speaker_id: int) -> list[SampleTake]:
        rows = self._stats_rows[speaker_id] = self._list_stats_rows(self._session, speaker_id)
        return [_decode_sample_row(row) for row in rows]

    def load_baseline_sample(self, speaker_id: int) -> list[SampleTake]:
        rows = self._baseline_rows[speaker_id] = self._list_baseline_rows(self._session, speaker_id)
        return [_decode_sample_row(row) for row in rows]

    def is_current(self, session: Session) -> bool:
        """Whether the later transaction `session` has the same rows as were loaded."""
        stats_rows = {speaker_id: self._list_stats_rows(session, speaker_id) for speaker_id in self._stats_rows}
        baseline_rows = {
            speaker_id: self._list_baseline_rows(session, speaker_id) for speaker_id in self._baseline_rows
        }
        return (stats_rows, baseline_rows) == (self._stats_rows, self._baseline_rows)

    def _list_stats_rows(self, session: Session, speaker_id: int) -> Sequence[SampleRow]:
        return speakers.list_stats_sample(
            session, speaker_id, self._measured_with, sampling.MAX_TAKES_PER_EMOTION, self._excluded_line_ids
        )

    def _list_baseline_rows(self, session: Session, speaker_id: int) -> Sequence[SampleRow]:
        return speakers.list_baseline_sample(
            session, speaker_id, self._measured_with, sampling.MAX_BASELINE_TAKES, self._excluded_line_ids
        )


def load_competing_lines(session: Session, line_ids: Iterable[int]) -> Sequence[Line]:
    """Load the lines of `line_ids` with their takes, and every line that competes with one of them for an approval."""
    loaded_lines = lines.load_lines_with_takes(session, line_ids)
    all_ids = {line_id for line in loaded_lines for line_id in get_competing_line_ids(session, line)}
    return loaded_lines if len(all_ids) == len(loaded_lines) else lines.load_lines_with_takes(session, all_ids)


def load_snapshot(session: Session, settings: Settings, loaded_lines: Sequence[Line]) -> Snapshot:
    all_takes = [take for line in loaded_lines for take in line.takes]
    digests = {take.digest for take in all_takes if take.digest}
    measurements = {
        row.digest: StoredMeasurement(row.transcript, row.features, row.vectors, row.word_evidence)
        for row in takes.list_measurement_rows(session, digests, settings.measured_with)
    }
    rows_by_audio = map_reduce(
        shared_audio.list_takes_with_same_audio(session, all_takes), lambda row: row.sample_digest
    )
    shared_rows = {sample_digest: rows for sample_digest, rows in rows_by_audio.items() if len(rows) > 1}
    decided_line_ids = {row.line_id for rows in shared_rows.values() for row in rows if row.has_decisions}
    history = decisions.list_decisions_by_line(session, decided_line_ids.union(line.id for line in loaded_lines))
    anchor_ids, speakers_by_id = (
        speakers.get_anchor_ids(session),
        {line.speaker_id: line.speaker for line in loaded_lines},
    )
    weights = preference_store.load_active_weights(session, settings)
    return Snapshot(
        options=ScoringOptions(
            settings.language, settings.measured_with, settings.thresholds, settings.ranking, weights
        ),
        speakers=[_copy_speaker(speaker, anchor_ids, settings) for speaker in speakers_by_id.values()],
        lines=[_copy_line(line, measurements) for line in loaded_lines],
        decisions={line_id: [*map(_copy_decision, entries)] for line_id, entries in history.items() if line_id},
        shared_audio=shared_rows,
    )


def _copy_speaker(speaker: Speaker, anchor_ids: Mapping[tuple[int, str], int], settings: Settings) -> SpeakerSnapshot:
    return SpeakerSnapshot(
        id=speaker.id,
        revision=speaker.revision,
        voice_key=recipes.get_voice_key(speaker, settings),
        anchor_ids={emotion: take_id for (owner_id, emotion), take_id in anchor_ids.items() if owner_id == speaker.id},
        stats=stats_store.decode_stats(speaker, settings.measured_with),
        baseline=stats_store.decode_baseline(speaker, settings.measured_with),
    )


def _copy_line(line: Line, measurements: Mapping[str, StoredMeasurement]) -> LineSnapshot:
    return LineSnapshot(
        id=line.id,
        speaker_id=line.speaker_id,
        emotion=line.emotion,
        text=line.text,
        takes=[_copy_take(take, clip, measurements.get(clip.digest)) for take in line.takes if (clip := take.clip)],
        reading=line.reading,
        role=line.role,
        is_draft=line.draft,
        is_anchor_line=is_anchor_line(line),
        reclaimed_take_ids=frozenset(take.id for take in line.takes if take.reclaimed_digest),
    )


def _copy_take(take: Take, clip: Clip, measurement: StoredMeasurement | None) -> TakeSnapshot:
    previous = PreviousVerdict()
    if verdict := take.verdict:
        is_baseline_member = verdict.baseline_speaker_id is not None
        previous = PreviousVerdict(
            verdict.match_cache_key,
            verdict.match,
            verdict.word_check,
            verdict.usable_measured_with,
            verdict.pace,
            is_baseline_member,
            verdict.has_all_features,
        )
    return TakeSnapshot(
        id=take.id,
        digest=clip.digest,
        sample_digest=clip.sample_digest or clip.digest,
        measurement=measurement,
        error=decode_message(take.error) if take.error else None,
        recipe=None if take.voice is None else recipes.get_take_recipe(take),
        label_text=take.label_text,
        is_retake=bool(take.direction),
        is_named_neutral=take.named_neutral,
        previous=previous,
    )


def _copy_decision(decision: Decision) -> DecisionSnapshot:
    return DecisionSnapshot(
        id=decision.id,
        take_id=decision.take_id,
        action=decision.action,
        undone_decision_id=decision.undone_decision_id,
        text=decision.text,
        reading=decision.reading,
        is_heard=decision.heard,
        was_pick=decision.was_pick,
        preference_weights=decision.preference_weights,
    )


def _decode_sample_row(row: SampleRow) -> SampleTake:
    features = StoredMeasurement("", row.features, row.vectors).decode_features()
    return SampleTake(row.digest, MeasuredTake(row.take_id, row.emotion, features, row.pace))

"""Scores lines in a project of one speaker, through the product's `compute_verdicts`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from benchmarks.judgement.measurement import compute_file_digest, load_measurement
from benchmarks.judgement.takes import Take
from curation.scoring.line_ranking import LineVerdict, TakeVerdict
from curation.scoring.pipeline import compute_verdicts
from curation.scoring.snapshot import (
    LineSnapshot,
    PreviousVerdict,
    ScoringOptions,
    Snapshot,
    SpeakerSnapshot,
    StoredMeasurement,
    TakeSnapshot,
)
from curation.scoring.verdict_records import encode_match, encode_word_check
from db.enums import GateResult
from models.measure.result import Span, encode_vectors

# By audio file and text. They hold the previous verdict's match, which the product also reuses because it is slow.
_snapshots: dict[tuple[Path, str], TakeSnapshot] = {}


@dataclass(frozen=True)
class Trial:
    """A project. A line has the text and the emotion of its first take."""

    lines: Sequence[Sequence[Take]]
    other_takes: Sequence[Take] = ()  # Each has a line of its own, and no outcome.

    @property
    def all_lines(self) -> list[Sequence[Take]]:
        return [*self.lines, *([take] for take in self.other_takes)]


@dataclass(frozen=True)
class Outcome:
    take: Take
    passes_gate: bool
    flag_spans: Mapping[str, Span | None]  # By flag name.
    rank: int | None
    is_approved: bool  # Unheard, by bulk approval.
    expression: float | None  # None without a baseline, as is `cosine`.
    cosine: float | None
    line_priority: float

    @property
    def stop_reasons(self) -> list[str]:
        return [*self.flag_spans, *([] if self.passes_gate else ["gate"])]


def score_trial(trial: Trial, cache_directory: Path) -> list[Outcome]:
    """Return the outcomes of the takes of `trial.lines`, in order."""
    lines, take_count = [], 0
    for line_id, takes in enumerate(trial.all_lines, 1):
        snapshots = [
            replace(_load_snapshot(take, cache_directory), id=take_id)
            for take_id, take in enumerate(takes, take_count + 1)
        ]
        lines.append(LineSnapshot(line_id, 1, takes[0].emotion, takes[0].text, snapshots))
        take_count += len(takes)
    options = ScoringOptions(trial.lines[0][0].language, measured_with="benchmark")
    (speaker,) = compute_verdicts(Snapshot(options, [SpeakerSnapshot(1)], lines)).speakers
    outcomes = []
    for takes, line in zip(trial.all_lines, speaker.lines, strict=True):
        for take, verdict in zip(takes, line.takes, strict=True):
            _store_match(take, verdict)
            outcomes.append(_build_outcome(take, verdict, line))
    return outcomes[: take_count - len(trial.other_takes)]


def _load_snapshot(take: Take, cache_directory: Path) -> TakeSnapshot:
    if (take.path, take.text) not in _snapshots:
        result, digest = load_measurement(take, cache_directory), compute_file_digest(take.path)
        vectors = encode_vectors(result.vectors)
        measurement = StoredMeasurement(result.transcript, result.features, vectors, result.word_evidence)
        _snapshots[take.path, take.text] = TakeSnapshot(0, digest, digest, measurement)
    return _snapshots[take.path, take.text]


def _store_match(take: Take, verdict: TakeVerdict) -> None:
    snapshot, recognition = _snapshots[take.path, take.text], verdict.flagged.matched.recognition
    if recognition and snapshot.previous.match_key is None:
        match, word_check = encode_match(recognition.match), encode_word_check(recognition.word_check)
        previous = PreviousVerdict(recognition.match_key, match, word_check)
        _snapshots[take.path, take.text] = replace(snapshot, previous=previous)


def _build_outcome(take: Take, verdict: TakeVerdict, line: LineVerdict) -> Outcome:
    recognition = verdict.flagged.matched.recognition
    assert recognition, "every take is measured"
    return Outcome(
        take,
        verdict.flagged.gate is GateResult.PASS,
        {str(flag.name): flag.span for flag in verdict.flags},
        verdict.rank,
        # The conditions of `curation.review.bulk.approve_picks` that apply to a measured line without decisions.
        is_approved=verdict.rank == 1 and not verdict.flags and recognition.word_check.is_complete,
        expression=verdict.expression,
        cosine=verdict.cosine,
        line_priority=line.priority.score,
    )

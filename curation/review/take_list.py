"""Lists every take with its verdict, for `takeroom takes`."""

from collections.abc import Iterator
from typing import TypedDict

from curation.project.project import Project
from curation.scoring import verdicts
from curation.scoring.verdict_records import decode_words
from db import takes
from db.enums import GateResult, LineRole, TakeDecision
from db.records import WordCheckRecord


class WordRecord(TypedDict):
    text: str
    start: float
    end: float
    confidence: float


class TakeRecord(TypedDict):
    """The public schema of `takeroom takes --json`. Its values are never translated."""

    id: int
    line: int
    script_id: str | None
    speaker: str
    emotion: str | None
    text: str
    role: LineRole
    draft: bool
    audio: str
    seconds: float
    source: str | None
    seed: str | None
    parent: int | None
    direction: str | None
    warning: str | None
    transcript: str | None
    ratio: float | None
    tail: int | None
    gate: GateResult
    flags: list[str]
    cosine: float | None
    expression: float | None
    rank: int | None
    decision: TakeDecision | None
    words: list[WordRecord] | None


def list_takes(project: Project) -> Iterator[TakeRecord]:
    verdicts.update_outdated_verdicts(project)
    with project.ledger.read() as session:
        for row in takes.iterate_take_rows(session):
            yield {
                "id": row.id,
                "line": row.line_id,
                "script_id": row.script_id,
                "speaker": row.speaker_name,
                "emotion": row.emotion or None,
                "text": row.text,
                "role": row.role,
                "draft": row.draft,
                "audio": str(project.get_audio_path(row.digest, row.suffix)),
                "seconds": row.seconds,
                "source": row.source,
                "seed": row.seed,
                "parent": row.parent_id,
                "direction": row.direction,
                "warning": row.warning,
                "transcript": row.transcript,
                "ratio": row.ratio,
                "tail": row.tail,
                "gate": row.gate,
                "flags": [flag["name"] for flag in row.flags],
                "cosine": row.cosine,
                "expression": row.expression,
                "rank": row.rank,
                "decision": row.decision,
                "words": _list_words(row.word_check),
            }


def _list_words(record: WordCheckRecord | None) -> list[WordRecord] | None:
    if (words := decode_words(record)) is None:
        return None
    return [{"text": word.text, "start": word.start, "end": word.end, "confidence": word.confidence} for word in words]

"""`provenance.json`, which records the origin of each exported file.

The encoding is part of the format: `legacy_export` verifies an export by encoding its provenance again.
"""

import json
from collections.abc import Collection, Mapping
from datetime import UTC, datetime
from importlib import metadata
from typing import NotRequired, TypedDict, cast

from curation.export.audio_processing import ExportClip
from curation.export.options import ExportOptions
from curation.export.redaction import redact_value
from curation.export.shared_faults import ExportedFault
from curation.project.decision_log import get_local_reviewer
from curation.project.settings import Settings
from curation.rules.spot_check_summary import SpotCheckSummary

PROVENANCE_FILE_NAME = "provenance.json"
_LOCAL_REVIEWER = "local"  # Replaces the name of an operating-system account.


class TakeRecord(TypedDict):
    file: str
    take: int
    line: int
    speaker: str
    emotion: str | None
    text: str
    seconds: float
    starts_at: float
    gain_db: float
    stored_sha256: str
    stored_rate: int
    anchor: int | None
    reference_sha256: str | None
    parent: int | None
    settings: dict[str, object] | None
    script_id: str | None
    source: str | None
    direction: str | None
    warning: str | None
    engine: str | None
    seed: str | None
    transcript: str | None
    ratio: float | None
    tail: int | None
    gate: str
    cosine: float | None
    expression: float | None
    rank: int | None
    preference: NotRequired[dict[str, float]]  # The learned weights that ordered its line when it was approved.
    heard: bool
    flags: list[str]
    approved_by: str
    approved_at: str
    shared_faults: NotRequired[list[str]]  # What its flag `shared_fault` stands for.
    incomplete_checks: NotRequired[bool]  # Present if a completion job may still add to its `flags`.


_LEGACY_TAKE_KEYS = TakeRecord.__required_keys__ - {"stored_rate"}


class GateRecord(TypedDict):
    ratio: float
    tail: int
    ratio_without_tail: float


class SharedFaultRecord(TypedDict):
    speaker: str
    flag: str
    takes: int
    accepted_by: str | None
    accepted_at: str | None


class Provenance(TypedDict):
    takeroom: str  # The version.
    exported_at: str
    format: str
    speaker: str | None
    trim: bool
    loudness: float | None
    validation: float
    split_seed: int
    language: str
    whisper: str
    ranking: str
    voice_model: str
    gate: GateRecord
    engines: dict[str, dict[str, str]]  # By name: the settings `kind` and, if the engine has one, `model`.
    stale_left_out: int
    shared_faults: NotRequired[list[SharedFaultRecord]]  # Absent if no exported take has one.
    spot_check: NotRequired[SpotCheckSummary]  # Absent from an export of anchors, or of Takeroom 0.1.0.
    takes: list[TakeRecord]


def build_provenance(
    settings: Settings,
    options: ExportOptions,
    stale_count: int,
    clips: Mapping[str, ExportClip],
    gains: Mapping[str, float],
    reviewer_names: Collection[str],
) -> Provenance:
    """Exports are shared, so the result contains no URL, command, local path or account name."""
    takes = [clip.take for clip in clips.values()]
    # A decision made without a login has an account name as its reviewer. Names that are published anyway are exempt.
    account_names = {get_local_reviewer(), *(take.reviewer for take in takes)}
    account_names -= {"", *reviewer_names, *(take.speaker for take in takes)}
    engine_names = {take.engine for take in takes}
    engines = {
        name: engine.model_dump(include={"kind", "model"})
        for name, engine in settings.engines.items()
        if name in engine_names
    }
    return {
        "takeroom": metadata.version("takeroom"),
        "exported_at": datetime.now(UTC).isoformat(timespec="seconds"),
        "format": options.format,
        "speaker": options.speaker,
        "trim": options.trim,
        "loudness": options.loudness,
        "validation": options.validation,
        "split_seed": options.split_seed,
        "language": settings.language,
        "whisper": redact_value(settings.whisper, account_names),
        "ranking": settings.ranking,
        "voice_model": settings.voice_model,
        "gate": {
            "ratio": settings.gate.ratio,
            "tail": settings.gate.tail,
            "ratio_without_tail": settings.gate.ratio_without_tail,
        },
        "engines": redact_value(engines, account_names),
        "stale_left_out": stale_count,
        "takes": [
            _build_take_record(path, clip, gains[path], reviewer_names, account_names) for path, clip in clips.items()
        ],
    }


def build_fault_record(fault: ExportedFault, reviewer_names: Collection[str]) -> SharedFaultRecord:
    acceptance = fault.acceptance
    return {
        "speaker": fault.speaker,
        "flag": fault.flag_name.value,
        "takes": fault.take_count,
        "accepted_by": _get_public_name(acceptance.reviewer, reviewer_names) if acceptance else None,
        "accepted_at": format_utc_time(acceptance.accepted_at) if acceptance else None,
    }


def encode_provenance(provenance: Provenance) -> bytes:
    """Encode as JSON with one take on each line."""
    return json.dumps(provenance, ensure_ascii=False).replace('{"file": ', '\n{"file": ').encode()


def decode_legacy_provenance(data: bytes) -> Provenance:
    """Raise ValueError unless the keys are exactly those that Takeroom 0.1.0 wrote. Values are not validated."""
    provenance = json.loads(data)
    if not _has_keys(provenance, Provenance.__required_keys__) or not isinstance(provenance["takes"], list):
        raise ValueError(f"{PROVENANCE_FILE_NAME} has unexpected keys")
    if not all(_has_keys(record, _LEGACY_TAKE_KEYS) for record in provenance["takes"]):
        raise ValueError(f"A take in {PROVENANCE_FILE_NAME} has unexpected keys")
    return cast(Provenance, provenance)


def format_utc_time(timestamp: datetime) -> str:
    """`timestamp` is naive and in UTC, as the ledger stores it."""
    return timestamp.replace(tzinfo=UTC).isoformat(timespec="seconds")


def _get_public_name(reviewer: str, reviewer_names: Collection[str]) -> str:
    return reviewer if reviewer in reviewer_names else _LOCAL_REVIEWER


def _has_keys(value: object, expected_keys: frozenset[str]) -> bool:
    return isinstance(value, dict) and value.keys() == expected_keys


def _build_take_record(
    path: str, clip: ExportClip, gain_db: float, reviewer_names: Collection[str], account_names: Collection[str]
) -> TakeRecord:
    take, utterance = clip.take, clip.utterance
    settings = redact_value(take.settings, account_names)
    if settings and take.settings and "text" in settings:  # The script's text as sent to the engine is not redacted.
        settings["text"] = take.settings["text"]
    record: TakeRecord = {
        "file": path,
        "take": take.id,
        "line": take.line_id,
        "speaker": utterance.speaker,
        "emotion": utterance.emotion or None,
        "text": utterance.text,
        "seconds": round(clip.seconds, 3),
        "starts_at": round(clip.span[0], 3),
        "gain_db": gain_db,
        "stored_sha256": take.digest,
        "stored_rate": take.sample_rate,
        "anchor": take.anchor_id,
        "reference_sha256": take.reference_digest,
        "parent": take.parent_id,
        "settings": settings,
        "script_id": redact_value(take.script_id, account_names),
        "source": redact_value(take.source, account_names),
        "direction": redact_value(take.direction, account_names),
        "warning": redact_value(take.warning, account_names),
        "engine": take.engine,
        "seed": take.seed,
        "transcript": take.transcript,
        "ratio": take.ratio,
        "tail": take.tail,
        "gate": take.gate,
        "cosine": take.cosine,
        "expression": take.expression,
        "rank": take.rank,
        "heard": take.was_heard,
        "flags": take.flag_names,
        "approved_by": _get_public_name(take.reviewer, reviewer_names),
        "approved_at": format_utc_time(take.approved_at),
    }
    if take.is_measurement_complete is False:
        record["incomplete_checks"] = True
    if take.shared_names:
        record["shared_faults"] = take.shared_names
    if take.preference_weights:
        record["preference"] = take.preference_weights
    return record

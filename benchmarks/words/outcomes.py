"""Runs recordings through the command line, one take a line, and reads what became of each."""

import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sqlalchemy import select, update

from benchmarks.common import Recording, create_project, read_takes, run_takeroom
from curation.project.project import Project
from curation.rules.flags.words import build_word_flags
from curation.scoring.verdict_records import decode_word_faults
from db.records import WordCheckRecord
from db.settings_state import VERDICT_INPUTS_KEY
from db.tables import LedgerMetadata, Verdict


@dataclass(frozen=True)
class Outcome:
    recording: Recording
    take: dict[str, Any]  # From `takes --json`, after bulk approval.
    word_stop_reasons: list[str]

    @property
    def is_approved(self) -> bool:
        return self.take["decision"] == "approved"


def to_line_rows(recordings: Sequence[Recording]) -> list[dict[str, str]]:
    """Return import rows without the labels. The `id` gives each take a line of its own."""
    return [
        {"id": recording.path.stem, "audio": str(recording.path)}
        | {name: recording.row.get(name, "") for name in ("text", "reading", "speaker", "emotion")}
        for recording in recordings
    ]


def compute_outcomes(project_directory: Path, language: str, recordings: Sequence[Recording]) -> list[Outcome]:
    """`project_directory` caches the measurements. The verdicts are always rebuilt."""
    create_project(project_directory, language, to_line_rows(recordings))
    with Project(project_directory) as project, project.ledger.write() as session:
        session.merge(LedgerMetadata(name=VERDICT_INPUTS_KEY, value="[]"))
        session.execute(update(Verdict).values(match_cache_key=None))  # Otherwise the word checks would be reused.
    run_takeroom("run", project_directory)
    with tempfile.TemporaryDirectory() as directory:
        # A copy, so that the cached project has no decisions.
        project_copy = shutil.copytree(project_directory, Path(directory, "project"))
        run_takeroom("approve", project_copy, "--picks")
        takes = {take["script_id"]: take for take in read_takes(project_copy)}
        with Project(project_copy) as project, project.ledger.read() as session:
            checks = dict(session.execute(select(Verdict.take_id, Verdict.word_check)).tuples().all())
    return [
        Outcome(
            recording, take := takes[recording.path.stem], _list_word_stop_reasons(take["gate"], checks[take["id"]])
        )
        for recording in recordings
    ]


def _list_word_stop_reasons(gate: str, word_check: WordCheckRecord | None) -> list[str]:
    """Return "gate", or the flags that the word check raises. Acoustic checks can raise some of those flags too."""
    if gate != "pass" or word_check is None:
        return ["gate"]
    return sorted(flag.name.value for flag in build_word_flags(decode_word_faults(word_check["faults"])))

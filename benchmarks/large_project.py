"""Builds a project of any size from real clips and their real measurements."""

import hashlib
import random
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from more_itertools import map_reduce
from sqlalchemy import insert

from benchmarks.common import Recording
from benchmarks.judgement.measurement import load_measurement
from benchmarks.judgement.takes import Source, Take
from benchmarks.training_data import split_speakers
from curation.project.project import Project
from curation.scoring import verdicts
from db import jobs, lines, takes
from db.enums import LineRole, LineState
from db.tables import Clip, Measurement, Speaker
from models.audio import load_audio
from models.measure.result import encode_vectors

_SPEAKER_COUNT, _TAKES_PER_LINE = 4, 4


def build_large_project(speech_directory: Path, cache_directory: Path, take_count: int) -> Path:
    """Return the cached project if there is one. A line's takes are drawn from one actor's readings of one sentence."""
    if (project_directory := cache_directory / f"project-{take_count}").exists():
        return project_directory
    test_recordings = split_speakers(speech_directory, "cremad")[1]
    actors = sorted({recording.row["speaker"] for recording in test_recordings})[:_SPEAKER_COUNT]
    recordings = [recording for recording in test_recordings if recording.row["speaker"] in actors]
    measurements = {
        recording.path.name: load_measurement(
            Take(recording.path, recording.text, "en", Source.CREMAD, recording.row["speaker"]), cache_directory
        )
        for recording in recordings
    }
    durations = {recording.path: load_audio(recording.path).seconds for recording in recordings}
    readings = map_reduce(recordings, lambda recording: (recording.row["speaker"], recording.text))
    generator = random.Random(0)
    first_takes = [generator.choice(recordings) for _ in range(take_count // _TAKES_PER_LINE)]

    with Project.create(partial_directory := cache_directory / "project-partial", "en", "small", "kokoro") as project:
        clip_rows, measurement_rows, take_rows, measured_with = [], [], [], project.settings.measured_with
        for line_id, first_take in enumerate(first_takes, 1):
            other_takes = generator.sample(readings[first_take.row["speaker"], first_take.text], _TAKES_PER_LINE - 1)
            for seed, recording in enumerate([first_take, *other_takes], 1):
                digest, result = _link_clip(project, recording, f"{line_id} {seed}"), measurements[recording.path.name]
                clip_rows.append(
                    {
                        "digest": digest,
                        "sample_digest": digest,  # With the real one, every take would be a duplicate.
                        "suffix": ".flac",
                        "seconds": durations[recording.path],
                        "rate": 16_000,
                    }
                )
                measurement_rows.append(
                    {
                        "digest": digest,
                        "measured_with": measured_with,
                        "transcript": result.transcript,
                        "signs": result.features,
                        "vectors": encode_vectors(result.vectors),
                        "contour": result.contour.to_bytes(),
                        "word_evidence": result.word_evidence,
                    }
                )
                take_rows.append(
                    {"line_id": line_id, "digest": digest, "source": recording.path.name, "seed": str(seed)}
                )
        with project.ledger.write() as session:
            session.execute(insert(Speaker), [{"name": name, "scripted": False} for name in actors])
            lines.insert_lines(session, [_build_line_row(*item, actors) for item in enumerate(first_takes, 1)])
            session.connection().execute(insert(Clip), clip_rows)
            session.connection().execute(insert(Measurement), measurement_rows)
            takes.insert_takes(session, take_rows)
            jobs.complete_pending_takes(session)
        verdicts.update_outdated_verdicts(project)
    return partial_directory.rename(project_directory)


@contextmanager
def copy_project(project_directory: Path) -> Iterator[Path]:
    """Yield a temporary copy. Audio files are immutable, so they are hard links."""
    with tempfile.TemporaryDirectory(dir=project_directory.parent) as temporary_directory:
        target = Path(temporary_directory, "project").resolve()
        shutil.copytree(project_directory, target, copy_function=_link_or_copy_file)
        Project(target).ledger.close()  # Opening it runs any pending migration.
        yield target


def _link_or_copy_file(source: str, target: str) -> None:
    if source.endswith(".flac"):
        Path(target).hardlink_to(source)
    else:
        shutil.copy(source, target)


def _build_line_row(line_id: int, recording: Recording, actors: Sequence[str]) -> dict[str, object]:
    return {
        "speaker_id": actors.index(recording.row["speaker"]) + 1,
        "emotion": recording.row["emotion"],
        "text": recording.text,
        "role": LineRole.CORPUS,
        "key": f"id:n{line_id}",
        "script_id": f"n{line_id}",
        "scripted": False,
        "state": LineState.OPEN,
    }


def _link_clip(project: Project, recording: Recording, salt: str) -> str:
    """Store `recording` under a digest derived from `salt`, so that no ledger or browser deduplicates it."""
    source, digest = project.directory / recording.path.name, hashlib.sha256(salt.encode()).hexdigest()
    if not source.exists():
        source.write_bytes(recording.path.read_bytes())
    (path := project.get_audio_path(digest, ".flac")).parent.mkdir(parents=True, exist_ok=True)
    path.hardlink_to(source)
    return digest

"""The migration of work state and English errors into the job table."""

import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pytest
from sqlalchemy import select

from curation.messages.formatting import format_message
from curation.messages.message import decode_message
from curation.project.project import Project
from curation.worker import status
from curation.worker.leases import list_crashed_take_ids
from db.ledger import Ledger
from db.tables import Job

AUDIO_PATH, URL = f"/a, b/audio/{'0' * 64}.wav", "http://127.0.0.1:8088"
REFERENCE_ADVICE = "Give one on the Speakers page, or with `takeroom speaker DIR NAME --reference FILE`."
# Errors as version 0.1.0 stored them, each with its code and a part of its current English text.
STORED_ERRORS = [
    ("It kills the worker, which died 3 times on it.", "worker.job_crashed", "3 times"),
    ("It kills the worker, even in a process of its own (exit status -9).", "worker.take_crashed_in_isolation", "-9"),
    ("Its reference, /a.wav, is not there.", "worker.reference_missing", "/a.wav"),
    (f"Its audio, {AUDIO_PATH}, cannot be opened (No such file).", "worker.audio_unreadable", "(No such file)"),
    (f"Its audio, {AUDIO_PATH}, holds no audio.", "worker.audio_unreadable", AUDIO_PATH),
    (f"Its audio, {AUDIO_PATH}, holds samples that are not numbers.", "worker.audio_unreadable", "not numbers"),
    ("The engine's answer is longer than the limit of 600 s.", "engine.bad_audio", "600 s"),
    ("The engine's answer is larger than the limit of 500 MB.", "engine.bad_audio", "500 MB"),
    ('The file that "x" should have written holds no audio.', "engine.command_output_unreadable", "no audio"),
    ('The speaker "a" has no engine, so nothing is generated for it.', "project.speaker_has_no_engine", '"a"'),
    ('The engine "x" has not said yet what it can do. A worker asks it.', "project.capabilities_undeclared", '"x"'),
    (f'The engine "x" needs a reference for the speaker "a". {REFERENCE_ADVICE}', "project.reference_required", '"a"'),
    (
        f'The engine "x" needs a reference or a voice for the speaker "a". {REFERENCE_ADVICE}',
        "project.voice_or_reference_required",
        '"a"',
    ),
    ("Its reference is 40.0 s long; a reference may be at most 30 s.", "project.reference_too_long", "40.0 s"),
    (
        'Its reference is 2.00 s long, and the engine "x" takes references of 3–10 s.',
        "project.reference_out_of_range",
        "3–10 s",
    ),
    (f"{URL} answered HTTP 422: input: too long.", "engine.http_error", "422: input: too long"),
    (f"{URL} answered HTTP 500.", "engine.http_status", "500"),
    (f"{URL} did not answer in time.", "engine.timeout", URL),
    (f"{URL} dropped the connection.", "engine.disconnected", URL),
    (f"{URL} sent more than 500 MB.", "engine.response_too_large", "500 MB"),
    ("The server cut the audio short at its token limit. Raise max_new_tokens.", "engine.token_limit", "token"),
    ("The engine answered with silence.", "engine.silent_audio", "silence"),
    ("The engine's audio is cut short: 0.03 s cannot hold the text.", "engine.audio_too_short", "0.03 s"),
    ('The engine "x" says: no voice', "engine.command_error", "no voice"),
    ('The engine "x" stopped. Its last words: "Bye."', "engine.command_last_output", '"Bye."'),
    ('The engine "x" did not answer within 0.7 s.', "engine.command_timeout", "0.7 s"),
    ('The engine "x" did not answer with a JSON object.', "engine.command_invalid_json", '"x"'),
    ("Kokoro finds nothing to say in this text.", "engine.kokoro_no_phonemes", "Kokoro"),
    ('Kokoro cannot read "猫" as English.', "engine.kokoro_not_english", "猫"),
    ('"x" is not a Kokoro voice. Write a name, or a blend: "af_sky:2".', "engine.kokoro_voice_invalid", '"x"'),
    ('"/x.pt" is not a Kokoro voice file.', "engine.kokoro_voice_file_invalid", "/x.pt"),
    ("KeyError: '{unknown}'", "common.verbatim", "KeyError: '{unknown}'"),
]


@pytest.fixture
def old_ledger(tmp_path):
    """A connection to the ledger of a project in format 0003."""
    with zipfile.ZipFile(Path(__file__).with_name("kept") / "format-0003.zip") as archive:
        archive.extractall(tmp_path)
    with closing(sqlite3.connect(tmp_path / "project" / "ledger.sqlite", isolation_level=None)) as connection:
        yield connection


def insert_take(connection, pending=False, priority=0, attempts=0, error=None, leased_by=None):
    statement = (
        "INSERT INTO takes (line_id, created_at, named_neutral, pending, priority, attempts, error, leased_by) "
        "VALUES (1, '2026-01-01 00:00:00', 0, ?, ?, ?, ?, ?)"
    )
    return connection.execute(statement, (pending, priority, attempts, error, leased_by)).lastrowid


def test_stored_errors_become_codes(old_ledger, tmp_path):
    take_ids = [insert_take(old_ledger, error=text) for text, _, _ in STORED_ERRORS]
    with Project(tmp_path / "project") as project:
        errors = [failure.parameters["cause"] for failure in status.get_status(project).failures]
        with project.ledger.read() as session:
            assert list_crashed_take_ids(session) == take_ids[:2]
    for error, (_, expected_code, expected_text) in zip(errors, STORED_ERRORS, strict=True):
        assert error.code == expected_code
        assert expected_text in str(error)
        assert (format_message(error, "ja") == str(error)) == (expected_code == "common.verbatim")


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
def test_every_take_and_pair_gets_a_job_in_its_state(old_ledger, tmp_path, request, database):
    leased_id = insert_take(old_ledger, pending=True, priority=-2, attempts=2, leased_by="killed")
    failed_id = insert_take(old_ledger, attempts=3, error="ValueError")
    old_ledger.executemany(
        "INSERT INTO pairs (pending, attempts, error) VALUES (?, ?, ?)",
        [(True, 0, None), (False, 1, None), (False, 3, "The worker died 3 times on this pair.")],
    )
    (take_count,) = old_ledger.execute("SELECT count(*) FROM takes").fetchone()
    location = tmp_path / "project" / "ledger.sqlite"
    if database == "postgres":
        with closing(Ledger(location)) as source:
            source.copy_into(Ledger(location := request.getfixturevalue("postgres").create_database()))
    with closing(Ledger(location)) as ledger:
        ledger.upgrade(tmp_path / "backups")
        ledger.save_as(tmp_path / "copy.sqlite")
    with closing(Ledger(tmp_path / "copy.sqlite")) as copy, copy.read() as session:
        all_jobs = session.scalars(select(Job).order_by(Job.id)).all()
    states = {job.take_id: (job.kind, job.status, job.priority, job.attempts) for job in all_jobs if job.take_id}
    assert len(states) == take_count
    assert states[1][:2] == ("measurement", "done")
    assert states[leased_id] == ("generation", "queued", -2, 2)
    assert states[failed_id] == ("generation", "failed", 0, 3)
    assert [(job.kind, job.status, job.error and decode_message(job.error).code) for job in all_jobs[take_count:]] == [
        ("pair", "queued", None),
        ("pair", "done", None),
        ("pair", "failed", "worker.job_crashed"),
    ]

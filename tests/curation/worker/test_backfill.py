"""A measurement of an earlier version gains its missing features in the background."""

import json
import zipfile
from pathlib import Path

import pytest
from sqlalchemy import select

from curation.project.decision_log import DecisionContext
from curation.project.project import Project
from curation.review import anchors, bulk, decisions
from curation.scoring import sampling
from curation.worker import status
from db.tables import Measurement, Speaker
from models.audio import load_audio
from tests.stateful.rebuild import Rebuilder, read_verdicts
from tests.support.project_builder import FakeClip, build_sound

KEPT_DIRECTORY = Path(__file__).parents[2] / "db" / "kept"
TEXT = "I think that we can come to the station tomorrow."


def get_model_counts(builder):
    return builder.models.measured_count, builder.models.recognised_count, builder.models.extracted_count


def list_measurements(builder):
    query = select(Measurement.transcript, Measurement.word_evidence, Measurement.features)
    with builder.project.ledger.read() as session:
        return session.execute(query.order_by(Measurement.digest)).all()


def list_skip_codes(builder):
    return [reason.code for reason in bulk.approve_picks(builder.project, "tester", dry_run=True).skip_reasons]


@pytest.mark.parametrize(("version", "has_words"), [("0003", False), ("0004", False), ("0005", False), ("0006", True)])
def test_a_kept_project_is_completed_and_keeps_its_transcripts_and_decisions(builder, takeroom, version, has_words):
    with zipfile.ZipFile(KEPT_DIRECTORY / f"format-{version}.zip") as archive:
        archive.extractall(directory := builder.directory / "kept")
    assert takeroom("speaker", directory / "project")[::2] == (0, "")
    with Project(directory / "project") as builder.project:
        old_takes, old_measurements = builder.list_takes(), list_measurements(builder)
        assert {bool(take["words"]) for take in old_takes} == {has_words}
        transcripts = {load_audio(Path(take["audio"])).samples.tobytes(): take["transcript"] for take in old_takes}
        builder.models.find_fake_clip = lambda clip: FakeClip(transcripts[clip.samples.tobytes()])
        status.cancel_planned_work(builder.project)
        assert status.get_status(builder.project).pending_completion_count == len(old_takes)
        builder.drain_queue()
        new_takes, new_measurements = builder.list_takes(), list_measurements(builder)
        assert status.get_status(builder.project).pending_completion_count == 0
    for field in ("id", "transcript", "gate", "decision"):
        assert [take[field] for take in new_takes] == [take[field] for take in old_takes]
    assert "approved" in {take["decision"] for take in new_takes} and all(take["words"] for take in new_takes)
    assert sum("sound" in row.features for row in new_measurements) == len(old_takes)
    assert not has_words or [row[:2] for row in new_measurements] == [row[:2] for row in old_measurements]
    assert get_model_counts(builder) == (0, 0 if has_words else len(old_takes), len(old_takes))


def test_an_incomplete_take_is_decided_and_exported_but_not_approved_unheard(builder, takeroom):
    builder.import_rows(
        {"text": "One.", "audio": builder.write_clip("One.", sound=build_sound(click=0))},
        {"text": "Two.", "audio": builder.write_clip("Two.")},
        {"text": "Yes!", "audio": builder.write_clip("Yes!", 0.8), "emotion": "joy", "role": "anchor"},
    )
    builder.run_worker()
    builder.discard_new_features()
    assert (builder.list_field("gate"), builder.list_field("flags")) == (["pass"] * 3, [[]] * 3)
    assert list_skip_codes(builder) == ["review.skipped_unchecked_sound"] * 2
    anchors.approve_best_anchors(builder.project, "tester")
    assert builder.list_field("decision") == [None] * 3
    takeroom("approve", builder.project.directory, 1)
    export_command = "export", builder.project.directory, builder.directory / "out", "--format", "ljspeech"
    data_card_path = builder.directory / "out" / "DATACARD.md"
    assert "have not had every check: 1. Use `takeroom run`" in "".join(takeroom(*export_command)[1:])
    assert "- Flags: none; 1 of 1 takes have not had every check\n" in data_card_path.read_text("utf-8")

    builder.drain_queue()
    assert (builder.list_field("flags"), get_model_counts(builder)) == ([["click"], [], []], (3, 0, 3))
    assert bulk.approve_picks(builder.project, "tester").approved_count == 1
    assert "approved unheard and have a damage flag: 1. Listen to line 1." in "".join(takeroom(*export_command)[1:])
    assert "- Flags: click 1\n" in data_card_path.read_text("utf-8")


def test_what_only_recognition_writes_is_kept(builder):
    builder.import_rows({"text": TEXT, "audio": builder.write_clip(TEXT, heard_before_last_sound="I think")})
    builder.run_worker()
    expected = list_measurements(builder)
    builder.discard_new_features()
    (fake_clip,) = builder.models.clips.values()
    fake_clip.features.clear()
    builder.run_worker()
    assert (list_measurements(builder), get_model_counts(builder)) == (expected, (1, 0, 1))


def test_an_edit_moves_a_queued_take_ahead_and_one_job_does_both(builder):
    builder.import_rows({"audio": builder.write_clip(TEXT)})
    builder.run_worker()
    builder.discard_new_features()
    decisions.set_line_text(builder.project, 1, TEXT, DecisionContext("tester"))
    assert [row.priority.code for row in status.summarise_queue(builder.project)] == ["worker.priority_backfill"]
    decisions.set_line_text(builder.project, 1, TEXT.replace("can", "cannot"), DecisionContext("tester"))
    assert [row.priority.code for row in status.summarise_queue(builder.project)] == ["worker.priority_word_check"]
    builder.drain_queue()
    assert (get_model_counts(builder), status.summarise_queue(builder.project)) == ((1, 1, 1), [])


def test_statistics_and_baseline_follow_as_in_a_rebuild(builder, monkeypatch):
    def read_speaker():
        builder.list_takes()
        with builder.project.ledger.read() as session:
            return json.dumps(tuple(session.execute(select(Speaker.stats, Speaker.baseline)).one()), sort_keys=True)

    monkeypatch.setattr(sampling, "MAX_TAKES_PER_EMOTION", 8)
    for number in range(10):
        clip = builder.write_clip(f"Line {number}.", number / 100, sound=build_sound(tone=-20 - number / 10))
        builder.import_rows({"text": f"Line {number}.", "emotion": "neutral", "audio": clip})
    builder.run_worker()
    expected = read_speaker()
    with builder.project.ledger.write() as session:  # An earlier version's vectors may differ too.
        measurements = session.scalars(select(Measurement)).all()
        for measurement in measurements:
            measurement.vectors = measurements[0].vectors
    builder.discard_new_features()
    assert read_speaker() != expected and builder.list_field("flags") == [[]] * 10
    builder.drain_queue()
    assert read_speaker() == expected and builder.list_field("flags") == [["shared_fault"]] * 10
    rebuilder = Rebuilder(builder.directory / "rebuilt.sqlite")
    assert read_verdicts(builder.project.ledger) == rebuilder.rebuild_verdicts(builder.project)
    rebuilder.ledger.close()

"""The commands `check`, `backup` and `reclaim`."""

import threading
from pathlib import Path

from curation.maintenance import backup, integrity, reclaim
from curation.project.decision_log import DecisionContext
from curation.project.project import Project
from curation.review import speakers
from curation.review.take_list import list_takes
from curation.worker.job_queue import JobQueue


def list_verified_takes(project_directory):
    with Project(project_directory) as project:
        assert integrity.find_audio_faults(project) == []
        return [take | {"audio": Path(take["audio"]).name} for take in list_takes(project)]


def repair_faults(builder):
    faults = integrity.find_audio_faults(builder.project)
    return list(integrity.repair_audio_faults(builder.project, faults, builder.models))


def test_repair_repeats_the_original_request_and_refuses_different_audio(builder_with_engine):
    builder_with_engine.import_rows(
        {"text": "We won.", "emotion": "joy"}, {"text": "Yes!", "emotion": "joy", "role": "anchor"}
    )
    speech_cache, synthesise_speech = {}, builder_with_engine.models.synthesise_speech
    builder_with_engine.models.synthesise_speech = lambda request: speech_cache.setdefault(
        (request.text, request.seed), synthesise_speech(request)
    )
    builder_with_engine.run_worker(1)
    builder_with_engine.approve_takes(*builder_with_engine.list_field("id", text="Yes!"))
    builder_with_engine.run_worker(1)
    original_request, paths = (
        builder_with_engine.models.requests[-1],
        [Path(builder_with_engine.list_field("audio", text=text)[0]) for text in ("Yes!", "We won.")],
    )
    builder_with_engine.project.edit_settings({("engines", "kokoro", "emotions", "joy", "pitch"): -3})
    paths[0].unlink()
    paths[1].write_bytes(b"edited manually")
    assert [is_repaired for is_repaired, _ in repair_faults(builder_with_engine)] == [True] * 2
    repeated_request = builder_with_engine.models.requests[-1]
    assert (repeated_request.settings, repeated_request.reference.path, repeated_request.seed) == (
        original_request.settings,
        original_request.reference.path,
        original_request.seed,
    )
    assert (
        builder_with_engine.project.backups_directory / "altered" / paths[1].name
    ).read_bytes() == b"edited manually"
    assert integrity.find_audio_faults(builder_with_engine.project) == []

    speech_cache.clear()
    paths[1].unlink()
    ((is_repaired, message),) = repair_faults(builder_with_engine)
    assert not is_repaired and "different audio" in str(message) and not paths[1].exists()


def test_backup_during_review_is_consistent_and_the_next_is_incremental(builder):
    for index in range(20):
        builder.import_takes(f"Line {index}.", "neutral", 0)
    builder.approve_takes(1)
    (
        review_thread := threading.Thread(target=lambda: [builder.approve_takes(take_id) for take_id in range(2, 21)])
    ).start()
    assert backup.back_up_project(builder.project, backup_directory := builder.directory / "backup") == (20, [])
    review_thread.join()
    assert list_verified_takes(backup_directory)[0]["decision"] == "approved"
    builder.import_takes("New.", "joy", 0)
    assert backup.back_up_project(builder.project, backup_directory) == (1, [])
    assert list_verified_takes(backup_directory) == list_verified_takes(builder.project.directory)


def test_backup_overwrites_no_foreign_files_decisions_or_intact_clips(builder, takeroom):
    builder.import_takes("One.", "neutral", 0, 0)
    project_directory, backup_directory = builder.project.directory, builder.directory / "backup"
    assert "neither empty" in takeroom("backup", project_directory, builder.directory)[2]
    assert "inside the project" in takeroom("backup", project_directory, project_directory / "b")[2]
    takeroom("backup", project_directory, backup_directory)
    Path(builder.list_field("audio")[0]).write_bytes(b"corrupt")
    assert takeroom("backup", project_directory, backup_directory)[0] == 0
    takeroom("approve", backup_directory, 1)
    assert "holds decisions" in takeroom("backup", project_directory, backup_directory)[2]
    assert list_verified_takes(backup_directory)[0]["decision"] == "approved"
    assert takeroom("backup", project_directory, builder.directory / "second")[0] == 1


def test_reclaim_deletes_only_unreferenced_rejected_takes(builder_with_engine, takeroom):
    shared_clip, unshared_row = (
        builder_with_engine.write_clip("One."),
        {"text": "Two.", "audio": builder_with_engine.write_clip("Two."), "speaker": "r"},
    )
    builder_with_engine.import_rows(
        {"text": "Plain."}, {"text": "We won.", "emotion": "joy"}, {"text": "Yes!", "emotion": "joy", "role": "anchor"}
    )
    builder_with_engine.import_rows(
        *({"id": script_id, "text": "One.", "audio": shared_clip, "speaker": "r"} for script_id in "ab"), unshared_row
    )
    builder_with_engine.run_worker(3)
    anchor_id = builder_with_engine.list_field("id", text="Yes!")[0]
    builder_with_engine.approve_takes(anchor_id)
    builder_with_engine.run_worker(3)
    parent_id, unreferenced_id, _ = builder_with_engine.list_field("id", text="Plain.")
    JobQueue(builder_with_engine.project).request_retakes(parent_id, "higher", 1)
    builder_with_engine.drain_queue()
    reclaimed_ids = [unreferenced_id, *builder_with_engine.list_field("id", text="Two.")]
    builder_with_engine.reject_takes(
        parent_id, anchor_id, builder_with_engine.list_field("id", text="One.")[0], *reclaimed_ids
    )
    initial_takes = builder_with_engine.list_takes()

    assert (
        reclaim.reclaim_space(builder_with_engine.project, dry_run=True).megabytes > 0.06
        and builder_with_engine.list_takes() == initial_takes
    )
    assert "Rejected takes: 2" in takeroom("reclaim", builder_with_engine.project.directory)[1]
    assert sorted(take["id"] for take in initial_takes if not Path(take["audio"]).exists()) == sorted(reclaimed_ids)
    builder_with_engine.import_rows(unshared_row)
    builder_with_engine.run_worker(3)
    assert [take["id"] for take in list_verified_takes(builder_with_engine.project.directory)] == [
        take["id"] for take in initial_takes if take["id"] not in reclaimed_ids
    ]
    assert ["reclaimed" in str(reason) for reason in builder_with_engine.undo_step().skip_reasons] == [True, True]
    builder_with_engine.project.edit_settings({("seeds",): 3})
    speakers.configure_speaker(builder_with_engine.project, DecisionContext("tester"), "default", voice="other")
    builder_with_engine.run_worker(1)
    assert len(builder_with_engine.list_takes(text="Plain.", gate="pass")) == 4


def test_reclaim_retains_altered_files_and_references_that_undo_restores(builder_with_engine):
    reference = builder_with_engine.write_clip("One.", seconds=4)
    builder_with_engine.import_rows({"text": "Scripted."})
    builder_with_engine.import_rows(
        *(
            {"text": text, "audio": audio, "speaker": "r"}
            for text, audio in [("One.", reference), ("Two.", builder_with_engine.write_clip("Two."))]
        )
    )
    builder_with_engine.drain_queue()
    speakers.configure_speaker(
        builder_with_engine.project,
        DecisionContext("colleague"),
        "default",
        reference=builder_with_engine.directory / reference,
    )
    other_reference = builder_with_engine.directory / builder_with_engine.write_clip("Other.", seconds=4)
    speakers.configure_speaker(
        builder_with_engine.project, DecisionContext("colleague"), "default", reference=other_reference
    )
    builder_with_engine.reject_takes(*builder_with_engine.list_field("id", speaker="r"))
    paths = [Path(path) for path in builder_with_engine.list_field("audio", speaker="r")]
    paths[1].write_bytes(b"edited manually")
    result = reclaim.reclaim_space(builder_with_engine.project, dry_run=False)
    assert result.take_count == 0 and all(map(Path.exists, paths)) and str(paths[1]) in str(result.warnings[0])


def test_repair_refuses_similar_audio_for_an_approved_take(builder_with_engine, monkeypatch):
    builder_with_engine.import_rows({"text": "One."})
    builder_with_engine.run_worker(1)
    builder_with_engine.approve_takes(1)
    (path := Path(builder_with_engine.list_field("audio")[0])).write_bytes(b"edited manually")
    monkeypatch.setattr(integrity, "_matches_contour", lambda data, contour: True)
    ((is_repaired, message),) = repair_faults(builder_with_engine)
    assert (
        not is_repaired
        and "not the audio that was approved" in str(message)
        and builder_with_engine.list_field("audio") == [str(path)]
    )

    backup.back_up_project(builder_with_engine.project, builder_with_engine.directory / "backup")
    builder_with_engine.reject_takes(1)
    ((is_repaired, _),) = repair_faults(builder_with_engine)
    assert (
        is_repaired
        and integrity.find_audio_faults(builder_with_engine.project) == []
        and builder_with_engine.list_field("decision") == ["rejected"]
    )
    assert (builder_with_engine.project.backups_directory / "altered" / path.name).read_bytes() == b"edited manually"
    assert backup.back_up_project(builder_with_engine.project, builder_with_engine.directory / "backup") == (1, [])


def test_numbered_ledger_copy_overwrites_no_other_copy(builder):
    for index in range(2):
        builder.import_takes(f"Line {index}.", "neutral", 0)
        with builder.project as project:
            project.ledger.save_numbered_copy(project.backups_directory / "ledger.sqlite")
            project.ledger.save_numbered_copy(project.backups_directory / "ledger.sqlite")
    assert sorted(path.name for path in project.backups_directory.iterdir()) == ["ledger-2.sqlite", "ledger.sqlite"]


def test_ledger_connections_enable_full_sync(tmp_path):
    with Project.create(tmp_path, "en", "tiny") as project, project.ledger.write() as session:
        pragmas = ("synchronous", "fullfsync", "checkpoint_fullfsync")
        assert [session.connection().exec_driver_sql(f"PRAGMA {name}").scalar() for name in pragmas] == [2, 1, 1]

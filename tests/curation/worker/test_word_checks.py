"""Word evidence reaches every take: after measurement, an edit, an undo and an import."""

from pathlib import Path

import pytest

from curation import scheduler
from curation.maintenance import reclaim
from curation.project.decision_log import DecisionContext
from curation.project.settings_changes import change_settings
from curation.review import anchors, bulk, decisions, line_view
from curation.worker import status
from curation.worker.activity import Activity
from curation.worker.job_queue import JobQueue
from curation.worker.loop import Worker
from db import clips, takes
from models.recogniser.result import get_comparison_scores
from tests.support.fake_clock import SimulatedClock

TRANSCRIPT = "I think that we can come to the station tomorrow."
NEGATED = "I think that we cannot come to the station tomorrow."
OTHER_DAY = "I think that we can come to the station today."


def import_take(builder, text=TRANSCRIPT, **options):
    builder.import_rows({"text": text, "audio": builder.write_clip(TRANSCRIPT, **options)})
    builder.run_worker()


def edit_text(builder, text, line_id=1):
    decisions.set_line_text(builder.project, line_id, text, DecisionContext("tester"))


def get_job_counts(builder):
    """Return the numbers of pending takes, pending completion jobs and failures."""
    state = status.get_status(builder.project)
    return state.pending_take_count, state.pending_completion_count, len(state.failures)


def discard_word_evidence(builder):
    with builder.project.ledger.write() as session:
        session.connection().exec_driver_sql("UPDATE measurements SET word_evidence = NULL")
        session.connection().exec_driver_sql("UPDATE speakers SET revision = revision + 1")


def test_words_are_null_until_scored_and_then_those_of_the_script(builder):
    builder.import_rows({"text": NEGATED, "audio": builder.write_clip(TRANSCRIPT)})
    assert builder.list_field("words") == [None]
    builder.run_worker()
    (words,) = builder.list_field("words")
    assert [word["text"].rstrip(".") for word in words] == NEGATED.rstrip(".").split()
    assert {tuple(word) for word in words} == {("text", "start", "end", "confidence")}
    (take,) = line_view.build_line_view(builder.project, 1)["takes"]
    (doubtful_word,) = [word for word in take["words"] if word["doubtful"]]
    span = doubtful_word["start"], doubtful_word["end"]
    assert (doubtful_word["text"], span) == ("cannot", pytest.approx((0.4, 0.5), abs=0.05))
    assert [(flag["name"], flag["span"]) for flag in take["flags"]] == [("wrong_words", span)]
    assert take["mismatch"]["spoken"] == TRANSCRIPT
    assert (builder.models.measured_count, builder.models.recognised_count) == (1, 0)


@pytest.mark.parametrize(("is_misheard", "expected_flags"), [(True, []), (False, ["wrong_words"])])
def test_an_edit_is_checked_against_the_audio_and_its_undo_needs_no_model(builder, is_misheard, expected_flags):
    import_take(builder, OTHER_DAY, is_misheard=is_misheard)
    with builder.project.ledger.write() as session:  # Without its label, an edit cannot make the take stale.
        session.connection().exec_driver_sql("UPDATE takes SET label_text = NULL")
    edit_text(builder, NEGATED)
    assert (builder.list_field("flags"), get_job_counts(builder)) == ([["wrong_words"]], (0, 1, 0))
    assert line_view.build_line_view(builder.project, 1)["pending_take_count"] == 0
    approval = bulk.approve_picks(builder.project, "tester")
    assert [reason.code for reason in approval.skip_reasons] == ["review.skipped_unchecked_words"]

    builder.drain_queue()
    assert (builder.list_field("flags"), get_job_counts(builder)) == ([expected_flags], (0, 0, 0))
    assert bulk.approve_picks(builder.project, "tester", dry_run=True).approved_count == is_misheard
    builder.undo_step()
    assert (builder.list_field("flags"), get_job_counts(builder)) == ([expected_flags], (0, 0, 0))
    assert (builder.models.measured_count, builder.models.recognised_count) == (1, 1)


def test_an_undo_cancels_the_check_of_its_edit(builder, takeroom):
    import_take(builder, "")
    assert "wait to be checked: 1." in takeroom("text", builder.project.directory, 1, NEGATED)[1]
    assert get_job_counts(builder) == (0, 1, 0)
    takeroom("undo", builder.project.directory)
    assert get_job_counts(builder) == (0, 0, 0)


def test_a_stale_take_is_checked_only_once_it_is_approved(builder_with_engine):
    builder = builder_with_engine
    builder.import_rows({"text": TRANSCRIPT})
    builder.run_worker(seeds=1)
    edit_text(builder, NEGATED)
    builder.drain_queue()
    assert builder.models.recognised_count == 0
    builder.approve_takes(1)
    builder.drain_queue()
    assert (builder.models.recognised_count, builder.list_field("decision")) == (1, ["approved"])


def test_a_clip_on_two_lines_is_compared_with_both_texts_at_once(builder):
    builder.import_rows(
        {"text": NEGATED, "audio": builder.write_clip(TRANSCRIPT, is_misheard=True)},
        {"text": OTHER_DAY, "audio": "clip0.wav"},
    )
    builder.run_worker()
    assert builder.list_field("flags") == [["duplicate"], ["duplicate"]]
    assert (builder.models.measured_count, builder.models.recognised_count) == (1, 0)


def test_a_text_that_changes_during_measurement_is_checked_in_the_same_run(builder):
    measure_clips = builder.models.measure_clips

    def edit_and_measure(*arguments):
        edit_text(builder, NEGATED)
        return measure_clips(*arguments)

    builder.models.measure_clips = edit_and_measure
    import_take(builder, "", is_misheard=True)
    assert (builder.list_field("flags"), get_job_counts(builder)) == ([[]], (0, 0, 0))


def test_a_recogniser_that_omits_a_score_fails_the_job_once(builder):
    import_take(builder, "")
    edit_text(builder, NEGATED)
    recognise_clips = builder.models.recognise_clips
    builder.models.recognise_clips = lambda clips, scripts, _: recognise_clips(clips, scripts, lambda *_: [])
    builder.drain_queue()
    assert (get_job_counts(builder), builder.models.recognised_count) == ((0, 0, 1), 1)
    builder.undo_step()
    assert get_job_counts(builder) == (0, 0, 0)


def test_scores_of_an_earlier_transcript_are_discarded(builder):
    import_take(builder, "", is_misheard=True)
    edit_text(builder, OTHER_DAY)
    builder.drain_queue()
    edit_text(builder, NEGATED)
    (fake_clip,) = builder.models.clips.values()
    fake_clip.transcript = TRANSCRIPT.replace("think", "guess")
    builder.drain_queue()
    assert builder.list_field("transcript") == [TRANSCRIPT]
    with builder.project.ledger.read() as session:
        (row,) = takes.list_measurement_rows(
            session, clips.list_digests(session), builder.project.settings.measured_with
        )
    comparisons = get_comparison_scores(row.word_evidence)
    assert {comparison.expected.strip() for comparison in comparisons} == {"think", "cannot"}


def test_another_transcript_in_a_later_run_changes_no_decision(builder):
    import_take(builder, OTHER_DAY)
    builder.approve_takes(1)
    edit_text(builder, TRANSCRIPT)  # Only the transcript keeps the approval in force.
    discard_word_evidence(builder)
    (fake_clip,) = builder.models.clips.values()
    fake_clip.transcript = "Well, " + NEGATED
    builder.run_worker()
    (take,) = builder.list_takes()
    assert (take["decision"], take["transcript"], take["gate"]) == ("approved", TRANSCRIPT, "pass")
    assert "wrong_words" in take["flags"]
    assert (get_job_counts(builder), builder.models.recognised_count) == ((0, 0, 0), 1)


def test_missing_audio_fails_the_check_and_keeps_the_verdict_and_the_approval(builder):
    import_take(builder)
    builder.approve_takes(1)
    discard_word_evidence(builder)
    (take,) = builder.list_takes()
    data = (path := Path(take["audio"])).read_bytes()
    path.unlink()
    builder.run_worker()
    assert (builder.list_takes(), get_job_counts(builder)) == ([take], (0, 0, 1))
    assert (take["gate"], take["decision"], take["words"]) == ("pass", "approved", None)
    path.write_bytes(data)
    status.retry_failed_takes(builder.project)
    builder.run_worker()
    assert builder.list_field("words")[0] and get_job_counts(builder) == (0, 0, 0)


def test_the_backlog_follows_new_takes_and_blocks_only_unheard_approval(builder_with_engine):
    builder = builder_with_engine
    builder.import_rows({"text": "One."}, {"text": "Yes!", "emotion": "joy", "role": "anchor"})
    builder.run_worker()
    discard_word_evidence(builder)
    assert bulk.approve_picks(builder.project, "tester").approved_count == 0
    assert [note.code for note in anchors.approve_best_anchors(builder.project, "tester")] == [
        "review.no_anchor_candidate"
    ]
    assert get_job_counts(builder) == (0, 4, 0)
    take_ids = JobQueue(builder.project).request_takes(1, 1)
    with Worker(builder.project, models=builder.models, clock=SimulatedClock()) as worker:
        assert worker.process_takes(take_ids, print) == []
    assert (get_job_counts(builder), builder.models.recognised_count) == ((0, 4, 0), 0)
    builder.drain_queue()
    assert bulk.approve_picks(builder.project, "tester").approved_count == 1


def test_a_take_that_became_stale_while_queued_is_not_recognised(builder_with_engine):
    builder = builder_with_engine
    builder.import_rows({"text": "One."})
    builder.run_worker()
    discard_word_evidence(builder)
    builder.list_takes()
    with builder.project.ledger.write() as session:  # As a new voice does, this only outdates the verdicts.
        session.connection().exec_driver_sql("UPDATE takes SET voice = 'former'")
        session.connection().exec_driver_sql("UPDATE speakers SET revision = revision + 1")
    assert get_job_counts(builder) == (0, 2, 0)
    builder.drain_queue()
    assert (get_job_counts(builder), builder.models.recognised_count) == ((0, 0, 0), 0)


def test_reclaiming_ends_a_check_and_other_models_turn_it_into_a_measurement(builder):
    builder.import_takes("One.", "neutral", 0, 0.1)
    builder.run_worker()
    discard_word_evidence(builder)
    builder.reject_takes(1)
    reclaim.reclaim_space(builder.project, dry_run=False)
    assert (builder.list_field("id"), get_job_counts(builder)) == ([2], (0, 1, 0))
    change_settings(builder.project, DecisionContext("tester"), {("feature_encoder",): "./other"})
    scheduler.schedule_missing_takes(builder.project)
    assert get_job_counts(builder) == (1, 0, 0)


def test_an_export_names_a_misreading_that_was_approved_unheard(builder, takeroom):
    for _ in range(2):
        builder.import_rows({"id": len(builder.models.clips), "text": NEGATED, "audio": builder.write_clip(TRANSCRIPT)})
    builder.approve_takes(1)
    takeroom("approve", builder.project.directory, 2)
    builder.run_worker()
    _, stdout, stderr = takeroom("export", builder.project.directory, builder.directory / "out", "--format", "ljspeech")
    assert "approved unheard and may not say their text: 1. Listen to line 2." in stdout + stderr


def test_a_serving_worker_finds_the_backlog_by_itself(builder):
    import_take(builder)
    discard_word_evidence(builder)

    def stop_when_ready(activity, _):
        if activity == Activity.READY:
            raise KeyboardInterrupt

    worker = Worker(builder.project, stop_when_ready, builder.models, SimulatedClock())
    with pytest.raises(KeyboardInterrupt), worker:
        worker.serve_forever(print)
    assert (builder.models.recognised_count, get_job_counts(builder)) == (1, (0, 0, 0))
    assert builder.list_field("words")[0]

"""Every step records its reviewer, can be undone, and is refused if it is based on an outdated view."""

from dataclasses import replace

import pytest

from curation.errors import TakeroomError
from curation.ingest import importer
from curation.maintenance import reclaim
from curation.project.decision_log import DecisionContext, OutdatedViewError
from curation.project.settings_changes import change_settings
from curation.review import decisions, review_queue, speakers, thresholds
from curation.review.undo import undo_step
from curation.rules.gate import Thresholds

DEFAULT_THRESHOLDS = Thresholds()


def test_undo_skips_a_rejection_whose_audio_was_reclaimed(builder):
    builder.import_takes("One.", "joy", 0.1, 0.2, 0.3)
    builder.run_worker()
    builder.approve_takes(1)
    builder.approve_takes(2)
    builder.reject_takes(3)
    reclaim.reclaim_space(builder.project, dry_run=False)
    result = builder.undo_step()
    assert "take 3 has been reclaimed" in str(result.skip_reasons[0])
    assert (str(result.description), builder.list_field("decision")) == (
        "Undone: the approval of take 2.",
        ["approved", None],
    )
    assert (builder.undo_step().skip_reasons, builder.list_field("decision")) == ([], [None, None])


def test_an_edit_that_was_edited_again_is_refused_once_and_does_not_block_undo(builder):
    builder.import_takes("One.", "joy", 0.1)
    builder.reject_takes(1)
    decisions.set_line_text(builder.project, 1, "Two.", DecisionContext("tester"))
    decisions.set_line_text(builder.project, 1, "Three.", DecisionContext("other"))
    with pytest.raises(OutdatedViewError, match="changed again"):
        builder.undo_step()
    assert [(take["text"], take["decision"]) for take in builder.list_takes()] == [("Three.", "rejected")]
    builder.undo_step()
    assert builder.list_field("decision") == [None]


def test_an_undo_that_is_sent_twice_undoes_one_step(builder):
    builder.import_takes("One.", "joy", 0.1, 0.2)
    builder.reject_takes(1)
    builder.reject_takes(2)
    for _ in range(2):
        undo_step(builder.project, DecisionContext("tester", step_id="tab-1"))
    assert builder.list_field("decision") == ["rejected", None]


def test_a_neutral_mark_is_undone(builder):
    builder.import_takes("One.", "joy", 0.1)
    builder.run_worker()
    speakers.mark_takes_neutral(builder.project, [1], DecisionContext("tester"))
    assert builder.list_field("cosine") == [pytest.approx(1)]
    builder.undo_step()
    assert builder.list_field("cosine") == [None]


def test_a_threshold_change_is_undoable_and_refused_from_an_outdated_view(builder):
    builder.import_rows({"text": "The gate is open.", "audio": builder.write_clip("The gate is often.")})
    builder.run_worker()
    settings_before = builder.project.settings
    thresholds.apply_thresholds(builder.project, Thresholds(1, 2, 1), DecisionContext("tester"), DEFAULT_THRESHOLDS)
    with pytest.raises(OutdatedViewError, match=r"gate\.ratio was changed elsewhere, from 0\.82 to 1"):
        thresholds.apply_thresholds(
            builder.project, replace(DEFAULT_THRESHOLDS, tail=0), DecisionContext("other"), DEFAULT_THRESHOLDS
        )
    assert [entry["action"] for entry in review_queue.list_history_entries(builder.project, "tester")] == ["settings"]
    assert builder.list_field("gate") == ["fail"]
    builder.undo_step()
    assert (builder.project.settings, builder.list_field("gate")) == (settings_before, ["pass"])


def test_undo_removes_the_table_that_a_step_added_to_the_settings(builder):
    settings_before = builder.project.settings
    change_settings(
        builder.project, DecisionContext("tester"), {("engines", "second", "kind"): "kokoro", ("engine",): "second"}
    )
    builder.undo_step()
    assert builder.project.settings == settings_before


def test_invalid_settings_record_no_decision(builder):
    with pytest.raises(TakeroomError, match="Nothing was changed"):
        change_settings(builder.project, DecisionContext("tester"), {("seeds",): 0})
    assert builder.list_decisions() == []


def test_a_change_of_voice_is_undone_with_its_reference_even_after_a_reclaim(builder_with_engine):
    builder_with_engine.import_rows({"text": "One."})
    speakers.configure_speaker(
        builder_with_engine.project,
        DecisionContext("tester"),
        "default",
        reference=builder_with_engine.directory / builder_with_engine.write_clip("First."),
    )
    builder_with_engine.run_worker()
    (profile,) = speakers.list_speaker_profiles(builder_with_engine.project)
    speakers.configure_speaker(
        builder_with_engine.project,
        DecisionContext("tester"),
        "default",
        reference=builder_with_engine.directory / builder_with_engine.write_clip("Second."),
    )
    with pytest.raises(OutdatedViewError):
        speakers.configure_speaker(
            builder_with_engine.project, DecisionContext("other", profile.version), "default", voice="another"
        )
    assert builder_with_engine.list_field("rank") == [None, None]
    reclaim.reclaim_space(builder_with_engine.project, dry_run=False)
    builder_with_engine.undo_step()
    assert sorted(builder_with_engine.list_field("rank")) == [1, 2]
    assert (speakers.list_speaker_profiles(builder_with_engine.project), profile.reference_path.is_file()) == (
        [profile],
        True,
    )


def test_undo_restores_the_texts_that_an_import_changed(builder):
    rows = [
        {"id": index, "text": text, "audio": builder.write_clip(text)} for index, text in enumerate(["One.", "Two."], 1)
    ]
    builder.import_rows(*rows)
    builder.run_worker()
    builder.approve_takes(1)
    takes_before = builder.list_takes()
    corrected_path = builder.write_table([row | {"text": "Three."} for row in rows])
    for _ in range(2):
        importer.import_source(builder.project, corrected_path, reviewer="tester")
        assert builder.list_field("text") == ["Three."] * 2
        builder.undo_step()
        assert builder.list_takes() == takes_before

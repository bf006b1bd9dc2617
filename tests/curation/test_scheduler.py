"""The actions that start generation, and the emotion tables that apply to it."""

import pytest

from curation import scheduler
from curation.errors import TakeroomError
from curation.project import emotion_tables, engine_config
from curation.project.decision_log import DecisionContext, OutdatedViewError
from curation.project.settings_changes import change_settings
from curation.review import decisions, speakers
from curation.worker import status


def serve_until_idle(builder):
    """Run the app's worker steps until idle, and return the texts that it generated."""
    builder.models.requests.clear()
    while scheduler.schedule_changed_lines(builder.project):
        pass
    builder.drain_queue()
    return {request.text for request in builder.models.requests}


def add_emotion_tables(builder, *names):
    builder.project.edit_settings({("engines", "kokoro", "emotions", name): {"pitch": 9.0} for name in names})


def test_connecting_an_engine_generates_nothing_and_can_be_undone(builder):
    builder.import_rows({"text": "One."})
    engine_config.connect_engine(builder.project, DecisionContext("tester"), "kokoro")
    assert serve_until_idle(builder) == set()
    builder.import_rows({"text": "Two."}, {"text": "Three.", "speaker": "other", "emotion": "joy"})
    assert {"One.", "Two."} & serve_until_idle(builder) == {"Two."}
    builder.undo_step()
    assert builder.project.settings.engine == "none"


def test_cancelled_work_stays_cancelled(builder_with_engine):
    builder_with_engine.import_rows(
        {"text": "One."}, {"text": "Two.", "emotion": "joy"}, {"text": "Three.", "speaker": "other"}
    )
    status.cancel_planned_work(builder_with_engine.project)
    speakers.configure_speaker(builder_with_engine.project, DecisionContext("tester"), "default", voice="am_puck")
    change_settings(builder_with_engine.project, DecisionContext("tester"), {("gate", "tail"): 1})
    assert serve_until_idle(builder_with_engine) == set()
    builder_with_engine.import_rows(
        {"text": "Four.", "speaker": "third"}, {"text": "Five.", "speaker": "third", "emotion": "anger"}
    )
    assert "Four." in serve_until_idle(builder_with_engine)
    assert set(builder_with_engine.list_field("speaker")) == {"third"}


def test_a_take_that_is_cancelled_in_flight_is_not_retried(builder_with_engine):
    def cancel_and_fail(_):
        status.cancel_planned_work(builder_with_engine.project)
        raise RuntimeError

    builder_with_engine.import_rows({"text": "One."})
    builder_with_engine.models.on_request = cancel_and_fail
    builder_with_engine.run_worker()
    assert (len(builder_with_engine.models.requests), status.get_status(builder_with_engine.project).take_count) == (
        1,
        0,
    )


def test_a_take_planned_for_an_earlier_text_is_not_generated(builder_with_engine):
    builder_with_engine.import_rows({"text": "Flowers."})
    scheduler.schedule_missing_takes(builder_with_engine.project, 2)
    decisions.set_line_text(builder_with_engine.project, 1, "Roses.", DecisionContext("tester"))
    builder_with_engine.drain_queue()
    assert builder_with_engine.models.requests == []
    assert serve_until_idle(builder_with_engine) == {"Roses."}


def test_a_take_planned_from_a_replaced_anchor_is_not_generated(builder_with_engine):
    builder_with_engine.import_rows({"text": "We won.", "emotion": "joy"})
    builder_with_engine.run_worker(1)
    first_id, second_id, *_ = builder_with_engine.list_field("id", emotion="joy")
    builder_with_engine.approve_takes(first_id)
    scheduler.schedule_missing_takes(builder_with_engine.project, 1)
    builder_with_engine.approve_takes(second_id)
    builder_with_engine.drain_queue()
    assert builder_with_engine.list_takes(text="We won.") == []


def test_emotion_options_change_is_undoable_and_refused_from_an_outdated_view(builder_with_engine):
    def get_values():
        return {
            option["name"]: option["value"]
            for option in engine_config.list_emotion_options(builder_with_engine.project, 1)
        }

    builder_with_engine.import_rows({"text": "We won.", "emotion": "joy"})
    expected_values, context = get_values(), DecisionContext("tester")
    for _ in range(2):  # A step that is sent again is saved once.
        engine_config.set_emotion_options(builder_with_engine.project, 1, {"pitch": "5"}, context, expected_values)
    with pytest.raises(OutdatedViewError):
        engine_config.set_emotion_options(
            builder_with_engine.project, 1, {"pitch": "6"}, DecisionContext("colleague"), expected_values
        )
    assert get_values()["pitch"] == 5
    builder_with_engine.undo_step()
    assert get_values() == expected_values


def test_a_synonyms_table_applies_and_unused_tables_are_reported(builder_with_engine):
    builder_with_engine.import_rows({"text": "We won.", "emotion": "joy"})
    add_emotion_tables(builder_with_engine, "happy", "fear")
    assert list(map(str, status.list_emotion_table_notes(builder_with_engine.project))) == [
        '[engines.kokoro.emotions.happy] is applied to its synonym "joy".',
        "[engines.kokoro.emotions.fear] is not used: it matches no emotion of this project.",
    ]
    builder_with_engine.run_worker(1)
    assert {
        request.settings["pitch"] for request in builder_with_engine.models.requests if request.emotion == "joy"
    } == {9}


@pytest.mark.parametrize(
    ("emotion", "tables", "is_blocked"),
    [
        ("joy", ["hapy"], True),
        ("joy", ["happy", "joyful"], True),
        ("whisper", ["wispher"], True),
        ("joy", ["joy", "jyo"], False),
        ("喜び", ["叫び"], False),
        ("fear", ["anger"], False),
    ],
)
def test_a_misspelt_table_is_recognised(builder_with_engine, emotion, tables, is_blocked):
    builder_with_engine.import_rows({"text": "One.", "emotion": emotion})
    add_emotion_tables(builder_with_engine, *tables)
    with builder_with_engine.project.ledger.read() as session:
        assert (
            bool(emotion_tables.get_emotion_blocker(session, builder_with_engine.project.settings, "kokoro", emotion))
            == is_blocked
        )


def test_a_misspelt_table_blocks_only_its_emotion(builder_with_engine):
    builder_with_engine.import_rows({"text": "We won.", "emotion": "joy"}, {"text": "We lost.", "emotion": "sadness"})
    add_emotion_tables(builder_with_engine, "jyo")
    with pytest.raises(TakeroomError, match=r"emotions\.jyo.*Rename"):
        builder_with_engine.run_worker(1)
    assert set(builder_with_engine.list_field("emotion")) == {"neutral", "sadness"}
    builder_with_engine.edit_settings("jyo", "joy")
    builder_with_engine.drain_queue()
    assert (
        builder_with_engine.list_takes(emotion="joy") and status.get_status(builder_with_engine.project).failures == []
    )

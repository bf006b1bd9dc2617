import pytest

from curation import scheduler
from curation.errors import TakeroomError
from curation.project.decision_log import DecisionContext
from curation.review import anchors, speakers
from curation.rules.seeds import derive_seed
from tests.support.project_builder import write_silence


def list_candidate_ids(builder):
    return builder.list_field("id", role="anchor", emotion="joy")


def test_corpus_lines_wait_for_an_anchor_and_are_then_generated_from_it(builder_with_engine):
    builder_with_engine.import_rows({"text": "We won.", "emotion": "joy"})
    builder_with_engine.run_worker()
    assert builder_with_engine.list_takes(role="corpus") == []
    assert len(builder_with_engine.list_takes(role="anchor", emotion="neutral")) == 6
    assert "wait until a person approves an anchor for: joy" in str(
        scheduler.list_generation_blockers(builder_with_engine.project)[0]
    )
    with pytest.raises(TakeroomError, match="Approve an anchor"):
        scheduler.schedule_extra_takes(builder_with_engine.project, 1)

    anchor = builder_with_engine.list_takes(id=list_candidate_ids(builder_with_engine)[1])[0]
    builder_with_engine.approve_takes(anchor["id"])
    builder_with_engine.run_worker()
    reference = builder_with_engine.models.requests[-1].reference
    assert (str(reference.path), reference.text, reference.latent) == (anchor["audio"], anchor["text"], [2])
    assert builder_with_engine.list_field("seed", role="corpus") == [
        str(derive_seed("default", "joy", builder_with_engine.list_field("text", role="corpus")[0], attempt))
        for attempt in (1, 2)
    ]
    assert scheduler.list_generation_blockers(builder_with_engine.project) == []


def test_replacing_an_anchor_makes_only_unapproved_takes_stale(builder_with_engine):
    builder_with_engine.import_rows({"text": "We won.", "emotion": "joy"}, {"text": "At last.", "emotion": "joy"})
    builder_with_engine.run_worker()
    first_id, *_, last_id = list_candidate_ids(builder_with_engine)
    builder_with_engine.approve_takes(first_id)
    builder_with_engine.run_worker()
    builder_with_engine.approve_takes(builder_with_engine.list_field("id", text="We won.")[0])
    builder_with_engine.approve_takes(last_id)
    assert builder_with_engine.list_field("id", role="anchor", decision="approved") == [last_id]
    assert builder_with_engine.list_field("flags", role="corpus") == [[], ["stale"], ["stale"], ["stale"]]
    while scheduler.schedule_changed_lines(builder_with_engine.project):
        builder_with_engine.drain_queue()
    assert (
        len(builder_with_engine.list_takes(text="We won.")),
        len(builder_with_engine.list_takes(text="At last.")),
    ) == (2, 2 + 4)
    builder_with_engine.undo_step()
    assert builder_with_engine.list_field("flags", text="At last.") == [[]] * 2 + [["stale"]] * 4


@pytest.mark.parametrize(("emotion", "expected_phrase"), [("喜び", "so happy"), ("smug", "how I really feel")])
def test_any_emotion_gets_built_in_anchor_sentences(builder_with_engine, emotion, expected_phrase):
    builder_with_engine.import_rows({"text": "We won.", "emotion": emotion})
    builder_with_engine.run_worker(seeds=1)
    assert expected_phrase in builder_with_engine.list_field("text", emotion=emotion)[0]


def test_auto_anchors_select_the_most_expressive_candidate(builder_with_engine):
    builder_with_engine.import_rows(
        {"text": "We won.", "emotion": "joy"}, {"text": "My own.", "emotion": "joy", "role": "anchor"}
    )
    builder_with_engine.run_worker(seeds=3)
    anchors.approve_best_anchors(builder_with_engine.project, "tester")
    assert [(take["text"], take["seed"]) for take in builder_with_engine.list_takes(decision="approved")] == [
        ("My own.", str(derive_seed("default", "joy", "My own.", 3)))
    ]


def test_an_existing_clip_or_take_can_be_the_anchor(builder_with_engine):
    builder_with_engine.import_rows({"text": "We won.", "emotion": "joy"})
    anchors.set_anchor_from_file(
        builder_with_engine.project,
        "default",
        "Joy",
        builder_with_engine.directory / builder_with_engine.write_clip("Hooray."),
        "Hooray.",
        "tester",
    )
    builder_with_engine.run_worker()
    assert builder_with_engine.list_field("text", role="anchor", emotion="joy") == ["Hooray."]
    assert builder_with_engine.models.requests[-1].reference.text == "Hooray."
    generated_take = builder_with_engine.list_takes(role="corpus")[1]
    anchors.set_anchor_from_take(builder_with_engine.project, "default", "joy", generated_take["id"], "tester")
    builder_with_engine.run_worker()
    assert str(builder_with_engine.models.requests[-1].reference.path) == generated_take["audio"]


def test_long_references_are_rejected_before_generation(builder_with_engine):
    builder_with_engine.import_rows({"text": "Plain."})
    long_path = write_silence(builder_with_engine.directory / "long.wav", 56)
    with pytest.raises(TakeroomError, match=r"56\.0 s long.*at most 55 s"):
        speakers.configure_speaker(
            builder_with_engine.project, DecisionContext("tester"), "default", reference=long_path
        )
    with pytest.raises(TakeroomError, match="at most 55 s"):
        anchors.set_anchor_from_file(builder_with_engine.project, "default", "joy", long_path, "Words.", "tester")
    speakers.configure_speaker(
        builder_with_engine.project,
        DecisionContext("tester"),
        "default",
        reference=write_silence(builder_with_engine.directory / "fine.wav", 50),
    )
    builder_with_engine.edit_settings("max_reference_seconds = 55", "max_reference_seconds = 10")
    with pytest.raises(TakeroomError, match="at most 10 s"):
        builder_with_engine.run_worker()
    assert builder_with_engine.models.requests == []


def test_a_speaker_without_an_engine_has_a_blocker_that_names_the_option(builder):
    builder.import_rows({"text": "Plain."})
    builder.run_worker()
    assert "--engine" in str(scheduler.list_generation_blockers(builder.project)[0])
    with pytest.raises(TakeroomError, match="--engine"):
        scheduler.schedule_extra_takes(builder.project, 1)
    speakers.configure_speaker(builder.project, DecisionContext("tester"), "default", engine="kokoro")
    builder.run_worker()
    speakers.configure_speaker(builder.project, DecisionContext("tester"), "default", voice="another")
    assert builder.list_field("flags") == [["stale"]] * 2


def test_engine_options_apply_by_emotion(builder_with_engine):
    builder_with_engine.edit_settings(
        "# [engines.kokoro.emotions.fear]\n# pitch = 4.0", "[engines.kokoro.emotions.Fear]\npitch = -7"
    )
    builder_with_engine.import_rows({"text": "Run.", "emotion": "恐怖"})
    builder_with_engine.run_worker(seeds=1)
    assert {
        (request.emotion, request.settings["pitch"], request.settings["tremor"])
        for request in builder_with_engine.models.requests
    } == {
        ("neutral", 0, 0),
        ("恐怖", -7, 0.9),
    }

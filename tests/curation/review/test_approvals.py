"""An approval applies to one audio file and one text, and a rejection applies to all takes with the same audio."""

import pytest
import soundfile

from curation.errors import TakeroomError
from curation.ingest import importer
from curation.project.decision_log import DecisionContext, OutdatedViewError
from curation.review import anchors, bulk, decisions, line_view, speakers
from db.enums import DecisionAction
from tests.support.exports import add_approved_lines, export_corpus
from tests.support.project_builder import WHOLE_CLIP

FLOWERS, ROSES = "She sells flowers by the gate.", "She sells roses by the gate."


def edit_text(builder, line_id, text):
    decisions.set_line_text(builder.project, line_id, text, DecisionContext("tester"))


def test_a_generated_take_is_not_approved_for_a_new_text_without_a_confirmation(builder_with_engine):
    builder_with_engine.import_rows({"text": FLOWERS})
    builder_with_engine.run_worker()
    builder_with_engine.approve_takes(1)
    edit_text(builder_with_engine, 1, ROSES)
    view = line_view.build_line_view(builder_with_engine.project, 1)
    assert (view["state"], builder_with_engine.list_field("decision")) == ("open", [None, None])
    assert "does not say it" in str(view["notice"])
    assert {(take["mismatch"]["script"], take["mismatch"]["spoken"]) for take in view["takes"]} == {(ROSES, FLOWERS)}
    for take_id in (1, 2):
        with pytest.raises(decisions.TextMismatchError, match=f'says "{FLOWERS}", and its line is "{ROSES}"'):
            decisions.decide_takes(
                builder_with_engine.project,
                [take_id],
                DecisionAction.APPROVE,
                DecisionContext("tester", view["version"]),
                WHOLE_CLIP,
            )
    builder_with_engine.undo_step()
    assert builder_with_engine.list_field("decision") == ["approved", None]


def test_the_approve_command_shows_both_texts(builder, takeroom):
    builder.import_rows({"text": ROSES, "audio": builder.write_clip(FLOWERS)})
    builder.run_worker()
    exit_code, _, stderr = takeroom(DecisionAction.APPROVE, builder.project.directory, 1)
    assert (exit_code, builder.list_field("decision")) == (0, ["approved"])
    assert FLOWERS in stderr and ROSES in stderr


@pytest.mark.parametrize(
    ("label", "transcript", "new_text", "remains_approved"),
    [
        (FLOWERS, FLOWERS, ROSES, False),
        ("That is possible.", "That is possible.", "That is impossible.", False),
        ("I can go.", "I can go.", "I can't go.", False),
        ("I'm here.", "I'm here.", "I am here.", False),
        ("Well, go.", "Well, go.", "We'll go.", False),
        ("It is 5 degrees.", "It is 5 degrees.", "It is -5 degrees.", False),
        (FLOWERS, FLOWERS, FLOWERS + " Really.", False),
        (FLOWERS, ROSES, ROSES, True),
        (FLOWERS, "She sells flours by the gate.", "She sells flowers, by the Gate!", True),
        ("I have 3 cats.", "I have 3 cats.", "I have three cats.", True),
    ],
)
def test_an_approval_stays_only_if_the_take_says_the_new_text(builder, label, transcript, new_text, remains_approved):
    builder.import_rows({"text": label, "audio": builder.write_clip(transcript)})
    builder.run_worker()
    builder.approve_takes(1)
    edit_text(builder, 1, new_text)
    bulk.approve_picks(builder.project, "tester")
    assert [(take["decision"], "stale" in take["flags"]) for take in builder.list_takes()] == [
        ("approved", False) if remains_approved else (None, True)
    ]


@pytest.mark.parametrize(
    ("new_text", "remains_approved"),
    [("ありがとう、叔母さん！", True), ("ありがとう、おばあさん。", False), ("ありがとう。", False)],
)
def test_japanese_texts_are_compared_by_reading_with_vowel_length(builder, new_text, remains_approved):
    builder.edit_settings('language = "en"', 'language = "ja"')
    builder.import_takes("ありがとう、おばさん。", "neutral", 0)
    builder.run_worker()
    builder.approve_takes(1)
    edit_text(builder, 1, new_text)
    assert builder.list_field("decision") == ["approved" if remains_approved else None]


def test_an_imported_take_is_not_picked_for_words_that_it_does_not_say(builder):
    builder.import_takes("That is possible.", "neutral", 0)
    builder.import_rows({"text": "Tha gait is opn.", "audio": builder.write_clip("The gate is opened.")})
    builder.run_worker()
    edit_text(builder, 1, "That is impossible.")
    edit_text(builder, 2, "The gate is open.")
    assert [(take["gate"], take["rank"]) for take in builder.list_takes()] == [("pass", None), ("pass", 1)]


def test_an_anchor_lapses_when_its_text_is_edited(builder_with_engine):
    builder_with_engine.import_rows(
        {"text": "We won.", "emotion": "joy"}, {"text": FLOWERS, "emotion": "joy", "role": "anchor"}
    )
    builder_with_engine.run_worker()
    builder_with_engine.approve_takes(anchor_id := builder_with_engine.list_field("id", text=FLOWERS, rank=1)[0])
    builder_with_engine.run_worker()
    edit_text(builder_with_engine, 2, ROSES)
    assert (
        speakers.list_speaker_profiles(builder_with_engine.project)[0].anchor_ids,
        builder_with_engine.list_field("rank", text="We won."),
    ) == ({}, [None] * 2)
    builder_with_engine.undo_step()
    assert speakers.list_speaker_profiles(builder_with_engine.project)[0].anchor_ids == {"joy": anchor_id}


def test_a_take_becomes_an_anchor_with_the_words_that_it_says(builder):
    builder.import_takes(FLOWERS, "joy", 0.5)
    builder.run_worker()
    edit_text(builder, 1, ROSES)
    with pytest.raises(decisions.TextMismatchError):
        anchors.set_anchor_from_take(builder.project, "default", "joy", 1, "tester")
    anchors.set_anchor_from_take(builder.project, "default", "joy", 1, "tester", accept_mismatch=True)
    assert builder.list_field("text", role="anchor") == [FLOWERS]


def test_an_anchor_keeps_its_lines_text_when_the_transcript_differs(builder, takeroom):
    builder.import_rows({"text": FLOWERS, "audio": builder.write_clip(ROSES)})
    builder.run_worker()
    exit_code, _, stderr = takeroom("anchor", builder.project.directory, "default", "joy", "--take", 1)
    assert (exit_code, builder.list_field("text", role="anchor"), ROSES in stderr) == (0, [FLOWERS], True)


def test_rejected_audio_cannot_be_an_anchor_and_duplicate_anchors_are_not_exported(builder):
    builder.import_takes(FLOWERS, "joy", 0.5, 0.6)
    builder.reject_takes(1)
    with pytest.raises(TakeroomError, match="rejected as take 1"):
        anchors.set_anchor_from_file(
            builder.project, "default", "joy", builder.directory / "clip0.wav", FLOWERS, "tester"
        )
    for emotion in ("joy", "fear"):
        anchors.set_anchor_from_take(builder.project, "default", emotion, 2, "tester")
    with pytest.raises(TakeroomError, match="are the same audio"):
        export_corpus(builder.project, builder.directory / "out", "anchors")


def test_importing_the_projects_own_export_creates_no_duplicates(builder):
    add_approved_lines(builder, "One.", "Two.")
    export_corpus(builder.project, output_directory := builder.directory / "out", "ljspeech", trim=True)
    builder.reject_takes(2)
    with pytest.raises(TakeroomError, match="this project's export of take 1"):
        importer.import_source(builder.project, output_directory)
    assert builder.list_field("decision") == ["approved", "rejected"]


def test_a_view_from_before_a_new_anchor_is_refused(builder_with_engine):
    builder_with_engine.import_rows(
        {"text": "We won.", "emotion": "joy"}, {"text": "Yes!", "emotion": "joy", "role": "anchor"}
    )
    builder_with_engine.run_worker()
    first_id, second_id = builder_with_engine.list_field("id", text="Yes!")
    builder_with_engine.approve_takes(first_id)
    builder_with_engine.run_worker()
    view = line_view.build_line_view(builder_with_engine.project, 1)
    builder_with_engine.approve_takes(second_id)
    with pytest.raises(OutdatedViewError):
        decisions.decide_takes(
            builder_with_engine.project,
            [view["takes"][0]["id"]],
            DecisionAction.APPROVE,
            DecisionContext("tester", view["version"]),
        )


@pytest.fixture
def builder_with_duplicates(builder):
    """One recording, as WAV under joy and as FLAC under fear."""
    name = builder.write_clip("One.", 0.8)
    soundfile.write(builder.directory / "copy.flac", *soundfile.read(builder.directory / name, dtype="int16"))
    builder.import_rows(
        {"text": "One.", "emotion": "joy", "audio": name}, {"text": "One.", "emotion": "fear", "audio": "copy.flac"}
    )
    builder.run_worker()
    return builder


def test_audio_under_two_labels_is_skipped_in_bulk_and_is_approved_once(builder_with_duplicates):
    assert builder_with_duplicates.list_field("flags") == [["duplicate"]] * 2
    assert bulk.approve_picks(builder_with_duplicates.project, "tester").approved_count == 0
    builder_with_duplicates.approve_takes(1)
    builder_with_duplicates.approve_takes(2)
    assert builder_with_duplicates.list_field("decision") == [None, "approved"]
    builder_with_duplicates.undo_step()
    assert builder_with_duplicates.list_field("decision") == ["approved", None]


def test_a_rejection_applies_to_duplicates_until_it_is_approved_again(builder_with_duplicates):
    builder_with_duplicates.approve_takes(1)
    view = line_view.build_line_view(builder_with_duplicates.project, 1)
    builder_with_duplicates.reject_takes(2)
    assert builder_with_duplicates.list_field("decision") == ["rejected"] * 2
    assert (
        str(line_view.build_line_view(builder_with_duplicates.project, 1)["takes"][0]["rejection_reason"])
        == "The same audio was rejected as take 2."
    )
    with pytest.raises(OutdatedViewError, match="by tester"):
        decisions.decide_takes(
            builder_with_duplicates.project, [1], DecisionAction.APPROVE, DecisionContext("other", view["version"])
        )
    decisions.decide_takes(
        builder_with_duplicates.project,
        [1],
        DecisionAction.APPROVE,
        DecisionContext("other", line_view.build_line_view(builder_with_duplicates.project, 1)["version"]),
    )
    assert builder_with_duplicates.list_field("decision") == ["approved", "rejected"]


@pytest.mark.parametrize(
    ("played_ranges", "heard"),
    [
        ([], False),
        ([(0, 0.3)], False),
        ([(1.4, 2)], False),
        ([(0, 0.8), (1.3, 2)], False),
        ([(0.5, 1.5)], True),
        ([(0.9, 2), (0, 1)], True),
    ],
)
def test_heard_means_that_the_speech_played_to_its_end(builder, played_ranges, heard):
    builder.import_rows({"text": "One.", "audio": builder.write_clip("One.", seconds=2, speech=(0.5, 1.5))})
    builder.run_worker()
    decisions.decide_takes(builder.project, [1], DecisionAction.APPROVE, DecisionContext("tester"), played_ranges)
    assert [decision.heard for decision in builder.list_decisions()] == [heard]


def test_a_take_that_may_be_approved_unheard_is_the_pick(builder):
    builder.import_takes("Plain.", "neutral", 0)
    readings = [(ROSES, 0.9, {}), (FLOWERS, 0.8, {"speaking_seconds": 3.8}), (FLOWERS, 0.5, {})]
    builder.import_rows(
        *(
            {"text": FLOWERS, "emotion": "joy", "audio": builder.write_clip(transcript, expression, **features)}
            for transcript, expression, features in readings
        )
    )
    builder.run_worker()
    assert [(take["flags"], take["rank"]) for take in builder.list_takes(emotion="joy")] == [
        (["wrong_words"], 3),
        (["pace"], 2),
        ([], 1),
    ]
    builder.reject_takes(4)
    assert list(map(str, bulk.approve_picks(builder.project, "tester").skip_reasons)) == [
        f'Line 2 ("{FLOWERS}"): its pick is flagged pace.'
    ]


def test_no_anchor_with_wrong_words_is_approved_unheard(builder):
    builder.import_rows({"text": FLOWERS, "emotion": "joy", "role": "anchor", "audio": builder.write_clip(ROSES, 0.9)})
    builder.run_worker()
    assert builder.list_field("rank") == [1]
    assert "No candidate" in str(anchors.approve_best_anchors(builder.project, "tester")[0])

import shutil

import numpy as np
import pytest
import soundfile

from curation.errors import TakeroomError
from curation.ingest import importer
from curation.ingest.row_validation import ImportOptions
from curation.messages.formatting import format_message
from curation.project.decision_log import DecisionContext
from curation.project.project import Project
from curation.review import decisions, speakers
from curation.review.take_list import list_takes


def test_reimport_adds_new_rows_and_preserves_decisions(builder):
    rows = [{"text": text, "audio": builder.write_clip(text)} for text in ("One.", "Two.", "Three.")]
    builder.import_rows(*rows)
    builder.approve_takes(1, 2, 3)
    result = builder.import_rows({"text": "Zero.", "audio": builder.write_clip("Zero.")}, *rows)
    assert result.line_counts == result.take_counts == {"added": 1, "kept": 3}
    assert builder.list_field("decision") == ["approved"] * 3 + [None]


def test_renamed_files_are_not_new_takes_but_copies_in_one_list_are(builder):
    name = builder.write_clip("One.")
    shutil.copy(builder.directory / name, builder.directory / "copy.wav")
    builder.import_rows({"text": "One.", "audio": name})
    assert builder.import_rows({"text": "One.", "audio": "copy.wav"}).take_counts["added"] == 0
    assert (
        builder.import_rows({"text": "One.", "audio": name}, {"text": "One.", "audio": "copy.wav"}).take_counts["added"]
        == 1
    )
    builder.run_worker()
    assert builder.models.measured_count == 1


def test_missing_file_imports_nothing(builder):
    with pytest.raises(
        TakeroomError, match=r'list.csv, row 3: audio file "missing.wav" not found.*Nothing was imported'
    ):
        builder.import_rows(
            {"text": "One.", "audio": builder.write_clip("One.")}, {"text": "Two.", "audio": "missing.wav"}
        )
    assert speakers.list_speaker_profiles(builder.project) == []


@pytest.mark.parametrize("length", [0, 20, 44])
def test_corrupt_wav_is_reported_and_other_rows_are_imported(builder, length):
    valid_name = builder.write_clip("One.")
    (builder.directory / "bad.wav").write_bytes((builder.directory / valid_name).read_bytes()[:length])
    result = builder.import_rows({"text": "One.", "audio": valid_name}, {"text": "Two.", "audio": "bad.wav"})
    assert [str(reason)[:26] for reason in result.skipped] == ['list.csv, row 3: "bad.wav"']
    assert builder.list_field("text") == ["One."]
    with pytest.raises(TakeroomError, match=r"bad\.wav"):
        builder.import_rows({"text": "Two.", "audio": "bad.wav"})


def test_one_id_cannot_have_two_texts(builder):
    with pytest.raises(TakeroomError, match=r"row 3.*another text in list.csv, row 2"):
        builder.import_rows({"id": "a", "text": "One."}, {"id": "a", "text": "Two."})


def test_defaults_for_emotion_and_engine_differ_between_scripts_and_audio(builder_with_engine):
    builder_with_engine.import_rows(
        {"text": "Recorded.", "speaker": "recorded", "audio": builder_with_engine.write_clip("Recorded.")}
    )
    builder_with_engine.import_rows({"text": "Scripted.", "speaker": "synthetic"})
    builder_with_engine.run_worker(seeds=1)
    assert [
        (take["speaker"], take["emotion"], take["cosine"] is None) for take in builder_with_engine.list_takes()
    ] == [
        ("recorded", None, True),
        ("synthetic", "neutral", False),
    ]


def test_default_engine_generates_no_takes_for_recorded_lines(builder_with_engine):
    builder_with_engine.import_rows({"text": "Scripted."})
    builder_with_engine.import_takes("Recorded.", "neutral", 0)
    builder_with_engine.run_worker()
    assert {request.text for request in builder_with_engine.models.requests} == {"Scripted."}


def test_script_warnings_are_reported_by_row(builder_with_engine):
    result = builder_with_engine.import_rows(
        {"text": "So glad 😆"},
        {"text": "W-wait"},
        {"text": "We won!", "emotion": "joy"},
        {"text": "We won", "emotion": "joy", "role": "anchor"},
    )
    assert [str(warning)[:22] for warning in result.warnings] == ["list.csv, row 2: Emoji", "list.csv, row 3: The w"]
    assert [str(reason)[:15] for reason in result.skipped] == ["list.csv, row 4"]
    builder_with_engine.run_worker(seeds=1)
    assert [(take["text"], take["role"]) for take in builder_with_engine.list_takes()] == [
        ("So glad", "corpus"),
        ("W-wait", "corpus"),
        ("We won", "anchor"),
    ]


def test_row_messages_are_translated_and_user_text_is_not(builder):
    result = builder.import_rows({"text": "Save {0} 😆"}, {"text": "…"})
    assert [format_message(message, "ja") for message in (*result.warnings, *result.skipped)] == [
        "list.csv の 2 行目：絵文字を除いた「Save {0}」を台詞とします。",
        "list.csv の 3 行目：読み上げる言葉がありません。",
    ]


def test_reading_is_used_by_the_gate_and_preserved_by_a_take_list(builder):
    builder.import_rows({"text": "Siobhan", "reading": "shivawn", "emotion": "neutral"})
    builder.import_rows({"text": "Siobhan", "emotion": "neutral", "audio": builder.write_clip("Shivawn.")})
    builder.run_worker()
    assert builder.list_field("ratio") == [1]


def test_large_seed_keeps_its_digits(builder):
    builder.import_takes("One.", "joy", 0, seed="9007199254740993")
    assert builder.list_field("seed") == ["9007199254740993"]


def test_project_can_be_moved(builder):
    builder.import_takes("One.", "joy", 0)
    builder.project.ledger.close()
    with Project(builder.project.directory.rename(builder.directory / "移動 #1 100%")) as moved_project:
        (take,) = list_takes(moved_project)
    assert take["audio"].startswith(str(moved_project.directory))


def write_clip_directory(builder, name, clips):
    for path, (transcript, text) in clips.items():
        (target := builder.directory / name / path).parent.mkdir(parents=True, exist_ok=True)
        (builder.directory / builder.write_clip(transcript)).rename(target)
        if text:
            target.with_suffix(".txt").write_text(text)
    return builder.directory / name


def test_each_file_of_a_directory_is_a_separate_line_unless_grouped(builder):
    first = write_clip_directory(builder, "a", {"1.wav": ("One.", "One."), "2.wav": ("One.", "One.")})
    second = write_clip_directory(builder, "b", {"1.wav": ("Two.", "Two."), "2.wav": ("Two.", "Two.")})
    for directory in (first, first):
        importer.import_source(builder.project, directory)
    importer.import_source(builder.project, second, ImportOptions(group_by_text=True))
    assert [(take["line"], take["text"]) for take in builder.list_takes()] == [
        (1, "One."),
        (2, "One."),
        (3, "Two."),
        (3, "Two."),
    ]


def test_clip_with_no_text_gets_a_draft_that_is_never_a_pass(builder, takeroom):
    directory = write_clip_directory(
        builder, "a", {"neutral/1.wav": ("Whisper's words.", ""), "joy/1.wav": ("Wrong words.", "")}
    )
    importer.import_source(builder.project, directory)
    builder.run_worker()
    assert {
        (take["draft"], take["gate"], take["ratio"], take["rank"], take["cosine"] is None)
        for take in builder.list_takes()
    } == {(True, "unchecked", None, None, False)}
    project = builder.project.directory
    assert takeroom("approve", project, 1)[0] == 0
    assert "draft: 1" in takeroom("export", project, builder.directory / "out", "--format", "ljspeech")[2]
    assert takeroom("text", project, 1, "Something quite else.")[0] == takeroom("text", project, 2)[0] == 0
    importer.import_source(builder.project, directory)
    assert [(take["text"], take["draft"], take["gate"]) for take in builder.list_takes()] == [
        ("Something quite else.", False, "fail"),
        ("Whisper's words.", False, "pass"),
    ]
    assert takeroom("undo", project)[0] == 0
    assert builder.list_field("draft") == [False, True]
    assert takeroom("text", project, "--confirm-drafts")[1] == "Drafts confirmed: 1.\n"


def test_corrected_line_matches_both_its_old_and_its_new_text(builder):
    builder.import_rows({"text": "Teh gate."})
    decisions.set_line_text(builder.project, 1, "The gate.", DecisionContext("tester"))
    assert builder.import_rows({"text": "Teh gate."}).line_counts == {"kept": 1}
    assert (
        builder.import_rows(
            {"text": "The gate.", "emotion": "neutral", "audio": builder.write_clip("The gate.")}
        ).line_counts["added"]
        == 0
    )
    assert builder.list_field("text") == ["The gate."]


def test_names_that_differ_in_case_or_spacing_are_merged(builder):
    builder.import_takes("One.", "Very  Happy", 0, speaker="Mio")
    rows = [
        {"text": "Two.", "emotion": name, "speaker": "MIO", "audio": builder.write_clip("")}
        for name in ("veryhappy", "H")
    ]
    importer.import_source(
        builder.project, builder.write_table(rows), ImportOptions(emotion_mapping={"h": "very_happy"})
    )
    assert {(take["speaker"], take["emotion"]) for take in builder.list_takes()} == {("Mio", "very happy")}


def test_dry_run_prints_the_same_result_and_changes_nothing(builder, takeroom):
    builder.import_rows({"id": "a", "text": "Old."}, {"id": "b", "text": "Kept."})
    rows = [{"id": "a", "text": "New."}, {"id": "b", "text": "Kept."}, {"text": "…"}, {"text": "Ja.", "language": "de"}]
    table = builder.write_table(rows + [{"text": "Clip.", "audio": builder.write_clip("")} for _ in range(2)])
    _, preview, warnings = takeroom("import", builder.project.directory, table, "--dry-run")
    assert (builder.list_takes(), builder.project.audio_directory.exists()) == ([], False)
    assert preview.startswith("Added: list.csv, rows 6–7\nChanged: list.csv, rows 2\nKept: list.csv, rows 3\n")
    assert 'row 5: The row is in "de"' in warnings
    assert preview.startswith(takeroom("import", builder.project.directory, table)[1].strip())


@pytest.mark.parametrize(
    ("name", "rate", "subtype", "channels"),
    [
        ("a.wav", 96_000, "PCM_24", 6),
        ("a.wav", 8_000, "PCM_U8", 1),
        ("a.flac", 44_100, None, 2),
        ("a.mp3", 22_050, None, 2),
        ("a.ogg", 48_000, "OPUS", 1),
    ],
)
def test_any_rate_depth_and_channel_count(builder, name, rate, subtype, channels):
    soundfile.write(
        builder.directory / name, np.sin(np.arange(rate) / 9)[:, None].repeat(channels, 1) / 2, rate, subtype
    )
    builder.import_rows({"text": "One.", "audio": name})
    assert builder.list_field("seconds") == [pytest.approx(1, abs=0.06)]

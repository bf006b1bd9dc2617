"""A clip is one take, and an import never pairs old audio with a new text."""

import errno
import shutil

import openpyxl
import pytest
import soundfile
from sqlalchemy import update

from curation.errors import TakeroomError
from curation.ingest import importer
from curation.ingest.fingerprints import OutdatedPreviewError
from curation.ingest.row_validation import ImportOptions
from curation.maintenance import reclaim
from curation.scoring import verdicts
from db.tables import Line, Take

FIRST_TEXTS = ["The gate is open.", "Bring me the flowers.", "We sail at dawn."]
SECOND_TEXTS = ["Nobody came by.", "What a lovely hat!", "Is it raining?"]


def import_rows(builder, rows, name="list.csv", dry_run=False, expected=None, **options):
    table = builder.write_table(rows, name)
    return importer.import_source(
        builder.project, table, ImportOptions(**options), dry_run, expected_fingerprint=expected
    )


def build_script_rows(texts):
    return [{"id": index, "text": text} for index, text in enumerate(texts, 1)]


def build_audio_rows(builder, texts):
    return [row | {"audio": builder.write_clip(row["text"])} for row in build_script_rows(texts)]


def list_lines(builder, column="text"):
    with builder.project.ledger.read() as session:
        return [getattr(line, column) for line in session.query(Line).order_by(Line.id)]


def list_audio_files(builder):
    return sorted(path for path in builder.project.audio_directory.rglob("*") if path.is_file())


def convert_to_flac(builder, name):
    samples, rate = soundfile.read(builder.directory / name, dtype="int16")
    soundfile.write(builder.directory / f"{name}.flac", samples, rate)
    return f"{name}.flac"


@pytest.mark.parametrize("second_name", ["list.csv", "other.csv"])
@pytest.mark.parametrize("has_audio", [(True, True), (True, False), (False, True), (False, False)])
def test_two_files_whose_ids_start_at_1_are_separate_lines(builder, second_name, has_audio):
    first_rows, second_rows = (
        build_audio_rows(builder, texts) if is_recorded else build_script_rows(texts)
        for texts, is_recorded in zip((FIRST_TEXTS, SECOND_TEXTS), has_audio, strict=True)
    )
    import_rows(builder, first_rows, emotion="joy")
    result = import_rows(builder, second_rows, second_name, emotion="joy")
    assert (result.line_counts, result.text_changes) == ({"added": 3}, [])
    assert 'such as the id "1"' in str(result.warnings[-1])
    for rows in (first_rows, second_rows):
        assert import_rows(builder, rows, emotion="joy").line_counts == {"kept": 3}
    second_rows[1]["text"] = "What a lovely cat!"
    import_rows(builder, second_rows, "corrected.csv", emotion="joy")
    assert list_lines(builder) == [*FIRST_TEXTS, SECOND_TEXTS[0], "What a lovely cat!", SECOND_TEXTS[2]]


@pytest.mark.parametrize(("old_text", "new_text"), [("Bring flowers.", "Bring towers."), ("", "Hi."), ("Hi.", "")])
def test_new_audio_with_a_known_id_never_changes_the_text_of_old_audio(builder, old_text, new_text):
    builder.import_rows({"id": 1, "text": old_text, "audio": builder.write_clip(old_text)})
    builder.import_rows({"id": 1, "text": new_text, "audio": builder.write_clip(new_text)})
    assert (builder.list_field("text"), builder.list_field("line")) == ([old_text, new_text], [1, 2])


def test_more_takes_join_the_line_with_their_id(builder):
    import_rows(builder, build_script_rows(FIRST_TEXTS), "script.csv")
    import_rows(builder, [{"id": 2, "audio": builder.write_clip("")}], emotion="neutral")
    import_rows(builder, [{"id": 2, "text": FIRST_TEXTS[1], "audio": builder.write_clip("")}], emotion="neutral")
    assert builder.list_field("line") == [2, 2]


def test_row_appended_to_the_second_script_does_not_edit_the_first(builder):
    import_rows(builder, build_script_rows(FIRST_TEXTS))
    import_rows(builder, build_script_rows(SECOND_TEXTS[:2]))
    import_rows(builder, build_script_rows(SECOND_TEXTS))
    assert list_lines(builder) == FIRST_TEXTS + SECOND_TEXTS


def test_script_of_ledger_format_0003_is_corrected_by_id(builder):
    import_rows(builder, build_script_rows(FIRST_TEXTS))
    with builder.project.ledger.write() as session:
        session.execute(update(Line).values(key="id:" + Line.script_id))
    import_rows(builder, build_script_rows([*FIRST_TEXTS[:2], "Something else.", "One more."]), "other.csv")
    assert list_lines(builder, "key") == ["id:1", "id:2", "id:3", "id:4"]
    assert list_lines(builder)[2:] == ["Something else.", "One more."]


@pytest.mark.parametrize(("id_conflict", "status"), [("edit", "changed"), ("add", "added")])
def test_another_file_with_only_similar_texts_is_rejected_until_the_user_decides(builder, id_conflict, status):
    import_rows(builder, build_script_rows(FIRST_TEXTS))
    rows = build_script_rows(["The gate is opened.", "Bring me the roses."])
    with pytest.raises(TakeroomError, match=r'other.csv, row 2: the id "1" is that of line 1.*--id-conflict'):
        import_rows(builder, rows, "other.csv")
    assert import_rows(builder, rows, "other.csv", id_conflict=id_conflict).line_counts == {status: 2}


@pytest.mark.parametrize("has_id", [True, False])
def test_corrected_text_for_the_same_audio_is_previewed_and_applied(builder, takeroom, has_id):
    row = {"text": "Bring flowers.", "audio": builder.write_clip("Bring flowers.")} | ({"id": 1} if has_id else {})
    builder.import_rows(row)
    builder.run_worker()
    builder.approve_takes(1)
    table = builder.write_table([row | {"text": "Fetch roses."}])
    for options, text in ((["--dry-run"], "Bring flowers."), ([], "Fetch roses.")):
        output = takeroom("import", builder.project.directory, table, *options)[1]
        assert 'row 2: line 1 changes from "Bring flowers." to "Fetch roses.". Its approval' in output
        assert builder.list_field("text") == [text]
    assert builder.list_field("decision") == [None]
    builder.import_rows(row | {"audio": builder.write_clip("Bring flowers.")})
    assert builder.list_field("text") == ["Fetch roses.", "Bring flowers."]


@pytest.mark.parametrize("approved_ids", [[], [1], [2]])
def test_new_text_for_one_of_two_takes_preserves_the_text_of_the_other(builder, approved_ids):
    rows = [{"text": FIRST_TEXTS[0], "audio": builder.write_clip(text)} for text in (FIRST_TEXTS[0], FIRST_TEXTS[0])]
    builder.import_rows(*rows)
    builder.run_worker()
    for take_id in approved_ids:
        builder.approve_takes(take_id)
    rows[1]["text"] = SECOND_TEXTS[0]
    builder.import_rows(*rows)
    assert {take["id"]: take["text"] for take in builder.list_takes()} == {1: FIRST_TEXTS[0], 2: SECOND_TEXTS[0]}
    assert builder.list_field("id", decision="approved") == ([1] if approved_ids == [1] else [])
    assert builder.import_rows(*rows).line_counts == {"kept": 2}


def test_old_take_list_does_not_revert_a_corrected_script(builder):
    rows = build_audio_rows(builder, FIRST_TEXTS)
    import_rows(builder, rows, emotion="joy")
    import_rows(builder, build_script_rows([*FIRST_TEXTS[:2], "We sail at dusk."]), "script.csv", emotion="joy")
    result = import_rows(builder, rows, emotion="joy")
    assert builder.list_field("text")[2] == "We sail at dusk."
    assert 'stored text "We sail at dusk." is kept' in str(next(result.describe_changes()))


@pytest.mark.parametrize("is_reclaimed", [False, True])
@pytest.mark.parametrize(
    ("columns", "options", "difference"),
    [
        ({}, {"speaker": "bob"}, 'speaker "default" is kept instead of "bob"'),
        ({"emotion": "anger"}, {}, 'emotion "joy" is kept instead of "anger"'),
        ({}, {"emotion_mapping": {"joy": "glee"}}, 'emotion "joy" is kept instead of "glee"'),
        ({"role": "anchor"}, {}, 'role "corpus" is kept instead of "anchor"'),
        ({"id": "x"}, {"group_by_text": True}, ""),
    ],
)
def test_rejected_clip_stays_one_take_under_any_label(builder, columns, options, difference, is_reclaimed):
    row = {"text": "One.", "emotion": "joy", "audio": builder.write_clip("One.")}
    builder.import_rows(row)
    builder.run_worker()
    builder.reject_takes(1)
    if is_reclaimed:
        reclaim.reclaim_space(builder.project, dry_run=False)
    initial_state = builder.list_takes(), list_audio_files(builder), list_lines(builder)
    for name in (row["audio"], convert_to_flac(builder, row["audio"])):
        result = import_rows(builder, [row | columns | {"audio": name}], **options)
        assert result.line_counts == result.take_counts == {"kept": 1}
        assert [(entry.speaker, entry.emotion) for entry, _, _ in result.rows] == [("default", "joy")]
        assert difference in "".join(map(str, result.describe_changes()))
        assert (builder.list_takes(), list_audio_files(builder), list_lines(builder)) == initial_state


def test_take_reclaimed_under_format_0003_is_known_by_its_file(builder):
    row = {"text": "One.", "audio": builder.write_clip("One.")}
    builder.import_rows(row)
    builder.run_worker()
    builder.reject_takes(1)
    reclaim.reclaim_space(builder.project, dry_run=False)
    with builder.project.ledger.write() as session:
        session.execute(update(Take).values(reclaimed_sample_digest=Take.reclaimed_digest))
    assert import_rows(builder, [row], speaker="bob").take_counts == {"kept": 1}


def test_identical_files_in_one_import_are_added_once(builder):
    names = [builder.write_clip("One."), "b.wav", "c.wav"]
    for name in names[1:]:
        shutil.copy(builder.directory / names[0], builder.directory / name)
    rows = [{"text": text, "audio": name} for text, name in zip(("One.", "Two.", "Two."), names, strict=True)]
    assert builder.import_rows(*rows).take_counts == {"added": 3}
    result = import_rows(builder, rows[::-1], speaker="bob")
    assert (result.take_counts, result.text_changes) == ({"kept": 3}, [])


def test_converted_copy_beside_its_original_is_no_new_take(builder):
    row = {"text": "One.", "audio": builder.write_clip("One.")}
    builder.import_rows(row)
    assert builder.import_rows(row, row | {"audio": convert_to_flac(builder, row["audio"])}).take_counts == {"kept": 2}


def test_generated_audio_is_not_imported_again(builder_with_engine):
    builder_with_engine.import_rows({"text": "Plain."})
    builder_with_engine.run_worker(seeds=1)
    shutil.copy(builder_with_engine.list_field("audio")[0], builder_with_engine.directory / "copy.wav")
    assert builder_with_engine.import_rows({"text": "Other.", "speaker": "bob", "audio": "copy.wav"}).take_counts == {
        "kept": 1
    }
    assert builder_with_engine.list_field("text") == ["Plain."]


def test_corpus_clip_may_also_be_an_anchor(builder):
    row = {"text": "We won!", "emotion": "joy", "audio": builder.write_clip("We won!")}
    for role in ("corpus", "anchor", "anchor", "corpus"):
        builder.import_rows(row | {"role": role})
    assert builder.list_field("role") == ["corpus", "anchor"]


def test_mapping_is_remembered_and_can_be_changed(builder_with_engine, takeroom):
    script = builder_with_engine.write_table([{"text": "One.", "emotion": "NEU"}, {"text": "Two.", "emotion": "xq"}])
    arguments = "import", builder_with_engine.project.directory, script
    takeroom(*arguments, "--map", "NEU=fear", "--dry-run")
    takeroom(*arguments)
    assert list_lines(builder_with_engine, "emotion") == ["neu", "xq"]
    assert 'The emotion changes from "neu" to "neutral"' in takeroom(*arguments, "--map", "NEU=neutral")[1]
    output = takeroom(*arguments)[1]
    assert 'Remembered mapping: "NEU" becomes "neutral".' in output and "0 added, 0 changed, 2 kept" in output
    builder_with_engine.run_worker(seeds=1)
    assert 'emotion "neutral" is kept instead of "calm"' in takeroom(*arguments, "--map", "neu=calm")[1]
    assert "0 added" in takeroom(*arguments)[1]
    builder_with_engine.import_rows({"text": "Three.", "emotion": "Neu"})
    assert list_lines(builder_with_engine, "emotion")[-1] == "calm"


def test_mapping_for_rows_without_an_emotion_applies_only_to_its_script(builder):
    import_rows(builder, [{"text": "One."}], emotion_mapping={"": "joy"})
    assert import_rows(builder, [{"text": "One."}]).line_counts == {"kept": 1}
    import_rows(builder, [{"text": "One."}], emotion_mapping={"": "fear"})
    import_rows(builder, [{"text": "Two."}], "other.csv")
    assert list_lines(builder, "emotion") == ["joy", "fear", "neutral"]


def test_import_that_differs_from_its_preview_is_rejected(builder):
    rows = build_audio_rows(builder, FIRST_TEXTS)
    fingerprint = import_rows(builder, rows, dry_run=True).fingerprint
    with pytest.raises(OutdatedPreviewError):
        import_rows(builder, [*rows[:2], rows[2] | {"audio": builder.write_clip("")}], expected=fingerprint)
    assert list_audio_files(builder) == []
    builder.import_rows(rows[0] | {"text": "The gate is shut."})
    with pytest.raises(OutdatedPreviewError) as error_info:
        import_rows(builder, rows, expected=fingerprint)
    assert builder.list_field("text") == ["The gate is shut."]
    for expected_takes in ({"kept": 1, "added": 2}, {"kept": 3}):
        assert import_rows(builder, rows, expected=error_info.value.preview.fingerprint).take_counts == expected_takes


def test_fingerprint_is_computed_without_formatting_any_message(builder, monkeypatch):
    import_rows(builder, build_script_rows(FIRST_TEXTS))
    rows = build_script_rows([*FIRST_TEXTS[:2], "We sail at dusk.", "…", "Oh, no! 😆"])
    expected = import_rows(builder, rows, dry_run=True)
    assert expected.text_changes and expected.skipped and expected.warnings
    monkeypatch.delattr("curation.messages.formatting.load_translations")
    assert import_rows(builder, rows, dry_run=True).fingerprint == expected.fingerprint


def test_line_key_stores_the_sheet_name_of_a_workbook_with_several_sheets(builder):
    book = openpyxl.Workbook()
    for sheet, row in ((book.active, [1, "One."]), (book.create_sheet("Other"), [2, "Two."])):
        sheet.append(["id", "text"])
        sheet.append(row)
    book.save(path := builder.directory / "s.xlsx")
    importer.import_source(builder.project, path)
    assert list_lines(builder, "key")[0] == 'id:1\t1 s.xlsx, sheet "Sheet"'


@pytest.mark.parametrize("error", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left on device")])
@pytest.mark.parametrize("stage", ["storing", "writing"])
def test_import_that_fails_is_rolled_back(builder, monkeypatch, error, stage):
    rows = build_audio_rows(builder, FIRST_TEXTS + SECOND_TEXTS)
    builder.import_rows(rows[0])
    initial_state, store_audio = (builder.list_takes(), list_audio_files(builder)), builder.project.store_audio

    def raise_error(*_):
        raise error

    def store_all_but_one(data, dry_run):
        return (
            raise_error() if data == (builder.directory / rows[3]["audio"]).read_bytes() else store_audio(data, dry_run)
        )

    with monkeypatch.context() as patch, pytest.raises(type(error)):
        patch.setattr(
            *(
                (builder.project, "store_audio", store_all_but_one)
                if stage == "storing"
                else (verdicts, "update_verdicts", raise_error)
            )
        )
        import_rows(builder, [rows[0] | {"text": "Changed."}, *rows[1:]], emotion_mapping={"": "joy"})
    assert (builder.list_takes(), list_audio_files(builder)) == initial_state

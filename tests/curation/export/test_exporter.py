"""Each export format, as its trainer reads it, and the export options."""

import csv
import json
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pyloudnorm
import pytest
import soundfile
from lhotse.recipes import prepare_ljspeech

from curation.errors import TakeroomError
from curation.ingest import importer
from tests.support.exports import add_approved_lines, export_corpus, read_files
from tests.support.project_builder import ProjectBuilder


@pytest.fixture
def corpus(builder):
    builder.import_takes('"Go," she said.', "Neutral", 0, 0.1, speaker="001", seed="9007199254740993")
    builder.import_takes("Café time!", "../Joy.wav", 0.5, speaker="001")
    builder.import_takes("An anchor.", "joy", 0.5, speaker="001", role="anchor")
    builder.import_takes("Undecided.", "joy", 0.5, speaker="001")
    builder.run_worker()
    builder.approve_takes(1, 3, 4)
    return builder


def test_lhotse_loads_ljspeech(corpus):
    output_directory = export_corpus(corpus.project, corpus.directory / "out", "ljspeech").output_path
    dataset = prepare_ljspeech(output_directory)["all"]
    assert [supervision.text for supervision in dataset["supervisions"]] == ['"Go," she said.', "Café time!"]
    assert [(recording.sampling_rate, recording.duration) for recording in dataset["recordings"]] == [(22_050, 1)] * 2
    first_record = json.loads((output_directory / "provenance.json").read_bytes())["takes"][0]
    assert (first_record["take"], first_record["seed"], first_record["approved_by"], first_record["heard"]) == (
        1,
        "9007199254740993",
        "local",
        True,
    )


def test_style_bert_vits2_list_and_audio_match_its_layout(corpus):
    output_directory = export_corpus(corpus.project, corpus.directory / "out", "style-bert-vits2").output_path
    rows = [row.split("|") for row in (output_directory / "esd.list").read_bytes().decode().split("\n")[:-1]]
    assert [(row[0].split("/")[0], *row[1:]) for row in rows] == [
        ("neutral", "001", "EN", '"Go," she said.'),
        ("___joy_wav", "001", "EN", "Café time!"),
    ]
    assert {soundfile.info(output_directory / "raw" / row[0]).samplerate for row in rows} == {44_100}


def test_datasets_loads_audiofolder_with_its_split(corpus, monkeypatch):
    import datasets

    add_approved_lines(corpus, "Other.", speaker="001")
    output_directory = export_corpus(
        corpus.project, corpus.directory / "out", "audiofolder", validation=0.5
    ).output_path
    # `datasets` imports its FFmpeg codec even when nothing is decoded.
    monkeypatch.setitem(sys.modules, "torchcodec.encoders", SimpleNamespace(AudioEncoder=None))
    dataset = datasets.load_dataset("audiofolder", data_dir=str(output_directory), cache_dir=corpus.directory / "cache")
    dataset = dataset.cast_column("audio", datasets.Audio(decode=False))
    assert {split_name: len(split) for split_name, split in dataset.items()} == {"train": 2, "validation": 1}
    rows = [*dataset["train"], *dataset["validation"]]
    assert {(row["text"], row["speaker"], soundfile.info(row["audio"]["path"]).duration) for row in rows} == {
        ('"Go," she said.', "001", 1),
        ("Café time!", "001", 1),
        ("Other.", "001", 1),
    }


@pytest.mark.parametrize(
    ("format_name", "index_name", "rate", "middle_columns"),
    [
        ("piper", "metadata.csv", 22_050, []),
        ("f5-tts", "metadata.csv", 24_000, []),
        ("gpt-sovits", "corpus.list", 32_000, ["001", "en"]),
    ],
)
def test_index_rows_match_each_trainers_format(corpus, format_name, index_name, rate, middle_columns):
    output_directory = export_corpus(corpus.project, corpus.directory / "out", format_name).output_path
    lines = (output_directory / index_name).read_bytes().decode().split("\n")[:-1]
    rows = [line.split("|") for line in lines] if middle_columns else list(csv.reader(lines, delimiter="|"))
    assert format_name != "f5-tts" or rows.pop(0) == ["audio_file", "text"]
    assert [row[1:] for row in rows] == [[*middle_columns, '"Go," she said.'], [*middle_columns, "Café time!"]]
    assert {Path(row[0]).is_absolute() for row in rows} == {format_name != "piper"}
    assert {soundfile.info(output_directory / "wavs" / row[0]).samplerate for row in rows} == {rate}


@pytest.mark.parametrize("validation", [0, 0.3])
@pytest.mark.parametrize(
    ("format_name", "preserved_fields"),
    [
        ("ljspeech", ""),
        ("f5-tts", ""),
        ("piper", "speaker"),
        ("gpt-sovits", "speaker"),
        ("style-bert-vits2", "speaker emotion"),
        ("audiofolder", "speaker emotion"),
    ],
)
def test_moved_export_imports_with_the_same_takes(builder, tmp_path_factory, format_name, preserved_fields, validation):
    texts = ['"Go," she said.', '"Quoted whole."', "Same.", "Same.", "1,000; café?", "-5 degrees"]
    for index, text in enumerate(texts):
        builder.import_takes(text, ["very happy", "neutral"][index % 2], 0, speaker=["001", "Mio B"][index % 2])
    builder.approve_takes(*builder.list_field("id"))
    output_directory = export_corpus(
        builder.project, builder.directory / "out", format_name, validation=validation
    ).output_path
    other_builder = ProjectBuilder(tmp_path_factory.mktemp("other"))
    result = importer.import_source(other_builder.project, output_directory.rename(other_builder.directory / "moved"))
    assert (result.skipped, result.warnings) == ([], [])
    expected, actual = (
        sorted(
            [take[field] for field in ["text", *preserved_fields.split()]] + [round(take["seconds"], 2)]
            for take in project_builder.list_takes()
        )
        for project_builder in (builder, other_builder)
    )
    assert (actual, len(set(other_builder.list_field("line")))) == (expected, len(texts))


def test_anchors_are_exported_as_reference_clips(corpus):
    output_directory = export_corpus(corpus.project, corpus.directory / "out", "anchors").output_path
    (clip,) = output_directory.glob("001/joy/*.wav")
    assert (len(list(output_directory.rglob("*.wav"))), clip.with_suffix(".txt").read_text()) == (1, "An anchor.\n")


def test_dry_run_reports_dropped_clips_and_foreign_files_without_writing(builder, takeroom):
    builder.import_rows({"text": "Long.", "audio": builder.write_clip("Long.", seconds=12)})
    builder.approve_takes(1)
    output_directory = builder.directory / "out"
    for foreign_name in ("wavs/old.wav", "raw/joy/theirs.wav"):
        (output_directory / foreign_name).parent.mkdir(parents=True)
        (output_directory / foreign_name).write_bytes(b"")
    expected = read_files(output_directory)
    exit_status, _, stderr = takeroom(
        "export", builder.project.directory, output_directory, "--format", "style-bert-vits2", "--dry-run"
    )
    assert (exit_status, read_files(output_directory)) == (0, expected)
    assert "outside 0.38–11.6 s. Here, lines 1 (12.00 s)" in stderr
    assert "trainer: wavs, raw/joy/theirs.wav." in stderr


def test_loudness_normalisation_preserves_the_offset_between_emotions(builder):
    levels = {"neutral": (0.02, 0.04, 0.08), "anger": (0.08, 0.16, 0.32)}
    builder.import_rows(
        *(
            {"text": f"Take {level}.", "emotion": emotion, "audio": builder.write_clip("", level=level)}
            for emotion in levels
            for level in levels[emotion]
        )
    )
    builder.approve_takes(*builder.list_field("id"))

    def measure_export_loudness(target):
        plan = export_corpus(builder.project, builder.directory / "out", "ljspeech", loudness=target)
        clips = [soundfile.read(plan.output_path / path)[0] for path in plan.clips]
        assert max(np.abs(clip).max() for clip in clips) < 0.99
        return [pyloudnorm.Meter(22_050).integrated_loudness(clip) for clip in clips], plan.notes[1:]

    assert measure_export_loudness(-30) == (pytest.approx([-30] * 3 + [-18] * 3, abs=0.2), [])
    loudness_values, (note,) = measure_export_loudness(-10)
    assert np.subtract(loudness_values[3:], loudness_values[:3]) == pytest.approx([12] * 3, abs=0.2)
    assert "nothing clips" in str(note)


def test_trim_shortens_the_clip_and_the_data_card_summarises_it(builder):
    builder.import_rows(
        {"text": "One.", "speaker": "<b>|", "audio": builder.write_clip("One.", seconds=4, speech=(1, 2))}
    )
    builder.run_worker()
    builder.approve_takes(1)
    plan = export_corpus(builder.project, builder.directory / "out", "audiofolder", trim=True)
    assert soundfile.info(plan.output_path / next(iter(plan.clips))).duration == pytest.approx(1.45, abs=0.001)
    card = (plan.output_path / "DATACARD.md").read_text("utf-8")
    assert all(
        expected_text in card
        for expected_text in ("before approval: 1 of 1", "Whisper tiny", "0.82", r"| \<b\>\| | none | 1 |")
    )


def test_reexport_deletes_only_withdrawn_files_that_it_wrote(corpus):
    output_directory = export_corpus(corpus.project, corpus.directory / "out", "ljspeech").output_path
    (output_directory / "wavs" / "mine.wav").write_bytes(b"mine")
    corpus.reject_takes(3)
    export_corpus(corpus.project, output_directory, "ljspeech")
    assert [file_name[:11] for file_name in sorted(read_files(output_directory / "wavs"))] == [
        "000001_" + Path(corpus.list_field("audio")[0]).name[:4],
        "mine.wav",
    ]


def test_foreign_file_is_not_overwritten(corpus):
    (corpus.directory / "metadata.csv").write_text("mine")
    with pytest.raises(TakeroomError, match="did not write it"):
        export_corpus(corpus.project, corpus.directory, "ljspeech")
    assert (corpus.directory / "metadata.csv").read_text() == "mine"


@pytest.mark.parametrize(
    ("cause_failure", "expected_message"),
    [
        (lambda corpus: corpus.undo_step(), "would be empty"),
        (lambda corpus: Path(corpus.list_field("audio")[2]).unlink(), "take 3.*cannot be opened"),
        (lambda corpus: Path(corpus.list_field("audio")[2]).write_bytes(b"x"), "take 3.*altered"),
        (lambda corpus: (corpus.import_takes("This | that", "joy", 0), corpus.approve_takes(6)), r"This \| that"),
    ],
)
def test_failed_export_changes_nothing(corpus, cause_failure, expected_message):
    output_directory = export_corpus(corpus.project, corpus.directory / "out", "ljspeech").output_path
    expected = read_files(output_directory)
    cause_failure(corpus)
    for directory in (output_directory, corpus.directory / "new"):
        with pytest.raises(TakeroomError, match=expected_message):
            export_corpus(corpus.project, directory, "ljspeech")
    assert read_files(output_directory) == expected
    assert [path.name for path in corpus.directory.iterdir() if path.name.startswith((".", "new"))] == []


def test_stale_takes_are_excluded_and_counted(builder_with_engine):
    builder_with_engine.import_rows({"id": "a", "text": "Open."}, {"id": "b", "text": "Kept."})
    builder_with_engine.run_worker(seeds=1)
    builder_with_engine.approve_takes(1, 2)
    builder_with_engine.import_rows({"id": "a", "text": "Shut."})
    result = export_corpus(builder_with_engine.project, builder_with_engine.directory / "out", "audiofolder")
    assert (len(result.clips), str(result.notes[0]).partition(": ")[2][:25]) == (1, "1. Choose a take again on")


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        ({"format_name": "other"}, 'no format "other"; choose from ljspeech, '),
        ({"validation": 0.6}, r"from 0 to 0\.5, not 0\.6"),
        ({"loudness": 3}, "from -60 to -5 LUFS, not 3"),
    ],
)
def test_invalid_option_is_reported_with_its_value(builder, options, expected_message):
    with pytest.raises(TakeroomError, match=f"{expected_message}.* Nothing was exported"):
        export_corpus(builder.project, builder.directory / "out", **options)

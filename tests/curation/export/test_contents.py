"""The content of an export's audio, index and provenance, and what is redacted from it."""

import getpass

import numpy as np
import pytest
import soundfile
from sqlalchemy import update

from curation.errors import TakeroomError
from curation.export.redaction import redact_value
from curation.formats.writers.file_names import make_safe_file_names
from curation.project.decision_log import DecisionContext
from curation.review import decisions
from curation.rules.spreadsheet_formulas import contains_formula
from curation.ui import accounts
from db.tables import Line, Take
from tests.support.exports import add_approved_lines, export_corpus, read_files, read_records


def add_recording(builder, text, rate, offset=0.0):
    """Import and approve a clip 3 s long, with a tone from 1 s to 2 s."""
    times = np.arange(3 * rate) / rate
    samples = 0.03 * np.sin(2 * np.pi * 440 * times) * ((times >= 1) & (times < 2)) + offset
    soundfile.write(builder.directory / f"{text}.wav", samples, rate)
    builder.import_rows({"text": text, "audio": f"{text}.wav"})
    builder.approve_takes(*builder.list_field("id", text=text))


def update_rows(builder, table, **values):
    with builder.project.ledger.write() as session:
        session.execute(update(table).values(**values))


def test_unmeasured_clip_is_trimmed_and_its_dc_offset_is_not_amplified(builder):
    add_recording(builder, "One", 16_000, offset=0.08)
    plan = export_corpus(builder.project, builder.directory / "out", trim=True, loudness=-23)
    samples, rate = soundfile.read(plan.output_path / next(iter(plan.clips)))
    assert len(samples) / rate == pytest.approx(1.45, abs=0.05)
    assert abs(samples.mean()) < 0.001


def test_upsampled_clips_are_listed_in_the_notes_and_the_data_card(builder):
    for index, rate in enumerate((8_000, 24_000, 22_050, 48_000)):
        add_recording(builder, f"Line {index}", rate)
    plan = export_corpus(builder.project, builder.directory / "out", "style-bert-vits2")
    notes = [note for note in map(str, plan.notes) if "upsampled" in note]
    assert notes == [
        "Clips upsampled to 44,100 Hz lack the high frequencies. Here, lines 1 (8,000 Hz).",
        "Clips upsampled to 44,100 Hz from 22,050 Hz, 24,000 Hz: 2.",
    ]
    assert " ".join(notes) in (plan.output_path / "DATACARD.md").read_text("utf-8")


def test_file_names_retain_combining_marks_and_are_distinct():
    assert make_safe_file_names(["खुशी", "ดีใจ", "か\u3099", "が", "❤️", "com¹", "Straße", "strasse"]) == {
        "खुशी": "खुशी",
        "ดีใจ": "ดีใจ",
        "か\u3099": "が",
        "が": "が_",
        "❤️": "__",
        "com¹": "com¹_",
        "Straße": "Straße",
        "strasse": "strasse_",
    }


@pytest.mark.parametrize(
    "text",
    [
        "=A1",
        " =1+1",
        "＝ＳＵＭ(A1)",
        '"=1+1"',
        "@SUM(1)",
        '+HYPERLINK("x")',
        "-2+3",
        "+A1",
        "-B!A1",
        "Hi,=A1",
        "a;-1*2",
    ],
)
def test_formulas_are_detected(text):
    assert contains_formula(text)


@pytest.mark.parametrize(
    "text", ["-5 degrees", "- Hello", "-5", "+1 for that", "@mio, look", "- Well (sighs), no!", "a = b", "So,-5 it is"]
)
def test_prose_is_not_a_formula(text):
    assert not contains_formula(text)


@pytest.mark.parametrize(
    ("format_name", "text", "speaker"), [("ljspeech", "=A1", "a"), ("f5-tts", "=A1", "a"), ("piper", "Two.", "=A1")]
)
def test_formula_is_refused_only_in_a_csv_format(builder, format_name, text, speaker):
    add_approved_lines(builder, "-5 degrees")
    add_approved_lines(builder, text, speaker=speaker)
    with pytest.raises(TakeroomError, match=r'Line 2: .*"=A1".*formula'):
        export_corpus(builder.project, builder.directory / "out", format_name)
    assert len(export_corpus(builder.project, builder.directory / "out", "gpt-sovits").clips) == 2


def test_unsanitised_stored_text_is_sanitised_or_refused(builder):
    add_approved_lines(builder, "Flowers.")
    update_rows(builder, Line, text="Flow\u00aders\u200b.")
    output_directory = export_corpus(builder.project, builder.directory / "out").output_path
    assert (output_directory / "metadata.csv").read_text("utf-8").endswith("|Flowers.|Flowers.\n")
    update_rows(builder, Line, text="Flowers.\x1b")
    with pytest.raises(TakeroomError, match=r"Line 1: the text contains the control character U\+001B"):
        export_corpus(builder.project, output_directory, "ljspeech")


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("/srv/data/models/whisper-ft", "whisper-ft"),
        (r"C:\Users\Jo O'Neil\rec\1.wav", "1.wav"),
        (r"cannot read \\nas\share\ref.wav today", "cannot read ref.wav today"),
        (r"see C:/Users/Jo Smith", "see [user]"),
        ("--ref=~/voices/a.wav", "--ref=a.wav"),
        ("../../private/a.wav", "a.wav"),
        ("home/jo/rec/a.wav", "a.wav"),
        ("参照/srv/jo/a.wavがない", "参照a.wavがない"),
        ("slow at http://10.0.0.2:80/v1", "slow at [address]"),
        ("denied for Alice", "denied for [user]"),
        ({"extra": {"paths": ["/a/b.pth"], "speed": 1}}, {"extra": {"paths": ["b.pth"], "speed": 1}}),
        *(
            (value, value)
            for value in ("joy/001.wav", "喜び/001.wav", "openai/whisper-small", "warm and/or soft / slow")
        ),
    ],
)
def test_paths_urls_and_account_names_are_redacted(value, expected):
    assert redact_value(value, ["alice"]) == expected


def test_export_contains_no_account_name_or_local_path(builder, monkeypatch):
    monkeypatch.setattr(getpass, "getuser", lambda: "jsmith")
    builder.edit_settings('"tiny"', '"/opt/jsmith/whisper-ft"')
    builder.import_rows(
        *({"text": text, "audio": builder.directory / builder.write_clip(text)} for text in ("One.", "Two."))
    )
    accounts.set_password(builder.project, "mio", "a long password")
    for take_id, name in ((1, "other-account"), (2, "mio")):
        decisions.decide_takes(builder.project, [take_id], "approve", DecisionContext(name))
    update_rows(
        builder, Take, settings={"lora": "/opt/jsmith/a.pth"}, warning=f"jsmith: no {builder.directory}/ref.wav"
    )
    output_directory = export_corpus(builder.project, builder.directory / "out").output_path
    assert [(take["approved_by"], take["source"]) for take in read_records(output_directory)] == [
        ("local", "clip0.wav"),
        ("mio", "clip1.wav"),
    ]
    content = b"".join(read_files(output_directory).values())
    secrets = ("jsmith", "other-account", "/opt", str(builder.directory), builder.project.id)
    assert [secret for secret in secrets if secret.encode() in content] == []

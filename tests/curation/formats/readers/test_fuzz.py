"""Valid files with mutated bytes. For a long run: pytest --hypothesis-profile fuzz tests/curation/formats"""

import io
import zipfile
from contextlib import suppress

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from curation.errors import TakeroomError
from curation.formats.readers.pair_list import read_pairs
from curation.formats.readers.source import read_source
from curation.ingest import uploads
from curation.project import settings
from tests.support.fake_cli import generate_noise

WAV = generate_noise("").to_wav()[:2_000]
TEXTS = {
    "s.csv": 'id,Speaker,text,audio,seed\n1,mio,"Hi, ""you"".",a.wav,7\n2,mio,はい,,\n',
    "s.list": "raw\\joy\\a.wav|mio|JP|おはよう\na.wav|mio|JA|やあ\n",
    "s.txt": "ITA_001:おはよう。,オハヨー。\nITA_002:やあ。,ヤア。\n",
    "s.jsonl": '{"audio_filepath": "a.wav", "text": "Hi.", "offset": 0}\n{"text": "\\u3042", "seed": 1e3}\n',
    "metadata.csv": "a|Hi.|Hi.\n",
}
insertions = st.binary(max_size=3) | st.sampled_from(
    [*(character.encode() for character in '\n\r",|;\t\\/.[{<>=0'), b"../", b"9" * 30, b"\\u0000"]
)
edits = st.lists(st.tuples(st.floats(0, 1), st.integers(0, 6), insertions), min_size=1, max_size=4)


def apply_edits(data, edits):
    for position, deleted_count, insertion in edits:
        data = data[: (index := int(position * len(data)))] + insertion + data[index + deleted_count :]
    return data


def build_zip(members):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return file.getvalue()


@pytest.fixture(scope="module")
def audio_directory(tmp_path_factory):
    (directory := tmp_path_factory.mktemp("fuzz")).joinpath("a.wav").write_bytes(WAV)
    return directory


@pytest.fixture(scope="module")
def workbook():
    (book := openpyxl.Workbook()).active.append(["speaker", "text"])
    book.active.append(["mio", "Hi."])
    book.active.merge_cells("A2:A3")
    book.save(file := io.BytesIO())
    with zipfile.ZipFile(file) as archive:
        return {name: archive.read(name) for name in archive.namelist() if "theme" not in name}


@given(st.sampled_from([*TEXTS]), st.sampled_from(["utf-8", "utf-16", "cp932"]), edits)
def test_mutated_manifest_is_read_or_rejected(audio_directory, name, encoding, edits):
    (audio_directory / name).write_bytes(apply_edits(TEXTS[name].encode(encoding), edits))
    with suppress(TakeroomError):
        entries = read_source(audio_directory / name, "ja", allowed_root=audio_directory).entries
        assert entries and {entry.file for entry in entries} <= {None, audio_directory / "a.wav"} | set(
            audio_directory.iterdir()
        )


@given(st.sampled_from(["xl/worksheets/sheet1.xml", "xl/workbook.xml", None]), edits)
def test_mutated_workbook_is_read_or_rejected(audio_directory, workbook, member, edits):
    data = (
        build_zip(workbook | {member: apply_edits(workbook[member], edits)})
        if member
        else apply_edits(build_zip(workbook), edits)
    )
    (audio_directory / "s.xlsx").write_bytes(data)
    with suppress(TakeroomError):
        assert read_source(audio_directory / "s.xlsx", "en").entries


@given(edits)
def test_mutated_pair_list_is_read_or_rejected(audio_directory, edits):
    (audio_directory / "p.csv").write_bytes(
        apply_edits("before,after,direction\na.wav,a.wav,もっと高く\n".encode(), edits)
    )
    with suppress(TakeroomError):
        assert all(row.direction and row.after.is_file() for row in read_pairs(audio_directory / "p.csv", "ja"))


@given(edits)
def test_mutated_archive_is_extracted_inside_the_output_directory(tmp_path_factory, edits):
    (output_directory := (parent_directory := tmp_path_factory.mktemp("upload")) / "in").mkdir()
    (parent_directory / "u.zip").write_bytes(
        apply_edits(build_zip({"../a.wav": WAV[:60], "/joy/a.txt": b"Hi."}), edits)
    )
    with suppress(TakeroomError):
        assert uploads.assemble_upload([parent_directory / "u.zip"], output_directory, "ja").is_relative_to(
            output_directory
        )
    assert sorted(path.name for path in parent_directory.iterdir()) == ["in", "u.zip"]


@given(edits)
def test_mutated_settings_are_parsed_or_rejected(edits):
    lines = [
        line
        for line in settings.render_settings_template("en", "small", "none").splitlines()
        if line and line[:1] != b"#"
    ]
    with suppress(TakeroomError):
        assert settings.parse_settings(apply_edits(b"\n".join(lines), edits), "").measured_with

"""Speakers, emotions and texts of directories and archives, and uploads that collide."""

import os
import unicodedata
import zipfile

import pytest

from curation.errors import TakeroomError
from curation.formats.readers.source import read_source
from curation.ingest import upload_cache, uploads


def build_archive(directory, name, members):
    """A member that is only a name is a clip whose content names its archive and position."""
    with zipfile.ZipFile(directory / name, "w") as archive:
        for index, member in enumerate(members):
            archive.writestr(*(member if isinstance(member, tuple) else (member, f"{name}:{index}")))
    return directory / name


def read_upload(directory, files, language="en", names=(), **options):
    (output_directory := directory / "output_directory").mkdir()
    source = uploads.assemble_upload(files, output_directory, language, names)
    return read_source(source, language, allowed_root=output_directory, **options).entries


def join_labels(entries):
    return sorted(f"{entry.speaker}:{entry.emotion}" for entry in entries)


def map_texts(entries):
    return {entry.file.read_text(): entry.text for entry in entries}


@pytest.mark.parametrize(
    ("directories", "options", "expected"),
    [
        ("alice/angry", {}, "alice:angry"),
        ("alice/calm alice/up", {}, "alice:calm alice:up"),
        ("alice", {}, "alice:"),
        ("angry", {}, ":angry"),
        ("calm up", {}, ":calm :up"),
        ("corpus/angry corpus/sad", {}, ":angry :sad"),
        ("v2/alice/calm v2/bob/calm", {}, "alice:calm bob:calm"),
        ("angry/alice calm/alice angry/bob", {}, "alice:angry alice:calm bob:angry"),
        ("v2/angry/alice v2/sad/bob", {}, "alice:angry bob:sad"),
        ("alice/angry/take1 alice/angry/take2", {}, "alice:angry alice:angry"),
        ("Joy/angry Joy/joy Joy/calm", {}, "Joy:angry Joy:calm Joy:joy"),
        ("Joy/calm", {}, "Joy:calm"),
        ("joy/calm mio/calm", {}, "joy:calm mio:calm"),
        ("angry/Joy angry/alice", {}, "Joy:angry alice:angry"),
        ("alice/angry", {"explicit_speaker": "x"}, ":angry"),
        ("alice/angry bob/angry", {"explicit_speaker": "x"}, "alice:angry bob:angry"),
        ("alice/up", {"levels": ["speaker", "emotion"]}, "alice:up"),
        ("v2/alice v2/bob", {"levels": ["speaker"]}, "alice: bob:"),
        ("alice/angry alice/sad", {"levels": ["speaker"]}, "alice: alice:"),
        ("alice/up", {"levels": ["emotion"]}, "alice:up"),
    ],
)
def test_labels_of_an_archive(tmp_path, directories, options, expected):
    members = ["README.txt", "notes.md", "__MACOSX/._1.wav", *(f"{name}/1.wav" for name in directories.split())]
    entries = read_upload(tmp_path, [build_archive(tmp_path, "a.zip", members)], **options)
    assert join_labels(entries) == expected.split()


@pytest.mark.parametrize(
    ("path", "speaker", "expected"),
    [
        ("alice|angry", "", ":angry"),
        ("in|alice/angry", "", "alice:angry"),
        ("in|alice/angry", "x", ":angry"),
        ("in|angry/alice", "", "alice:angry"),
        ("Joy|calm", "", ":calm"),
        ("angry|.", "", ":angry"),
    ],
)
def test_directory_that_is_imported_is_no_speaker(tmp_path, path, speaker, expected):
    root, subdirectory = path.split("|")
    (tmp_path / root / subdirectory).mkdir(parents=True)
    (tmp_path / root / subdirectory / "1.m4a").touch()
    assert join_labels(read_source(tmp_path / root, "en", explicit_speaker=speaker).entries) == [expected]


def test_archives_uploaded_together_keep_their_speakers(tmp_path):
    archives = [build_archive(tmp_path, f"{name}.zip", [f"{name}/1.wav"]) for name in ("alice", "bob")]
    assert join_labels(read_upload(tmp_path, [*archives, archives[0]])) == ["alice:", "bob:"]


@pytest.mark.parametrize("text_name", ["angry/001.txt", "metadata.csv"])
def test_two_archives_with_the_same_names_are_both_extracted(tmp_path, text_name):
    prefix = "angry/001.wav|" if text_name == "metadata.csv" else ""
    archives = [
        build_archive(tmp_path, f"{name}.zip", ["angry/001.wav", (text_name, f"{prefix}Text {name}.")]) for name in "ab"
    ]
    entries = read_upload(tmp_path, archives)
    assert map_texts(entries) == {"a.zip:0": "Text a.", "b.zip:0": "Text b."}
    assert join_labels(entries) == [":angry"] * 2


@pytest.mark.filterwarnings("ignore:Duplicate name")
@pytest.mark.parametrize("second_stem", ["joy/a", "joy/A", "JOY/a", "joy\\a"])
def test_names_that_repeat_in_one_archive_are_all_extracted_with_their_texts(tmp_path, second_stem):
    members = ["joy/a.wav", f"{second_stem}.wav", ("joy/a.txt", "One."), (f"{second_stem}.txt", "Two.")]
    entries = read_upload(tmp_path, [build_archive(tmp_path, "a.zip", members)])
    assert map_texts(entries) == {"a.zip:0": "One.", "a.zip:1": "Two."}


def test_names_that_windows_cannot_distinguish_are_both_extracted(tmp_path, monkeypatch):
    monkeypatch.setattr(uploads, "_IS_WINDOWS", True)
    entries = read_upload(tmp_path, [build_archive(tmp_path, "a.zip", ["why?.wav", "why*.wav"])])
    assert {entry.file.read_text(): entry.file.name for entry in entries} == {
        "a.zip:0": "why_.wav",
        "a.zip:1": "why_.wav",
    }


def test_manifest_describes_the_uploaded_archives_unless_they_collide(tmp_path):
    (table := tmp_path / "list.csv").write_text("audio,text\nx/1.wav,One.\ny/1.wav,Two.\n")
    archives = [build_archive(tmp_path, f"{index}.zip", [f"{name}/1.wav"]) for index, name in enumerate("xyx")]
    assert map_texts(read_upload(tmp_path, [*archives[:2], table])) == {"0.zip:0": "One.", "1.zip:0": "Two."}
    (tmp_path / "again").mkdir()
    with pytest.raises(TakeroomError, match=r'2\.zip and another upload both contain "x/1'):
        read_upload(tmp_path / "again", [*archives, table])


def test_parts_of_a_split_archive_are_joined(tmp_path):
    parts = [("1.zip", ["mio/joy/1.wav"]), ("2.zip", ["mio/joy/2.wav", ("mio/joy/1.txt", "One.")])]
    entries = read_upload(tmp_path, [build_archive(tmp_path, *part) for part in parts])
    assert map_texts(entries) == {"1.zip:0": "One.", "2.zip:0": ""}


@pytest.mark.parametrize(("language", "encoding"), [("en", "utf-8"), ("ja", "utf-8"), ("ja", "cp932")])
def test_names_without_the_utf8_flag(tmp_path, language, encoding):
    name = "表/喜び/1.wav".encode(encoding)
    archive = build_archive(tmp_path, "a.zip", ["x" * len(name)])
    archive.write_bytes(archive.read_bytes().replace(b"x" * len(name), name))
    assert join_labels(read_upload(tmp_path, [archive], language)) == ["表:喜び"]


def test_text_is_found_in_another_normal_form_but_not_taken_from_another_clip(tmp_path):
    members = [unicodedata.normalize("NFD", "が.wav"), ("が.txt", "Ga."), "a.wav", "A.wav", ("A.txt", "Capital.")]
    entries = read_upload(tmp_path, [build_archive(tmp_path, "a.zip", members)])
    assert map_texts(entries) == {"a.zip:0": "Ga.", "a.zip:2": "", "a.zip:3": "Capital."}


def test_original_name_stays_inside_the_directory(tmp_path):
    (clip := tmp_path / "stored.wav").write_text("clip")
    (entry,) = read_upload(tmp_path, [clip], names=["../../Stop!.wav"])
    assert entry.audio == "Stop!.wav" and entry.file.is_relative_to(tmp_path / "output_directory")


def test_uploads_persist_across_restarts_until_they_expire(tmp_path, monkeypatch):
    monkeypatch.setattr(upload_cache, "user_cache_path", lambda *_, **__: tmp_path)
    with upload_cache.open_upload_directory(tmp_path / "project") as directory:
        for name in ("old", "new"):
            (directory / name).mkdir()
            (directory / name / "list.csv").touch()
        for path in (directory / "old" / "list.csv", directory / "old"):
            os.utime(path, (0, 0))
    with upload_cache.open_upload_directory(tmp_path / "project") as directory:
        assert sorted(path.name for path in directory.rglob("*")) == ["list.csv", "new"]

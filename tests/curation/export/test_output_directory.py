"""An export replaces or deletes only what it can prove that it wrote, for this project, unchanged since."""

import hashlib
import itertools
import json
import shutil
import sys
import zipfile
from pathlib import Path

import pytest

from curation.errors import TakeroomError
from curation.export import exporter
from curation.export.downloads import ArchiveStatus, get_archive_status
from curation.export.options import ExportOptions
from curation.formats.writers.manifest import MANIFEST_NAME
from curation.maintenance import backup
from curation.project.decision_log import DecisionContext
from curation.project.export_destination import write_triplet_files
from curation.project.project import Project
from curation.review import decisions
from tests.support.exports import add_approved_lines, export_corpus, read_files, read_records
from tests.support.project_builder import ProjectBuilder


@pytest.fixture
def output_directory(builder):
    """An export of takes 1 and 2 by mio, and take 3 by ren."""
    add_approved_lines(builder, "One.", "Two.", speaker="mio")
    add_approved_lines(builder, "Three.", speaker="ren")
    return export_corpus(builder.project, builder.directory / "out").output_path


@pytest.fixture
def legacy_project(tmp_path):
    """A project of Takeroom 0.1.0, with a trimmed and normalised export and its ZIP in exports/."""
    zipfile.ZipFile(Path(__file__).with_name("project-0.1.0.zip")).extractall(tmp_path / "legacy")
    with Project(tmp_path / "legacy" / "project") as project:
        yield project


def assert_refused(project, directory, message, *arguments, **options):
    def read_files_except_ledgers():
        return {name: data for name, data in read_files(directory.parent).items() if ".sqlite" not in name}

    expected_files = read_files_except_ledgers()
    with pytest.raises(TakeroomError, match=message):
        export_corpus(project, directory, *arguments, **options)
    assert read_files_except_ledgers() == expected_files


def get_first_clip(directory):
    return min(directory.rglob("*.wav"))


def corrupt_last_byte(path):
    data = path.read_bytes()
    path.write_bytes(data[:-1] + bytes([data[-1] ^ 1]))


def replace_with_symlink(path):
    if sys.platform == "win32":
        pytest.skip("Creating a symbolic link needs a privilege on Windows.")
    path.symlink_to(path.rename(path.with_name("elsewhere")))


def replace_text(path, old_text, new_text):
    path.write_text(path.read_text("utf-8").replace(old_text, new_text), "utf-8")


def add_file_to_manifest(directory):
    (directory / "notes.txt").write_bytes(b"mine")
    manifest = json.loads((directory / MANIFEST_NAME).read_bytes())
    if isinstance(manifest, list):
        manifest.append("notes.txt")
    else:
        manifest["files"]["notes.txt"] = [hashlib.sha256(b"mine").hexdigest()]
    (directory / MANIFEST_NAME).write_text(json.dumps(manifest))


MODIFICATIONS = [
    (lambda output_directory: replace_text(output_directory / "metadata.csv", "One", "Won"), "metadata.csv"),
    (lambda output_directory: replace_text(output_directory / "DATACARD.md", "Data card", "My notes"), "DATACARD.md"),
    (lambda output_directory: replace_text(output_directory / "provenance.json", "One", "Won"), "provenance.json"),
    (lambda output_directory: corrupt_last_byte(get_first_clip(output_directory)), "wavs/000001_"),
    (lambda output_directory: replace_with_symlink(get_first_clip(output_directory)), "000001_.*symbolic link"),
    (lambda output_directory: replace_with_symlink(output_directory / "wavs"), 'wavs" is a symbolic link'),
    (add_file_to_manifest, "was edited|notes.txt"),
    (lambda output_directory: (output_directory / MANIFEST_NAME).write_text('["../list.csv"]'), "was edited"),
    (lambda output_directory: (output_directory / MANIFEST_NAME).write_text("[1"), "damaged"),
    (lambda output_directory: (output_directory / MANIFEST_NAME).unlink(), "did not write it"),
]


@pytest.mark.parametrize(("modify", "message"), MODIFICATIONS)
def test_modified_export_is_refused_with_the_file_name(builder, output_directory, modify, message):
    modify(output_directory)
    assert_refused(builder.project, output_directory, message)


def test_reexport_succeeds_after_moving_a_file_the_export_and_the_project(builder, output_directory):
    (output_directory / "metadata.csv").rename(output_directory / "mine.csv")
    moved_directory = output_directory.rename(builder.directory / "moved")
    builder.reject_takes(1)
    backup.back_up_project(builder.project, builder.directory / "backup")
    with Project(builder.directory / "backup") as restored_project:
        export_corpus(restored_project, moved_directory)
    assert [take["take"] for take in read_records(moved_directory)] == [2, 3]
    assert (len(read_files(moved_directory / "wavs")), (moved_directory / "mine.csv").exists()) == (2, True)


def test_export_of_another_format_project_or_speaker_is_not_replaced(builder, output_directory, tmp_path_factory):
    assert_refused(builder.project, output_directory, 'format "ljspeech", not "piper"', "piper")
    assert_refused(builder.project, output_directory, 'export of "ren"', speaker="mio")
    other_builder = ProjectBuilder(tmp_path_factory.mktemp("other"))
    add_approved_lines(other_builder, "One.")
    assert_refused(other_builder.project, output_directory, "another project")
    speaker_directory = export_corpus(builder.project, builder.directory / "mio", speaker="mio").output_path
    assert_refused(builder.project, speaker_directory, 'export of "mio"', speaker="ren")
    assert len(export_corpus(builder.project, speaker_directory).clips) == 3


def test_triplets_replace_only_triplets_of_the_selected_kind(builder, output_directory):
    def write_triplets(directory, kind):
        write_triplet_files(builder.project, directory, {"metadata.jsonl": kind.encode()}, {kind}, kind, iter)

    with pytest.raises(TakeroomError, match='not "triplets"'):
        write_triplets(output_directory, "pseudo")
    write_triplets(directory := builder.directory / "triplets", "pseudo")
    with pytest.raises(TakeroomError, match='export of "pseudo"'):
        write_triplets(directory, "recorded")
    assert (directory / "metadata.jsonl").read_bytes() == b"pseudo"


def test_destination_in_a_project_or_backup_is_refused(builder, output_directory):
    backup.back_up_project(builder.project, builder.directory / "backup")
    Project.create(builder.directory / "parent" / "wavs", "en", "tiny").ledger.close()
    for name in ("backup", "backup/audio/new", "parent", "parent/wavs/exports/x"):
        assert_refused(builder.project, builder.directory / name, "another project or a backup")
    assert_refused(builder.project, builder.project.audio_directory / "new", "own files")


@pytest.mark.parametrize("name", ["out", "new"])
def test_concurrent_export_is_refused_and_leaves_no_lock_file(builder, output_directory, name):
    def export_during_staging(names):
        with pytest.raises(TakeroomError, match="Another export is writing"):
            export_corpus(builder.project, builder.directory / name)
        return names

    plan = exporter.plan_export(builder.project, builder.directory / name, ExportOptions("ljspeech"))
    exporter.write_export(builder.project, plan, export_during_staging)
    assert len(read_records(plan.output_path)) == 3
    assert [path.name for path in (*builder.directory.glob(".*"), *plan.output_path.glob(".*"))] == [MANIFEST_NAME]


@pytest.mark.parametrize(
    ("apply_change", "message"),
    [
        (lambda builder: builder.reject_takes(2), "during the export: 2"),
        (lambda builder: builder.undo_step(), "during the export: 3"),
        (
            lambda builder: decisions.set_line_text(builder.project, 1, "Other words.", DecisionContext("ren")),
            "the export: 1",
        ),
        (lambda builder: replace_text(builder.directory / "out" / "metadata.csv", "One", "Won"), "metadata.csv"),
    ],
)
def test_change_during_staging_aborts_the_export(builder, output_directory, apply_change, message):
    def track_progress(names):
        apply_change(builder)
        return names

    clips = read_files(output_directory / "wavs")
    plan = exporter.plan_export(builder.project, output_directory, ExportOptions("ljspeech", loudness=-30))
    with pytest.raises(TakeroomError, match=message):
        exporter.write_export(builder.project, plan, track_progress)
    assert read_files(output_directory / "wavs") == clips


def test_export_recovers_from_an_interruption_at_every_rename(builder, output_directory, monkeypatch):
    builder.reject_takes(1)
    add_approved_lines(builder, "Four.")
    expected_clips = read_files(export_corpus(builder.project, builder.directory / "expected").output_path / "wavs")
    original_replace = Path.replace
    for limit in itertools.count():
        directory, calls = (
            shutil.copytree(output_directory, builder.directory / f"interrupted{limit}"),
            itertools.count(),
        )

        def replace_until_limit(source, target, limit=limit, calls=calls):
            if ".partial" not in source.name and next(calls) == limit:
                raise KeyboardInterrupt
            return original_replace(source, target)

        with monkeypatch.context() as patch:
            patch.setattr(Path, "replace", replace_until_limit)
            patch.setattr(shutil, "rmtree", lambda *_, **__: None)  # A kill skips the cleanup.
            try:
                export_corpus(builder.project, directory, loudness=-30)
                break
            except KeyboardInterrupt:
                rows = (directory / "metadata.csv").read_text().splitlines()
                assert all((directory / "wavs" / f"{row.split('|')[0]}.wav").exists() for row in rows)
        export_corpus(builder.project, directory)
        assert read_files(directory / "wavs") == expected_clips
        assert [path.name for path in directory.glob(".*")] == [MANIFEST_NAME]
    assert limit == 8


@pytest.mark.skipif(
    sys.platform != "linux", reason="The export was resampled on Linux; other builds round differently."
)
def test_unmodified_legacy_export_and_its_archive_are_replaced(legacy_project):
    directory, archive_path = (legacy_project.exports_directory / name for name in ("ljspeech", "ljspeech.zip"))
    assert get_archive_status(legacy_project, archive_path) is ArchiveStatus.INVALID
    assert_refused(legacy_project, directory, 'not "piper"', "piper")
    decisions.set_line_text(legacy_project, 1, "Other words.", DecisionContext("tester"))
    export_corpus(legacy_project, directory, archive_path=archive_path)
    assert [path.name[:6] for path in (directory / "wavs").iterdir()] == ["000002"]
    assert get_archive_status(legacy_project, archive_path) is ArchiveStatus.CURRENT


@pytest.mark.parametrize(("modify", "message"), MODIFICATIONS[:4] + MODIFICATIONS[6:7])
def test_modified_legacy_export_is_refused(legacy_project, modify, message):
    modify(directory := legacy_project.exports_directory / "ljspeech")
    assert_refused(legacy_project, directory, message)


def test_legacy_export_of_another_project_is_refused(builder, output_directory, legacy_project):
    directory = (legacy_project.exports_directory / "ljspeech").rename(builder.directory / "theirs")
    assert_refused(builder.project, directory, "cannot be proved.*Move it away")


def test_archive_is_replaced_or_deleted_only_if_unmodified(builder, output_directory):
    plan = export_corpus(
        builder.project, output_directory, archive_path=(archive_path := builder.directory / "out.zip")
    )
    export_corpus(builder.project, output_directory, archive_path=archive_path)
    exporter.remove_superseded_archive(plan, archive_path)
    assert not archive_path.exists()
    export_corpus(builder.project, output_directory, archive_path=archive_path)
    with zipfile.ZipFile(archive_path, "a") as file:
        file.writestr("out/notes.txt", "mine")
    assert_refused(builder.project, output_directory, "notes.txt", archive_path=archive_path)
    archive_path.write_bytes(b"mine")
    assert_refused(builder.project, output_directory, "not a ZIP that Takeroom wrote", archive_path=archive_path)
    exporter.remove_superseded_archive(plan, archive_path)
    assert archive_path.read_bytes() == b"mine"


def test_archive_status_tracks_the_decisions_of_its_speaker(builder, output_directory):
    export_corpus(
        builder.project,
        builder.directory / "mio",
        archive_path=(archive_path := builder.directory / "mio.zip"),
        speaker="mio",
    )
    for step, expected in [
        (lambda: builder.reject_takes(3), ArchiveStatus.CURRENT),
        (lambda: builder.reject_takes(1), ArchiveStatus.INVALID),
        (builder.undo_step, ArchiveStatus.CURRENT),
        (lambda: add_approved_lines(builder, "Four.", speaker="mio"), ArchiveStatus.INCOMPLETE),
        (lambda: decisions.set_line_text(builder.project, 2, "Two!", DecisionContext("ren")), ArchiveStatus.INVALID),
    ]:
        step()
        assert get_archive_status(builder.project, archive_path) is expected

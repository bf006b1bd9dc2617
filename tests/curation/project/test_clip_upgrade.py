"""Opening a project whose clips were stored by version 0.1.0."""

import hashlib
import shutil

import numpy as np
import pytest
import soundfile

from curation.maintenance import reclaim
from curation.project import clip_upgrade
from curation.project.project import Project
from curation.review import line_view
from db import takes
from db.tables import Clip, Measurement, Take
from models import audio
from tests.support.audio_files import RATE, create_all_files, create_signal, encode_with_soundfile
from tests.support.exports import export_corpus

FILES = create_all_files()


def add_old_clips(builder, *files):
    """Each of `files` is (data, suffix, seconds), and becomes a scored take as 0.1.0 would have left it."""
    for index in range(len(files)):
        builder.import_takes(f"Line {index}.", "neutral", 0)
    builder.run_worker()
    project = builder.project
    with project.ledger.write() as session:
        for take_id, (data, suffix, seconds) in enumerate(files, 1):
            clip = Clip(digest=hashlib.sha256(data).hexdigest(), suffix=suffix, seconds=seconds, rate=RATE)
            project.get_clip_path(clip).parent.mkdir(exist_ok=True)
            project.get_clip_path(clip).write_bytes(data)
            session.add(clip)
            session.flush()
            take = session.get_one(Take, take_id)
            session.get_one(Measurement, (take.digest, project.settings.measured_with)).digest = clip.digest
            take.clip = clip


def reopen_project(builder):
    Project(builder.project.directory).ledger.close()


def list_take_states(builder):
    """List each take's duration, whether it has a measurement, and whether it is pending."""
    with builder.project.ledger.read() as session:
        rows = takes.list_takes_by_ids(session, range(1, 100))
        measurements = takes.get_measurements(
            session, [take.digest for take in rows], builder.project.settings.measured_with
        )
        assert all(take.clip.sample_digest for take in rows)
        return [(round(take.clip.seconds, 1), take.digest in measurements, take.pending) for take in rows]


def test_only_clips_that_decode_differently_are_measured_again(builder):
    add_old_clips(
        builder,
        (FILES["pcm16.wav"], ".wav", 2),
        (FILES["ms_adpcm.wav"], ".wav", audio.decode_audio(FILES["ms_adpcm.wav"])[0].seconds),
        (FILES["headerless.mp3"], ".mp3", 0.7),
        (FILES["inverted.wav"], ".wav", 2),
        (encode_with_soundfile(create_signal() + 0.08), ".wav", 2),
    )
    reopen_project(builder)
    assert list_take_states(builder) == [(2, True, False)] * 2 + [(2, False, True)] * 3


def test_the_same_audio_in_two_containers_becomes_a_duplicate(builder):
    add_old_clips(builder, (FILES["pcm16.wav"], ".wav", 2), (FILES["plain.flac"], ".flac", 2))
    reopen_project(builder)
    assert all("duplicate" in flags for flags in builder.list_field("flags"))


def test_a_missing_or_altered_file_keeps_its_measurement(builder):
    add_old_clips(builder, (FILES["pcm16.wav"], ".wav", 2), (FILES["pcm24.wav"], ".wav", 2))
    missing_path, altered_path = (line_view.build_take_view(builder.project, take_id)["audio"] for take_id in (1, 2))
    missing_path.unlink()
    altered_path.write_bytes(FILES["inverted.wav"])
    reopen_project(builder)
    assert list_take_states(builder) == [(2, True, False)] * 2


def test_an_interrupted_upgrade_resumes(builder, monkeypatch):
    add_old_clips(builder, *((FILES[name], ".wav", 2) for name in ("pcm16.wav", "pcm24.wav", "pcm32.wav")))
    read_paths, read_audio_bytes = [], audio.read_audio_bytes

    def read_and_interrupt_once(path):
        read_paths.append(path)
        if len(read_paths) == 3:
            raise KeyboardInterrupt
        return read_audio_bytes(path)

    monkeypatch.setattr(clip_upgrade, "_BATCH_SIZE", 2)
    monkeypatch.setattr(audio, "read_audio_bytes", read_and_interrupt_once)
    with pytest.raises(KeyboardInterrupt):
        reopen_project(builder)
    reopen_project(builder)
    reopen_project(builder)
    assert len(read_paths) == 4 and list_take_states(builder) == [(2, True, False)] * 3


def test_a_truncated_clip_is_still_exported(builder):
    add_old_clips(builder, (FILES["pcm16.wav"][: 44 + 2 * RATE], ".wav", 1))
    builder.approve_takes(1)
    reopen_project(builder)
    (path,) = export_corpus(builder.project, builder.directory / "out", "ljspeech").output_path.rglob("*.wav")
    assert soundfile.info(path).duration == 1


def test_an_unplayable_clip_has_a_playback_copy_for_as_long_as_it_exists(builder):
    add_old_clips(builder, (FILES["float64.wav"], ".wav", 2), (FILES["pcm_u8.wav"], ".wav", 2))
    reopen_project(builder)
    copy_path, original_path = (line_view.build_take_view(builder.project, take_id)["audio"] for take_id in (1, 2))
    assert (soundfile.info(copy_path).subtype, original_path.read_bytes()) == ("PCM_16", FILES["pcm_u8.wav"])
    shutil.rmtree(copy_path.parent)  # As in a backup.
    reopen_project(builder)
    assert np.allclose(soundfile.read(copy_path)[0], create_signal(), atol=1e-4)
    builder.reject_takes(1)
    reclaim.reclaim_space(builder.project, dry_run=False)
    assert not copy_path.exists()

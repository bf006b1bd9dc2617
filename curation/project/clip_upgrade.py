"""A one-time upgrade that decodes the clips that 0.1.0 stored, and corrects their rows."""

import hashlib
import logging
from dataclasses import dataclass

from curation.project.audio_store import AudioStore
from curation.project.playback_copies import sync_playback_copies
from db import clip_upgrade, speakers
from db.ledger import Ledger
from db.tables import Clip
from models.errors import BadAudioError

logger = logging.getLogger(__name__)

_BATCH_SIZE = 500  # Clips per transaction. An interrupted upgrade resumes after the last committed batch.
_MAX_PADDING_SECONDS = 0.03  # Two decoders may differ by a frame of padding, which changes no measurement.


@dataclass(frozen=True)
class _Inspection:
    sample_digest: str
    seconds: float
    rate: int
    decodes_differently: bool = False
    needs_playback_copy: bool = False


def upgrade_clips(ledger: Ledger, store: AudioStore) -> None:
    """Call it whenever a project is opened. It costs two queries if there is nothing to do."""
    with ledger.read() as session:
        outdated_count = clip_upgrade.count_outdated_clips(session)
    if outdated_count > _BATCH_SIZE:
        logger.warning("Reading the project's %s audio files once, to upgrade it.", f"{outdated_count:,}")
    if outdated_count:
        ledger.run_with_snapshot_fallback(lambda: _upgrade_in_batches(ledger, store))
    sync_playback_copies(ledger, store)


def _upgrade_in_batches(ledger: Ledger, store: AudioStore) -> None:
    while True:
        with ledger.read() as session:
            clips = clip_upgrade.list_outdated_clips(session, _BATCH_SIZE)
        if not clips:
            return
        inspections = [_inspect_clip(store, clip) for clip in clips]
        with ledger.write() as session:
            for clip, inspection in zip(clips, inspections, strict=True):
                is_updated = clip_upgrade.update_outdated_clip(
                    session, clip.digest, inspection.sample_digest, inspection.seconds, inspection.rate
                )
                if is_updated and inspection.decodes_differently:
                    clip_upgrade.discard_measurements(session, clip.digest)
                if is_updated and inspection.needs_playback_copy:
                    clip_upgrade.require_playback_copy(session, clip)
            speakers.invalidate_all_verdicts(session)  # Takes in different files may now have the same sample digest.


def _inspect_clip(store: AudioStore, clip: Clip) -> _Inspection:
    """For a missing, altered or undecodable file, keep the row's values and use the file digest as sample digest."""
    from models import audio
    from models.decoding.recording import decode_recording

    fallback_inspection = _Inspection(clip.digest, clip.seconds, clip.rate)
    try:
        data = audio.read_audio_bytes(store.get_path(clip.digest + clip.suffix))
        if hashlib.sha256(data).hexdigest() != clip.digest:
            return fallback_inspection
        recording = decode_recording(data)
    except BadAudioError:
        return fallback_inspection
    has_other_length = abs(recording.seconds - clip.seconds) > _MAX_PADDING_SECONDS
    has_offset = bool(audio.Audio.from_recording(recording).removed_offset)
    return _Inspection(
        sample_digest=audio.compute_sample_digest(recording),
        seconds=recording.seconds,
        rate=recording.rate,
        decodes_differently=has_other_length or has_offset or recording.is_remixed,
        needs_playback_copy=recording.portable_suffix is None,
    )

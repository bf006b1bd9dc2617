"""16-bit WAV copies of stored clips that a browser cannot play correctly. Only earlier versions stored such clips.

The ledger lists the copies, so they need no backup and are created again when they are missing.
"""

from contextlib import suppress
from pathlib import Path

from curation.formats.atomic_io import list_entry_names, write_file_atomically
from curation.project.audio_store import AudioStore
from db import clip_upgrade
from db.ledger import Ledger
from db.tables import Clip
from models.errors import BadAudioError


def get_playable_path(store: AudioStore, clip: Clip) -> Path:
    copy_path = _get_directory(store) / _get_file_name(clip.digest)
    return copy_path if copy_path.is_file() else store.get_path(clip.digest + clip.suffix)


def sync_playback_copies(ledger: Ledger, store: AudioStore) -> None:
    """Create the missing copies, and delete those of deleted clips."""
    with ledger.read() as session:
        suffixes = clip_upgrade.list_playback_copies(session)
    directory = _get_directory(store)
    existing_names = set(list_entry_names(directory)) if suffixes else set()
    for digest, suffix in suffixes.items():
        name = _get_file_name(digest)
        # `takeroom check` reports a missing or corrupt clip, and a full or read-only disk must not prevent opening.
        with suppress(BadAudioError, OSError):
            if suffix and name not in existing_names:
                from models import audio

                write_file_atomically(directory / name, audio.load_audio(store.get_path(digest + suffix)).to_wav())
            elif not suffix and name in existing_names:
                (directory / name).unlink()


def _get_directory(store: AudioStore) -> Path:
    return store.directory / "playable"


def _get_file_name(digest: str) -> str:
    return f"{digest}.wav"

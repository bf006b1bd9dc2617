"""The check for a silent take."""

from curation.messages.message import Message
from curation.rules.features import AcousticFeatures
from curation.rules.flags.registry import Flag, FlagName

_SILENCE_THRESHOLD_DB = -66.0  # Well below the quietest acted speech in CREMA-D.


def detect_silence(features: AcousticFeatures) -> Flag | None:
    """The transcript cannot show silence: Whisper hallucinates stock phrases for it, which can match a script."""
    if features.loud_db >= _SILENCE_THRESHOLD_DB:
        return None
    message = Message(
        "flag.silent", "Nothing can be heard: the loudest part is at {level_db:.0f} dB.", level_db=features.loud_db
    )
    return Flag(FlagName.SILENT, message, features.loud_db)

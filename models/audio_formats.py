"""The containers that are accepted as audio, and the size limits. Cheap to import."""

# FFmpeg demuxer -> file suffixes. No demuxer here opens anything but the bytes that it is given; playlists do.
_SUFFIXES_BY_DEMUXER = {
    "wav": ".wav .wave .bwf .rf64",
    "w64": ".w64",
    "flac": ".flac",
    "mp3": ".mp3 .mp2 .mpga",
    "ogg": ".ogg .oga .opus .spx .ogv",
    "mov": ".m4a .m4b .m4r .mp4 .m4v .mov .qta .3gp .3gpp .3ga .3g2",
    "aac": ".aac .adts",
    "aiff": ".aiff .aif .aifc",
    "caf": ".caf",
    "asf": ".wma .wmv .asf",
    "matroska": ".webm .weba .mka .mkv",
    "avi": ".avi",
    "flv": ".flv",
    "amr": ".amr .awb",
    "au": ".au .snd",
    "nistsphere": ".sph",
    "ac3": ".ac3",
    "eac3": ".eac3",
    "wv": ".wv",
    "ape": ".ape",
    "tta": ".tta",
}

DEMUXERS = tuple(_SUFFIXES_BY_DEMUXER)
# For finding audio files by name. The decoder goes by content and ignores the suffix.
AUDIO_SUFFIXES = tuple(suffix for suffixes in _SUFFIXES_BY_DEMUXER.values() for suffix in suffixes.split())

MAX_SECONDS = 600
MAX_BYTES = 500 * 10**6
MAX_SAMPLE_COUNT = 120 * 10**6  # Over all channels: ten minutes in stereo at 96 kHz.

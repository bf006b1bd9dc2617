"""Compares the decoded audio with the duration, size and timestamps that its container declares."""

import math
import re
from dataclasses import dataclass
from typing import Any

import av
from av.container import InputContainer

from models.messages import ModelMessage

_MATROSKA = "matroska,webm"
_MAX_TIMESTAMP_ERROR_SECONDS = 0.15  # Codec delay and padding.
_MAX_FRAMING_BYTES = 64  # Between two packets of an intact file.
# Demuxers that read a sample count from the header -> how many fewer samples an intact file may decode to.
_MAX_MISSING_SAMPLES = {"flac": 1, "au": 64, "nistsphere": 64, "wv": 1, "tta": 1, "ape": 1, "mp3": 2 * 1152}
# Demuxers that skip corrupt data without an error -> the seconds of error in an intact file's timestamps.
_MAX_GAP_SECONDS = {"flac": 0.002} | dict.fromkeys((_MATROSKA, "asf", "flv"), _MAX_TIMESTAMP_ERROR_SECONDS)
_MAX_FINAL_FRAME_SECONDS = 1.0  # The last video frame's duration may be unknown.
_MATROSKA_SEGMENT = re.compile(rb"\x1a\x45\xdf\xa3.{,128}?\x18\x53\x80\x67(?=.{8})", re.DOTALL)
_MATROSKA_TRAILER = re.compile(rb"\x1c\x53\xbb\x6b|\x12\x54\xc3\x67|\x11\x4d\x9b\x74")  # Cues, Tags or SeekHead.
_ASF_FILE_PROPERTIES = re.compile(
    re.escape(bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")) + rb".{24}(.{8})", re.DOTALL
)
_MIN_PLACEHOLDER_SIZE = 2**31 - 1


@dataclass
class PacketSummary:
    """Totals over the packets that the demuxer returned."""

    audio_start_seconds: float | None = None
    audio_end_seconds: float = 0.0
    audio_byte_count: int = 0
    # Over all tracks:
    end_seconds: float = 0.0
    end_offset: int = 0
    has_skipped_bytes: bool = False

    def add_packet(self, packet: "av.Packet[Any]", is_audio: bool) -> None:
        self.audio_byte_count += packet.size if is_audio else 0
        if packet.pos is not None:
            self.has_skipped_bytes |= 0 < self.end_offset < packet.pos - _MAX_FRAMING_BYTES
            self.end_offset = max(self.end_offset, packet.pos) + packet.size
        if packet.pts is not None:
            time_base = float(packet.time_base)
            end_seconds = (packet.pts + (packet.duration or 0)) * time_base
            self.end_seconds = max(self.end_seconds, end_seconds)
            if is_audio:
                self.audio_end_seconds = end_seconds
                if self.audio_start_seconds is None:
                    self.audio_start_seconds = packet.pts * time_base


def get_declared_seconds(container: InputContainer, stream: av.AudioStream) -> float:
    """Return the duration from the header's sample count, or 0 if there is none."""
    if container.format.name not in _MAX_MISSING_SAMPLES or container.duration_estimation_method != "stream":
        return 0.0
    return float(stream.duration * stream.time_base) if stream.duration and stream.time_base else 0.0


def find_missing_audio(
    container: InputContainer, stream: av.AudioStream, data: bytes, packets: PacketSummary, decoded_seconds: float
) -> ModelMessage | None:
    """Return the defect, or None if no audio is missing."""
    demuxer = container.format.name
    if (declared_size := _get_declared_size(demuxer, stream, data)) > len(data):
        return ModelMessage(
            "audio.size_mismatch",
            "The file is truncated: its header declares {declared_size:,} bytes, but {size:,} are present.",
            declared_size=declared_size,
            size=len(data),
        )
    declared_seconds = get_declared_seconds(container, stream)
    for expected_seconds, tolerance_seconds in (
        (declared_seconds, _MAX_MISSING_SAMPLES.get(demuxer, 0) / max(1, stream.codec_context.sample_rate)),
        (_get_timestamp_seconds(container, packets), _MAX_GAP_SECONDS.get(demuxer, math.inf)),
    ):
        if expected_seconds - decoded_seconds > tolerance_seconds:
            return ModelMessage(
                "audio.duration_mismatch",
                "The file is truncated or corrupt: only {seconds:.2f} s of {expected_seconds:.2f} s can be decoded.",
                seconds=decoded_seconds,
                expected_seconds=expected_seconds,
            )
    if (unread_byte_count := _count_unread_bytes(container, stream, data, packets)) > 0:
        return ModelMessage(
            "audio.unread_bytes",
            "The file is truncated or corrupt: {byte_count:,} of its bytes cannot be decoded.",
            byte_count=unread_byte_count,
        )
    return None


def _get_timestamp_seconds(container: InputContainer, packets: PacketSummary) -> float:
    """Return the duration of the audio according to its timestamps, or 0 if they are no evidence of a loss."""
    seconds = packets.audio_end_seconds - (packets.audio_start_seconds or 0)
    if container.duration and container.duration_estimation_method == "stream":
        unread_seconds = container.duration / av.time_base - packets.end_seconds
        if unread_seconds > (_MAX_FINAL_FRAME_SECONDS if container.streams.video else _MAX_TIMESTAMP_ERROR_SECONDS):
            return seconds + unread_seconds
    # An intact recording of a call has gaps in its timestamps, wherever nothing was transmitted.
    return seconds if packets.has_skipped_bytes or container.format.name != _MATROSKA else 0.0


def _count_unread_bytes(container: InputContainer, stream: av.AudioStream, data: bytes, packets: PacketSummary) -> int:
    """For containers whose timestamps are only a count of the packets that were read, or that have no duration."""
    if container.format.name == "aac":
        return len(data.strip(b"\0")) - packets.audio_byte_count
    if container.format.name == "avi":
        return sum(entry.size for entry in stream.index_entries) - packets.audio_byte_count - _MAX_FRAMING_BYTES
    if container.format.name == _MATROSKA and not container.duration:
        tail = data[packets.end_offset :]
        is_metadata = _MATROSKA_TRAILER.search(tail, 0, _MAX_FRAMING_BYTES)
        return len(tail) if len(tail) > _MAX_FRAMING_BYTES and not is_metadata else 0
    return 0


def _get_declared_size(demuxer: str, stream: av.AudioStream, data: bytes) -> int:
    """Return the minimum file size in bytes, or 0 if the header declares none."""
    size = 0
    if demuxer.startswith("mov") and len(stream.index_entries):
        last_packet = stream.index_entries[-1]
        return last_packet.pos + last_packet.size
    if demuxer == "avi":
        size = 8 + int.from_bytes(data[4:8], "little")
    elif demuxer == "asf" and (match := _ASF_FILE_PROPERTIES.search(data)):
        size = int.from_bytes(match[1], "little")
    elif match := _MATROSKA_SEGMENT.match(data):
        # An EBML integer: the position of the first set bit gives its width, and all ones mean "unknown".
        width = 9 - data[match.end()].bit_length()
        unknown = 2 ** (7 * width) - 1
        body_size = int.from_bytes(data[match.end() : match.end() + width]) & unknown
        size = 0 if body_size == unknown else match.end() + width + body_size
    return size if size < _MIN_PLACEHOLDER_SIZE else 0

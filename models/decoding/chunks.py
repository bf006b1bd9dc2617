"""Checks the size that a WAV, RF64, W64, AIFF or CAF header declares for its audio, and fills in a missing one."""

import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass, replace

from models.messages import ModelMessage

_MIN_PLACEHOLDER_SIZE = 0x7E000000  # A program that writes to a pipe declares 0, or about 2 GiB or more.
_MAX_MISSING_BYTES = 64  # Some writers count the header as audio.
_MAX_TRAILING_BYTES = 1024  # Padding, an ID3v1 tag or a malformed metadata chunk.
_CHUNK_ID = re.compile(rb"[ -~]{4}")
_RF64_DATA_SIZE = struct.Struct("<28xQ")  # In the ds64 chunk, which comes first.


@dataclass(frozen=True)
class _Layout:
    demuxer: str
    header_size: int
    size_field: struct.Struct
    audio_chunk_id: bytes = b"data"
    id_size: int = 4
    alignment: int = 2
    counted_header_size: int = 0  # W64's sizes include the chunk's own header.
    audio_prefix_size: int = 0  # Fields that precede the samples in the audio chunk.


_RIFF = _Layout("wav", 12, struct.Struct("<I"))
_RF64 = replace(_RIFF)
_LAYOUTS = {
    re.compile(rb"RIFF....WAVE", re.DOTALL): _RIFF,
    re.compile(rb"(RF|BW)64....WAVEds64.{28}", re.DOTALL): _RF64,
    re.compile(rb"RIFX....WAVE", re.DOTALL): _Layout("wav", 12, struct.Struct(">I")),
    re.compile(rb"FORM....AIF[FC]", re.DOTALL): _Layout("aiff", 12, struct.Struct(">I"), b"SSND", audio_prefix_size=8),
    re.compile(rb"riff\x2e\x91"): _Layout("w64", 40, struct.Struct("<Q"), b"data", 16, 8, counted_header_size=24),
    re.compile(rb"caff\x00\x01"): _Layout("caf", 8, struct.Struct(">Q"), alignment=1, audio_prefix_size=4),
}


@dataclass(frozen=True)
class ChunkedStream:
    data: bytes  # With the size of the audio filled in, if the header lacked it.
    demuxer: str
    end: int  # The offset in the file at which another stream may begin.
    defect: ModelMessage | None = None
    is_standard_wav: bool = False


@dataclass(frozen=True)
class _Chunk:
    chunk_id: bytes
    offset: int  # Of its body.
    size: int
    next_offset: int


def inspect_chunks(data: bytes, start: int) -> ChunkedStream | None:
    """Return None unless one of these containers begins at offset `start`."""
    if not (layout := _detect_layout(data, start)):
        return None
    chunks = _iterate_chunks(data, start + layout.header_size, layout)
    audio = next((chunk for chunk in chunks if chunk.chunk_id == layout.audio_chunk_id), None)
    if audio is None:
        return ChunkedStream(data[start:], layout.demuxer, len(data))
    if layout is _RF64:
        (size,) = _RF64_DATA_SIZE.unpack_from(data, start)
        audio = replace(audio, size=size, next_offset=audio.offset + size + size % 2)

    available_size = len(data) - audio.offset
    end = _skip_metadata_chunks(data, audio.next_offset, layout)
    if audio.size >= _MIN_PLACEHOLDER_SIZE or (audio.size <= layout.audio_prefix_size and end < len(data)):
        return ChunkedStream(_fill_in_size(data[start:], audio.offset - start, layout), layout.demuxer, len(data))

    defect = None
    if audio.size > available_size + _MAX_MISSING_BYTES:
        defect = ModelMessage(
            "audio.chunk_truncated",
            "The file is truncated: its {declared_size:,} bytes of audio are cut short at {size:,}.",
            declared_size=audio.size,
            size=available_size,
        )
    elif not _detect_layout(data, end) and not data.startswith(b"ID3", end):
        has_undeclared_data = len(data[end:].strip(b"\0")) > _MAX_TRAILING_BYTES
        if has_undeclared_data and not _is_malformed_metadata(data, end, start, layout):
            defect = ModelMessage(
                "audio.undeclared_data",
                "The file is corrupt: {extra_size:,} bytes follow the {size:,} that its header declares as audio.",
                extra_size=len(data) - end,
                size=audio.size,
            )
    is_standard_wav = layout is _RIFF and start == 0 and audio.size <= available_size
    return ChunkedStream(data[start:end], layout.demuxer, end, defect, is_standard_wav)


def _detect_layout(data: bytes, offset: int) -> _Layout | None:
    return next((layout for magic, layout in _LAYOUTS.items() if magic.match(data, offset)), None)


def _iterate_chunks(data: bytes, offset: int, layout: _Layout) -> Iterator[_Chunk]:
    while (body_offset := offset + layout.id_size + layout.size_field.size) <= len(data):
        size = max(0, layout.size_field.unpack_from(data, offset + layout.id_size)[0] - layout.counted_header_size)
        chunk = _Chunk(data[offset : offset + 4], body_offset, size, body_offset + size + -size % layout.alignment)
        yield chunk
        offset = chunk.next_offset


def _skip_metadata_chunks(data: bytes, offset: int, layout: _Layout) -> int:
    """Return the offset of the first byte, from `offset` on, that belongs to no complete chunk of this stream."""
    if offset < len(data) and data[offset - 1] and _detect_layout(data, offset - 1):
        return offset - 1  # The writer omitted the pad byte after an odd size.
    for chunk in _iterate_chunks(data, offset, layout):
        if _detect_layout(data, offset) or not _CHUNK_ID.match(chunk.chunk_id) or chunk.offset + chunk.size > len(data):
            break
        offset = chunk.next_offset
    return min(offset, len(data))


def _is_malformed_metadata(data: bytes, offset: int, start: int, layout: _Layout) -> bool:
    """Return whether the container's size covers the bytes at `offset`, which are then metadata and not audio."""
    (container_size,) = layout.size_field.unpack_from(data, start + layout.id_size)
    return offset + _MAX_TRAILING_BYTES < start + container_size < _MIN_PLACEHOLDER_SIZE and bool(
        _CHUNK_ID.match(data, offset) or _CHUNK_ID.match(data, offset - 1)
    )


def _fill_in_size(data: bytes, audio_offset: int, layout: _Layout) -> bytes:
    """Declare all of `data` from `audio_offset` on as audio."""
    patched, audio_size = bytearray(data), len(data) - audio_offset
    if layout is _RF64:
        struct.pack_into("<QQ", patched, 20, len(data) - 8, audio_size)
        return bytes(patched)
    layout.size_field.pack_into(patched, audio_offset - layout.size_field.size, audio_size + layout.counted_header_size)
    if layout.demuxer != "caf":  # CAF has no outer size.
        body_size = len(data) - layout.id_size - layout.size_field.size
        layout.size_field.pack_into(patched, layout.id_size, body_size + layout.counted_header_size)
    return bytes(patched)

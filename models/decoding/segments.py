"""Splits a file into the streams that it holds, and compares their framing with the bytes that are present.

FFmpeg reports no error for a truncated WAV or a lost Ogg page, and decodes only the first of several concatenated
streams, or decodes the rest with the first one's parameters.
"""

import re
import struct
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, pairwise

from models.decoding.chunks import ChunkedStream, inspect_chunks
from models.messages import ModelMessage

_ID3_HEADER = re.compile(rb"ID3[\x02-\x04]\x00[\x00\x10\x20\x40\x80\xc0]([\x00-\x7f]{4})")
_FLAC_HEADER = re.compile(rb"fLaC[\x00\x80]\x00\x00\x22")
_MPEG_SYNC = re.compile(rb"\x00*\xff[\xe0-\xff]")
# The first frame of an MP3 may hold the stream's length in place of audio.
_XING_FRAME = re.compile(rb"\xff[\xe2\xe3\xf2\xf3\xfa\xfb].{4}\x00{7,32}(?:Xing|Info)\x00\x00\x00", re.DOTALL)
_ID3V1_SIZE = 128
_APE_FOOTER = struct.Struct("<8s4xI4xI8x")  # Magic, tag size, flags.
_OGG_PAGE_HEADER = struct.Struct("<4sxB8xIIIB")  # Magic, flags, stream serial, page number, CRC, lacing value count.
_OGG_FIRST_PAGE_FLAG = 2
_REVERSED_BITS = bytes(int(f"{value:08b}"[::-1], 2) for value in range(256))


@dataclass(frozen=True)
class Segment:
    """One stream, which FFmpeg can open by itself."""

    data: bytes
    demuxer: str | None = None  # None leaves detection to FFmpeg.
    defect: ModelMessage | None = None
    is_framing_checked: bool = False  # If so, `defect` covers missing data, and timestamps need no check.
    is_standard: bool = True  # False if other programs may misread its framing.


def split_segments(data: bytes) -> Iterator[Segment]:
    offset = _skip_id3_tags(data, 0)
    if stream := inspect_chunks(data, offset):
        yield from _split_chunked(data, stream)
    elif data.startswith(b"OggS", offset):
        yield from _split_ogg(data, offset)
    elif _FLAC_HEADER.match(data, offset):
        starts = (match.start() for match in _FLAC_HEADER.finditer(data, offset))
        for start, end in pairwise(chain(starts, [len(data)])):
            yield Segment(data[start : _find_trailing_tags(data, start, end)], "flac")
    elif _MPEG_SYNC.match(data, offset):
        yield from _split_mpeg(data, offset)
    else:
        yield Segment(data, is_standard=False)


def _split_chunked(data: bytes, stream: ChunkedStream | None) -> Iterator[Segment]:
    while stream:
        yield Segment(
            stream.data, stream.demuxer, stream.defect, is_framing_checked=True, is_standard=stream.is_standard_wav
        )
        stream = inspect_chunks(data, stream.end)


def _split_mpeg(data: bytes, offset: int) -> Iterator[Segment]:
    """Split MP3 or ADTS frames. A tag or a length header after the first frame begins another stream."""
    while offset < len(data):
        next_tag = _ID3_HEADER.search(data, offset)
        tag_offset = next_tag.start() if next_tag else len(data)
        starts = (match.start() for match in _XING_FRAME.finditer(data, offset + 1, tag_offset))
        for start, end in pairwise(chain([offset], starts, [tag_offset])):
            frames = data[start : _find_trailing_tags(data, start, end)]
            if frames.strip(b"\0"):
                has_length = bool(_XING_FRAME.match(frames))
                yield Segment(frames, "mp3" if has_length else None, is_standard=has_length)
        offset = _skip_id3_tags(data, tag_offset)


def _split_ogg(data: bytes, start: int) -> Iterator[Segment]:
    """Split a chained Ogg file. The end-of-stream flag is not required: voice recorders omit it."""
    offset, defect, was_first_page = start, None, True
    next_page_numbers: dict[int, int] = {}
    while data.startswith(b"OggS", offset) and not defect:
        header = data[offset : offset + _OGG_PAGE_HEADER.size].ljust(_OGG_PAGE_HEADER.size, b"\0")
        _, flags, serial, page_number, crc, lacing_count = _OGG_PAGE_HEADER.unpack(header)
        is_first_page = bool(flags & _OGG_FIRST_PAGE_FLAG)
        if is_first_page and not was_first_page:
            yield Segment(data[start:offset], "ogg", is_framing_checked=True)
            start, next_page_numbers = offset, {}
        body_offset = offset + len(header) + lacing_count
        end = body_offset + sum(data[offset + len(header) : body_offset])
        if end > len(data):
            defect = ModelMessage(
                "audio.ogg_truncated",
                "The file is truncated: it ends inside the Ogg page at byte {offset:,}.",
                offset=offset,
            )
        elif _compute_ogg_crc(data[offset:end]) != crc:
            defect = ModelMessage(
                "audio.ogg_checksum",
                "The file is corrupt: the Ogg page at byte {offset:,} fails its checksum.",
                offset=offset,
            )
        elif next_page_numbers.get(serial, page_number) != page_number:
            defect = ModelMessage(
                "audio.ogg_page_missing",
                "The file is corrupt: an Ogg page is missing before byte {offset:,}.",
                offset=offset,
            )
        offset, was_first_page, next_page_numbers[serial] = end, is_first_page, page_number + 1
    if not defect and data[offset : _find_trailing_tags(data, offset, len(data))].strip(b"\0"):
        defect = ModelMessage(
            "audio.ogg_page_invalid", "The file is corrupt: byte {offset:,} does not begin an Ogg page.", offset=offset
        )
    yield Segment(data[start:], "ogg", defect, is_framing_checked=True)


def _compute_ogg_crc(page: bytes) -> int:
    """zlib's polynomial, without its bit reflection and inversion, over the page with a zeroed CRC field."""
    reflected = zlib.crc32((page[:22] + bytes(4) + page[26:]).translate(_REVERSED_BITS), 0xFFFFFFFF) ^ 0xFFFFFFFF
    return int(f"{reflected:032b}"[::-1], 2)


def _skip_id3_tags(data: bytes, offset: int) -> int:
    while tag := _ID3_HEADER.match(data, offset):
        footer_size = 10 if tag[0][5] & 0x10 else 0
        offset = tag.end() + sum(byte << 7 * index for index, byte in enumerate(reversed(tag[1]))) + footer_size
    return offset


def _find_trailing_tags(data: bytes, start: int, end: int) -> int:
    """Return the offset of the APEv2 and ID3v1 tags that end `data[start:end]`, or `end` if there are none."""
    if end - start >= _ID3V1_SIZE and data.startswith(b"TAG", end - _ID3V1_SIZE):
        end -= _ID3V1_SIZE
    if end - start >= _APE_FOOTER.size:
        magic, tag_size, flags = _APE_FOOTER.unpack_from(data, end - _APE_FOOTER.size)
        if magic == b"APETAGEX":
            header_size = _APE_FOOTER.size if flags >> 31 else 0
            return max(start, end - tag_size - header_size)
    return end

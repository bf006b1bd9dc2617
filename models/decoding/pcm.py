"""Decodes a file with FFmpeg, within the size limits, and reports whether all of it was decoded."""

import io
from dataclasses import dataclass, field
from typing import Any, cast

import av
import numpy as np
import numpy.typing as npt
from av.container import InputContainer

from models.audio_formats import DEMUXERS, MAX_SAMPLE_COUNT, MAX_SECONDS
from models.decoding.completeness import PacketSummary, find_missing_audio, get_declared_seconds
from models.decoding.segments import Segment, split_segments
from models.errors import BadAudioError
from models.messages import ModelMessage

_OPEN_OPTIONS = {
    # Playlists and concat scripts name other files and URLs, which must never be opened.
    "format_whitelist": ",".join(DEMUXERS),
    "protocol_whitelist": "none",
}
# By default FFmpeg searches 32 packets of 16-bit PCM for a compressed stream, which takes 20 times as long as decoding.
_WAV_OPTIONS = {"max_probe_packets": "1"}
_NMS_ADPCM_TAG = "8\0\0\0"  # FFmpeg takes this WAV format for AMR, and decodes noise.

# The codecs that browsers and libsndfile both read, and the suffix of such a file.
_PORTABLE_SUFFIXES = {
    **{("wav", f"pcm_{name}"): ".wav" for name in ("u8", "s16le", "s24le", "s32le", "f32le")},
    ("flac", "flac"): ".flac",
    ("mp3", "mp3"): ".mp3",
    ("ogg", "vorbis"): ".ogg",
    ("ogg", "opus"): ".ogg",
}
_PORTABLE_FLAC_DEPTHS = (8, 16, 24)
# Chromium fails to seek into a FLAC file's last three frames. Below this rate, they last more than a second.
_MIN_PORTABLE_FLAC_RATE = 16_000
_OPUS_RATES = (8_000, 12_000, 16_000, 24_000, 48_000)


@dataclass
class PcmBlock:
    """Consecutive samples with one rate and channel count."""

    rate: int
    channel_count: int
    source_rate: int  # Lower than `rate` for Opus, which is always decoded at 48 kHz.
    interleaved: bytearray = field(default_factory=bytearray)  # float32. It grows in place, unlike an array.

    @property
    def channels(self) -> npt.NDArray[np.float32]:
        """Samples × channels, with full scale at 1."""
        return np.frombuffer(self.interleaved, np.float32).reshape(-1, self.channel_count)


@dataclass
class Pcm:
    blocks: list[PcmBlock] = field(default_factory=list)
    defect: ModelMessage | None = None  # Why `blocks` may not be the whole recording.
    portable_suffix: str | None = None  # Set if browsers and libsndfile read the same audio from the file.
    seconds: float = 0.0
    sample_count: int = 0  # Over all channels.

    def append_frame(self, frame: av.AudioFrame, source_rate: int | None) -> None:
        rate, channel_count = frame.sample_rate, frame.layout.nb_channels
        self.seconds += frame.samples / rate
        self.sample_count += frame.samples * channel_count
        _check_limits(self.seconds, self.sample_count)
        block = self.blocks[-1] if self.blocks else None
        if not block or (block.rate, block.channel_count) != (rate, channel_count):
            self.blocks.append(block := PcmBlock(rate, channel_count, source_rate or rate))
        # A planar frame has a row for each channel, and a packed one has a single row.
        block.interleaved += _convert_to_float32(frame.to_ndarray()).tobytes("F")


def _convert_to_float32(samples: npt.NDArray[Any]) -> npt.NDArray[np.float32]:
    if samples.dtype.kind == "f":
        with np.errstate(over="ignore", invalid="ignore"):  # Samples that are not finite are refused later.
            return samples.astype(np.float32, copy=False)
    scaled = samples.astype(np.float32) * np.float32(2.0 ** (1 - 8 * samples.itemsize))
    return scaled - 1 if samples.dtype.kind == "u" else scaled


def decode_pcm(data: bytes) -> Pcm:
    """Decode the first audio track of each stream in `data`. Raises `BadAudioError` if nothing can be decoded."""
    pcm = Pcm()
    for index, segment in enumerate(split_segments(data)):
        pcm.defect = pcm.defect or segment.defect
        try:
            with _open_container(segment) as container:
                defect = _decode_container(container, segment, pcm)
                pcm.portable_suffix = _get_portable_suffix(container, segment, pcm) if index == 0 else None
        except MemoryError as error:  # Callers recognise an infrastructure error by `__cause__`.
            raise BadAudioError(
                "audio.out_of_memory", "The file cannot be decoded in the memory that is free."
            ) from error
        except av.FFmpegError:
            if not pcm.blocks:
                raise BadAudioError.from_message(pcm.defect or _describe_open_error(data)) from None
            defect = ModelMessage(
                "audio.stream_corrupt",
                "The file is corrupt: it cannot be decoded after {seconds:.2f} s.",
                seconds=pcm.seconds,
            )
        pcm.defect = pcm.defect or defect
    if pcm.defect or len(pcm.blocks) != 1:
        pcm.portable_suffix = None
    return pcm


def _open_container(segment: Segment) -> InputContainer:
    options = _OPEN_OPTIONS | (_WAV_OPTIONS if segment.demuxer in ("wav", "w64") else {})
    return av.open(io.BytesIO(segment.data), "r", segment.demuxer, container_options=options)


def _describe_open_error(data: bytes) -> ModelMessage:
    if data[4:8] == b"ftyp":
        return ModelMessage(
            "audio.mp4_index_missing",
            "The file cannot be read as audio (the MP4 index is missing or corrupt; the file may be truncated).",
        )
    return ModelMessage(
        "audio.unsupported_format",
        "The file cannot be read as audio (its format is not supported, or its header is corrupt).",
    )


def _decode_container(container: InputContainer, segment: Segment, pcm: Pcm) -> ModelMessage | None:
    """Append the audio to `pcm`, and return the first defect."""
    if not container.streams.audio:
        raise BadAudioError("audio.no_track", "The file holds no audio track.")
    stream = container.streams.audio[0]
    decoder = _get_decoder(stream, segment)
    declared_seconds = get_declared_seconds(container, stream)
    # Checked before decoding too, since hours of silence compress to almost nothing.
    _check_limits(declared_seconds, round(declared_seconds * decoder.sample_rate) * decoder.channels)

    start_seconds, source_rate, packets = pcm.seconds, _get_opus_source_rate(stream), PacketSummary()
    defect = pending_defect = None
    for packet in container.demux():
        is_audio = packet.stream_index == stream.index
        if not segment.is_framing_checked:
            packets.add_packet(packet, is_audio)
        if is_audio:
            frames, is_complete = _decode_packet(decoder, packet)
            for frame in frames:
                pcm.append_frame(frame, source_rate)
                defect = pending_defect
            if not is_complete:
                pending_defect = pending_defect or ModelMessage(
                    "audio.packet_corrupt",
                    "The file is truncated or corrupt: decoding fails at {seconds:.2f} s.",
                    seconds=pcm.seconds,
                )
    # What follows an MP3's last frame is a tag or padding, and a WAV may end with an incomplete sample or block.
    if container.format.name not in ("mp3", "wav", "w64", "aiff"):
        defect = pending_defect
    if segment.is_framing_checked:
        return defect
    return find_missing_audio(container, stream, segment.data, packets, pcm.seconds - start_seconds) or defect


def _get_decoder(stream: av.AudioStream, segment: Segment) -> av.AudioCodecContext:
    decoder = stream.codec_context
    if decoder is None or (
        segment.demuxer == "wav" and decoder.name == "amrnb" and decoder.codec_tag == _NMS_ADPCM_TAG
    ):
        raise BadAudioError("audio.unsupported_codec", "The file cannot be read as audio (its codec is not supported).")
    if segment.data.startswith(b"RIFX") and decoder.name.endswith("le"):  # FFmpeg ignores the samples' byte order.
        decoder = cast(av.AudioCodecContext, av.CodecContext.create(decoder.name.removesuffix("le") + "be", "r"))
        decoder.sample_rate, decoder.layout = stream.codec_context.sample_rate, stream.codec_context.layout
    # An MP3's optional CRC does not cover its samples, and players ignore it, so a wrong one is no defect.
    decoder.options = {"err_detect": "explode" if decoder.name.startswith("mp3") else "crccheck+explode"}
    return decoder


def _decode_packet(decoder: av.AudioCodecContext, packet: "av.Packet[Any]") -> tuple[list[av.AudioFrame], bool]:
    """Return the packet's frames, and whether all of it was decoded."""
    try:
        frames = decoder.decode(packet)
    except MemoryError:
        raise
    except av.FFmpegError:
        return [], False
    # An ADPCM packet holds several blocks, and PyAV reports no error once the first of them has been decoded.
    is_partial = decoder.name.startswith("adpcm_") and sum(frame.samples for frame in frames) < (packet.duration or 0)
    return frames, not is_partial


def _check_limits(seconds: float, sample_count: int) -> None:
    if round(seconds, 6) > MAX_SECONDS:
        raise BadAudioError("audio.too_long", "The file is longer than the limit of {seconds} s.", seconds=MAX_SECONDS)
    if sample_count > MAX_SAMPLE_COUNT:
        raise BadAudioError(
            "audio.too_many_samples",
            "The file holds more than the limit of {sample_count:,} samples.",
            sample_count=MAX_SAMPLE_COUNT,
        )


def _get_opus_source_rate(stream: av.AudioStream) -> int | None:
    """Return the lowest Opus rate that holds the encoder's input, which is the rate that libsndfile reports."""
    header = stream.codec_context.extradata or b""
    if not header.startswith(b"OpusHead"):
        return None
    input_rate = int.from_bytes(header[12:16], "little")
    return next((rate for rate in _OPUS_RATES if 0 < input_rate <= rate), None)


def _get_portable_suffix(container: InputContainer, segment: Segment, pcm: Pcm) -> str | None:
    stream, demuxer = container.streams.audio[0], container.format.name
    if not segment.is_standard or len(container.streams.audio) > 1 or (demuxer == "ogg" and len(container.streams) > 1):
        return None
    bit_depth, rate = stream.codec_context.bits_per_raw_sample, stream.codec_context.sample_rate
    if demuxer == "flac" and (bit_depth not in _PORTABLE_FLAC_DEPTHS or rate < _MIN_PORTABLE_FLAC_RATE):
        return None
    # Other programs stop at the length in the header, or estimate one from the first frames.
    if demuxer in ("flac", "mp3") and abs(get_declared_seconds(container, stream) - pcm.seconds) > 0.002:
        return None
    return _PORTABLE_SUFFIXES.get((demuxer, stream.codec_context.codec.canonical_name))

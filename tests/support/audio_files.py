"""Generates audio files of the kinds that users bring."""

import io
from fractions import Fraction
from functools import cache

import av
import numpy as np
import soundfile

RATE = 48_000
SECONDS = 2


class PipeOutput:
    """A file that cannot seek, so a muxer cannot go back to write the length."""

    def __init__(self):
        self.buffer = io.BytesIO()
        self.write, self.getvalue = self.buffer.write, self.buffer.getvalue


def create_signal(rate=RATE):
    """The samples are exact in 16 bits. An initial noise burst makes a VBR file's first frames its largest."""
    time = np.arange(SECONDS * rate) / rate
    noise = np.random.default_rng(0).normal(0, 0.05, len(time)) * (time < 0.2)
    return (np.round((0.3 * np.sin(2 * np.pi * (200 + 50 * time) * time) + noise) * 2**15) / 2**15).astype(np.float32)


def encode_with_soundfile(samples, container="WAV", subtype=None, rate=RATE, **options):
    soundfile.write(output := io.BytesIO(), samples, rate, subtype, format=container, **options)
    return output.getvalue()


def encode_with_ffmpeg(container, codec, rate=RATE, is_piped=False, has_video=False, title="", **options):
    output = PipeOutput() if is_piped else io.BytesIO()
    with av.open(output, "w", container, container_options=options) as file:
        file.metadata.update({"title": title} if title else {})
        video = file.add_stream("mpeg4", 5, width=16, height=16) if has_video else None
        stream = file.add_stream(codec, rate, layout="mono")
        if codec == "libmp3lame":
            stream.codec_context.qscale, stream.codec_context.global_quality = True, 400  # VBR.
        elif codec in ("aac", "wmav2", "libopus"):
            stream.codec_context.bit_rate = 64_000
        for index in range(5 * (SECONDS + 1) if video else 0):
            picture = av.VideoFrame.from_ndarray(np.zeros((16, 16, 3), np.uint8))
            picture.pts = index
            file.mux(video.encode(picture))
        frame = av.AudioFrame.from_ndarray((create_signal(rate) * 2**15).astype(np.int16)[None], "s16", "mono")
        frame.sample_rate, frame.pts, frame.time_base = rate, 0, Fraction(1, rate)
        file.mux([*stream.encode(frame), *stream.encode(None), *(video.encode(None) if video else [])])
    return output.getvalue()


def set_wav_data_size(data, size):
    offset = data.index(b"data") + 4
    return data[:offset] + size.to_bytes(4, "little") + data[offset + 4 :]


@cache
def create_lossless_files():
    """Return files by name. Each contains exactly `create_signal()`."""
    signal = create_signal()
    integers, silence = (signal * 2**15).astype(np.int16), np.zeros_like(signal)
    wav, flac = encode_with_soundfile(integers), encode_with_soundfile(integers, "FLAC")
    halves = np.split(integers, 2)
    return {
        "pcm16.wav": wav,
        "pcm24.wav": encode_with_soundfile(integers, subtype="PCM_24"),
        "pcm32.wav": encode_with_soundfile(integers, "WAVEX", "PCM_32"),
        "float32.wav": encode_with_soundfile(signal, subtype="FLOAT"),
        "float64.wav": encode_with_soundfile(signal, subtype="DOUBLE"),
        "big_endian.wav": encode_with_soundfile(integers, endian="BIG"),
        "rf64.wav": encode_with_soundfile(integers, "RF64"),
        "tagged.wav": encode_with_ffmpeg("wav", "pcm_s16le", title="A title"),
        "id3v1.wav": wav + b"TAG" + b"x" * 125,
        "zero_size.wav": set_wav_data_size(wav, 0),
        "piped.wav": encode_with_ffmpeg("wav", "pcm_s16le", is_piped=True),
        "piped_rf64.wav": encode_with_ffmpeg("wav", "pcm_s16le", is_piped=True, rf64="always"),
        "concatenated.wav": b"".join(map(encode_with_soundfile, halves)),
        "stereo.wav": encode_with_soundfile(np.column_stack([integers, integers])),
        "inverted.wav": encode_with_soundfile(np.column_stack([integers, -integers])),
        "right_only.wav": encode_with_soundfile(np.column_stack([silence, signal]), subtype="FLOAT"),
        "centre_of_six.wav": encode_with_soundfile(np.outer(signal, [0, 0, 1, 0, 0, 0]), subtype="FLOAT"),
        "plain.flac": flac,
        "id3v1.flac": flac + b"TAG" + b"x" * 125,
        "piped.flac": encode_with_ffmpeg("flac", "flac", is_piped=True),
        "concatenated.flac": b"".join(encode_with_soundfile(half, "FLAC") for half in halves),
        "flac.oga": encode_with_ffmpeg("ogg", "flac"),
        "flac.mka": encode_with_ffmpeg("matroska", "flac"),
        "alac.m4a": encode_with_ffmpeg("ipod", "alac"),
        "piped.aiff": encode_with_ffmpeg("aiff", "pcm_s16be", is_piped=True),
        "piped.caf": encode_with_ffmpeg("caf", "pcm_s16be", is_piped=True),
        "piped.w64": encode_with_ffmpeg("w64", "pcm_s16le", is_piped=True),
        **{f"plain.{name.lower()}": encode_with_soundfile(integers, name) for name in ("AIFF", "CAF", "W64", "AU")},
    }


@cache
def create_lossy_files():
    """Return files by name. Each contains `create_signal()`, after a codec delay at most."""
    signal = create_signal()
    return {
        **{
            f"{subtype.lower()}.wav": encode_with_soundfile(signal, subtype=subtype)
            for subtype in ("PCM_U8", "ULAW", "ALAW", "IMA_ADPCM", "MS_ADPCM")
        },
        "gsm.wav": encode_with_soundfile(create_signal(8_000), subtype="GSM610", rate=8_000),
        "vbr.mp3": encode_with_ffmpeg("mp3", "libmp3lame"),
        "headerless.mp3": encode_with_ffmpeg("mp3", "libmp3lame", write_xing="0"),
        "vorbis.ogg": encode_with_soundfile(signal, "OGG"),
        "opus.opus": encode_with_ffmpeg("opus", "libopus"),
        "wideband.opus": encode_with_ffmpeg("opus", "libopus", 16_000),
        "aac.m4a": encode_with_ffmpeg("ipod", "aac"),
        "fragmented.m4a": encode_with_ffmpeg("ipod", "aac", movflags="empty_moov"),
        "adts.aac": encode_with_ffmpeg("adts", "aac"),
        "wma.wma": encode_with_ffmpeg("asf", "wmav2"),
        "opus.webm": encode_with_ffmpeg("webm", "libopus"),
        "live.webm": encode_with_ffmpeg("webm", "libopus", is_piped=True),
        "video.mp4": encode_with_ffmpeg("mp4", "aac", has_video=True),
        "video.mkv": encode_with_ffmpeg("matroska", "aac", has_video=True),
    }


def create_all_files():
    return create_lossless_files() | create_lossy_files()

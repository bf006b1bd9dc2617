"""A file is decoded completely, or rejected."""

import io

import numpy as np
import pytest
import soundfile
from scipy.signal import correlate

from models import audio
from models.errors import BadAudioError
from models.measure import signal_checks
from models.measure.contour import Contour
from tests.support.audio_files import (
    RATE,
    SECONDS,
    create_all_files,
    create_lossless_files,
    create_lossy_files,
    create_signal,
    encode_with_ffmpeg,
    encode_with_soundfile,
    set_wav_data_size,
)

FILES, SIGNAL = create_all_files(), create_signal()


def decode_floats(samples):
    return audio.decode_audio(encode_with_soundfile(samples, subtype="FLOAT"))[0]


@pytest.mark.parametrize("name", create_lossless_files())
def test_lossless_files_give_the_same_samples_and_digest(name):
    assert np.array_equal(audio.decode_audio(FILES[name])[0].samples, SIGNAL)
    expected_digest = audio.prepare_for_storage(FILES["pcm16.wav"]).sample_digest
    assert audio.prepare_for_storage(FILES[name]).sample_digest == expected_digest


def test_digest_depends_on_each_sample_and_on_the_rate():
    altered = SIGNAL.copy()
    altered[-1] += 2**-15
    files = [
        encode_with_soundfile(samples, "WAV", "FLOAT", rate)
        for samples, rate in ((SIGNAL, RATE), (altered, RATE), (SIGNAL, 8000))
    ]
    assert len({audio.prepare_for_storage(data).sample_digest for data in files}) == 3


@pytest.mark.parametrize("name", create_lossy_files())
def test_lossy_files_are_decoded_completely(name):
    decoded = audio.decode_audio(FILES[name])[0]
    expected = create_signal(decoded.rate)
    assert decoded.seconds == pytest.approx(SECONDS, abs=0.07)
    assert correlate(decoded.samples, expected).max() / (expected @ expected) == pytest.approx(1, abs=0.1)


def test_opus_keeps_the_rate_of_its_source():
    assert audio.decode_audio(FILES["wideband.opus"])[0].rate == 16_000


@pytest.mark.parametrize("name", FILES)
def test_libsndfile_reads_what_is_stored_and_storing_it_again_changes_nothing(name):
    stored, decoded = audio.prepare_for_storage(FILES[name]), audio.decode_audio(FILES[name])[0]
    channels, rate = soundfile.read(io.BytesIO(stored.data), always_2d=True)
    assert (len(channels) / rate, rate) == (stored.seconds, stored.rate) == (decoded.seconds, decoded.rate)
    assert channels.mean(axis=1).std() == pytest.approx(decoded.samples.std(), rel=0.01)
    assert audio.prepare_for_storage(stored.data) == stored
    assert stored.data == FILES[name] or b"PEAK" not in stored.data[:100]  # That chunk holds the time of writing.


@pytest.mark.parametrize("name", ["pcm16.wav", "float32.wav", "stereo.wav", "plain.flac", "vbr.mp3", "vorbis.ogg"])
def test_ordinary_files_are_stored_unchanged(name):
    stored = audio.prepare_for_storage(FILES[name])
    assert stored.data == FILES[name] and name.endswith(stored.suffix)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (FILES["vbr.mp3"], FILES["vbr.mp3"]),
        (FILES["vbr.mp3"], encode_with_ffmpeg("mp3", "libmp3lame", 22_050, write_xing="0", title="Part 2")),
        (FILES["vorbis.ogg"], encode_with_soundfile(np.outer(create_signal(22_050), [1, 1]), "OGG", rate=22_050)),
        (FILES["opus.opus"], FILES["wideband.opus"]),
        (FILES["adts.aac"], encode_with_ffmpeg("adts", "aac", 22_050)),
    ],
    ids=["mp3", "mp3 at two rates", "vorbis at two rates", "opus", "aac at two rates"],
)
def test_concatenated_streams_are_all_decoded(first, second):
    stored = audio.prepare_for_storage(first + second)
    expected_seconds = sum(audio.decode_audio(part)[0].seconds for part in (first, second))
    assert (stored.seconds, stored.rate, stored.suffix) == (pytest.approx(expected_seconds, abs=0.001), RATE, ".wav")


@pytest.mark.parametrize("fraction", [0.5, 0.83])
@pytest.mark.parametrize(
    "name",
    "pcm16.wav float64.wav rf64.wav gsm.wav plain.w64 plain.aiff plain.caf plain.au plain.flac piped.flac flac.mka "  # noqa: SIM905
    "alac.m4a aac.m4a fragmented.m4a adts.aac vbr.mp3 vorbis.ogg opus.opus opus.webm wma.wma video.mkv".split(),
)
def test_truncated_file_is_rejected(name, fraction):
    with pytest.raises(BadAudioError, match="truncated"):
        audio.prepare_for_storage(FILES[name][: int(len(FILES[name]) * fraction)])


@pytest.mark.parametrize(
    "name", ["plain.flac", "piped.flac", "aac.m4a", "adts.aac", "headerless.mp3", "opus.opus", "opus.webm"]
)
def test_file_with_corrupt_packets_is_rejected(name):
    data = bytearray(FILES[name])
    data[len(data) // 2 : len(data) // 2 + 1_000] = np.random.default_rng(0).bytes(1_000)
    with pytest.raises(BadAudioError, match="corrupt"):
        audio.prepare_for_storage(bytes(data))


def test_wav_with_more_audio_than_its_header_declares_is_rejected():
    with pytest.raises(BadAudioError, match="182,000 bytes follow the 10,000"):
        audio.decode_audio(set_wav_data_size(FILES["pcm16.wav"], 10_000))


def test_truncated_clip_that_is_already_stored_loads():
    assert np.array_equal(audio.decode_stored_audio(FILES["pcm16.wav"][: 44 + 2 * RATE]).samples, SIGNAL[:RATE])


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "cannot be read as audio"),
        (b"text,audio\nOne.,one.wav\n", "cannot be read as audio"),
        (FILES["pcm16.wav"][:30], "cannot be read as audio"),
        (encode_with_soundfile(SIGNAL[:0]), "holds no audio"),
        (encode_with_soundfile(SIGNAL, subtype="NMS_ADPCM_16"), "codec is not supported"),
        (encode_with_soundfile(SIGNAL, rate=1_000), "sample rate of 1,000 Hz"),
        (encode_with_soundfile(np.zeros(601 * 4_000, np.int16), rate=4_000), "limit of 600 s"),
        (encode_with_soundfile(np.zeros(301 * 4_000, np.int16), "FLAC", rate=4_000) * 2, "limit of 600 s"),
    ],
    ids=["empty", "text", "header only", "no samples", "unknown codec", "low rate", "too long", "too long in parts"],
)
def test_unusable_input_is_rejected_with_its_cause(data, cause):
    with pytest.raises(BadAudioError, match=cause):
        audio.decode_audio(data)


@pytest.mark.parametrize(
    "playlist",
    [
        "ffconcat version 1.0\nfile other.mp3\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\nother.mp3\n#EXT-X-ENDLIST\n",
    ],
)
def test_playlist_opens_no_other_file(playlist, tmp_path, monkeypatch):
    (tmp_path / "other.mp3").write_bytes(FILES["vbr.mp3"])
    monkeypatch.chdir(tmp_path)
    with pytest.raises(BadAudioError, match="cannot be read as audio"):
        audio.decode_audio(playlist.encode())


@pytest.mark.parametrize(
    ("value", "cause"),
    [(1e29, r"sample of 1e\+29 at 1.00 s"), (-300, "sample of 300"), (np.nan, "not numbers"), (1e300, "not numbers")],
)
def test_one_impossible_sample_is_rejected_even_in_a_stored_clip(value, cause):
    samples = SIGNAL.astype(np.float64)
    samples[RATE] = value
    for decode in (audio.decode_audio, audio.decode_stored_audio):
        with pytest.raises(BadAudioError, match=cause):
            decode(encode_with_soundfile(samples, subtype="DOUBLE"))


def test_floats_a_little_over_full_scale_are_kept():
    stored = audio.prepare_for_storage(encode_with_soundfile(4 * SIGNAL, subtype="DOUBLE"))
    assert np.array_equal(audio.decode_audio(stored.data)[0].samples, 4 * SIGNAL)


def test_floats_on_an_integer_scale_are_rejected_but_load_if_stored():
    data = encode_with_soundfile(SIGNAL * 2**15, subtype="FLOAT")
    with pytest.raises(BadAudioError, match="full scale is 1"):
        audio.decode_audio(data)
    assert np.abs(audio.decode_stored_audio(data).samples).max() == 1


def test_ordinary_stereo_is_the_mean_of_its_channels():
    channels = np.column_stack([SIGNAL, 0.5 * SIGNAL])
    assert np.array_equal(decode_floats(channels).samples, channels.mean(axis=1))


def test_quiet_speaker_on_the_other_channel_is_kept():
    is_first_half = np.arange(len(SIGNAL)) < RATE
    mono = decode_floats(np.column_stack([SIGNAL * is_first_half, 0.2 * SIGNAL * ~is_first_half])).samples
    assert mono[:RATE].std() == pytest.approx(SIGNAL[:RATE].std(), rel=0.05)
    assert mono[RATE:].std() == pytest.approx(0.2 * SIGNAL[RATE:].std(), rel=0.05)


@pytest.mark.parametrize("offset", [0.08, -0.01])
def test_dc_offset_is_removed_and_digital_silence_stays(offset):
    silence = np.zeros(RATE // 2, np.float32)
    decoded = decode_floats(np.concatenate([silence, SIGNAL + offset, silence, SIGNAL + offset, silence]))
    assert np.allclose(decoded.samples, np.concatenate([silence, SIGNAL, silence, SIGNAL, silence]), atol=5e-4)
    assert not decoded.samples[: len(silence)].any() and not decoded.samples[-len(silence) :].any()


def test_clipping_on_one_side_is_found_after_the_offset_is_removed():
    decoded = decode_floats((3 * SIGNAL + 0.4).clip(-1, 1))
    contour = Contour(np.zeros(125, np.float32), np.zeros(125, np.float32))
    assert decoded.removed_offset > 0.3 and signal_checks.measure_clipping(decoded, contour)[0] > 0.1

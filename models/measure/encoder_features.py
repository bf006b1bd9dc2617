"""The inputs of the predictors: early layers of a fixed Whisper encoder, a speaker embedding and signal features."""

from dataclasses import dataclass

import numpy as np
import torch
import whisper
from torch.nn import functional
from whisper.audio import N_SAMPLES, N_SAMPLES_PER_TOKEN

from models.audio import Samples
from models.device import disable_tf32
from models.measure import voice_quality
from models.measure.contour import HOP_LENGTH, Contour, normalise_level
from models.measure.delivery import DeliveryInputs, pool_inputs
from models.measure.speaker_embedding import SpeakerEncoder
from models.recogniser.weights import load_encoder

# Layer 0 is the convolutions' output. Later layers encode more of the text and less of the voice, so layers 0 and 1
# serve for the voice, 2 for the recording quality, and 4 for the delivery.
_LAYER_INDICES = (0, 1, 2, 4)
_MARGIN_FRAMES = 8
_MIN_SAMPLE_COUNT = 8 * HOP_LENGTH
_MAX_EMBEDDED_SAMPLE_COUNT = 2 * N_SAMPLES


@dataclass(frozen=True)
class EncoderFrames:
    """The inputs of the fault detector."""

    layers: Samples  # Layers 1 and 4 × frames × width.
    speech: Samples
    start_sample: int  # The position of the first frame in the clip.


@dataclass(frozen=True)
class EncoderFeatures:
    predictor_inputs: Samples  # Statistics of the quality and delivery layers, then the signal features.
    cycle_irregularity: Samples  # Cycle-to-cycle irregularity.
    # These two have a row each for the whole speech, its first half and its second half.
    embeddings: Samples
    voice_layer_means: Samples  # Means of the voice layers.
    delivery: DeliveryInputs
    phone_frames: Samples | None = None  # The delivery layer, with a row for each frame of the contour.
    frames: EncoderFrames | None = None


class EncoderFeatureExtractor:
    """Always uses whisper-base, so that the predictors' weights are valid whichever size a project's gate uses."""

    def __init__(self, encoder_name: str, speaker_encoder: SpeakerEncoder, device: str) -> None:
        # A GPU keeps full single precision, so that its features match a CPU's.
        self._encoder = load_encoder(encoder_name, _LAYER_INDICES[-1], device if device == "cpu" else None).to(device)
        disable_tf32()  # A speaker encoder's library may have enabled it on import.
        self._speaker_encoder = speaker_encoder
        self._device = device

    @torch.inference_mode()
    def extract_features(self, samples: Samples, contour: Contour) -> EncoderFeatures:
        """The result is independent of the level, and of the silence around the speech."""
        samples, start, speech = _select_speech(samples, contour)
        encoder_frames = (np.arange(len(contour.level_db)) * HOP_LENGTH - start) // N_SAMPLES_PER_TOKEN
        embeddings = self._embed_speaker(speech)
        signal_features = voice_quality.compute_quality_features(samples, contour)
        irregularity = voice_quality.measure_cycle_irregularity(samples, contour)
        mel_frames = np.concatenate(
            [whisper.log_mel_spectrogram(window).numpy().T for window in _split_windows(speech)]
        )
        # This is the largest array, so it is allocated after the temporary ones have been freed.
        layers = self._encode_speech(speech)
        *voice_layers, quality_layer, delivery_layer = layers
        voice_means = [[part.mean(0) for part in (layer, *np.array_split(layer, 2))] for layer in voice_layers]
        statistics = [quality_layer.mean(0), quality_layer.std(0), delivery_layer.mean(0), delivery_layer.std(0)]
        return EncoderFeatures(
            predictor_inputs=np.concatenate([*statistics, signal_features]),
            cycle_irregularity=irregularity,
            embeddings=embeddings,
            voice_layer_means=np.concatenate(voice_means, 1),
            delivery=pool_inputs(layers, mel_frames, embeddings, signal_features),
            phone_frames=delivery_layer[encoder_frames.clip(0, len(delivery_layer) - 1)],
            frames=EncoderFrames(layers[1::2], speech, start),
        )

    @torch.inference_mode()
    def extract_frames(self, samples: Samples, contour: Contour) -> EncoderFrames:
        """Return only `EncoderFeatures.frames`."""
        _, start, speech = _select_speech(samples, contour)
        return EncoderFrames(self._encode_speech(speech)[1::2], speech, start)

    def _embed_speaker(self, speech: Samples) -> Samples:
        """A speaker encoder's memory grows with its input, so long `speech` gets the mean embedding of its windows."""
        halves = np.array_split(speech, 2)
        if len(speech) <= _MAX_EMBEDDED_SAMPLE_COUNT:
            return self._speaker_encoder.embed_segments([speech, *halves])
        half_embeddings = [
            np.mean([self._speaker_encoder.embed_segments([window])[0] for window in _split_windows(half)], 0)
            for half in halves
        ]
        return np.stack([np.mean(half_embeddings, 0), *half_embeddings])

    def _encode_speech(self, speech: Samples) -> Samples:
        """Return layers × frames × width. The output is preallocated, since concatenation would double the memory."""
        windows = _split_windows(speech)
        max_frame_count = len(speech) // N_SAMPLES_PER_TOKEN + len(windows)
        output = np.empty((len(_LAYER_INDICES), max_frame_count, self._encoder.conv2.out_channels), np.float32)
        frame_count = 0
        for window in windows:
            layers = self._encode_window(torch.from_numpy(window)).cpu().numpy()
            output[:, frame_count : frame_count + layers.shape[1]] = layers
            frame_count += layers.shape[1]
        return output[:, :frame_count]

    def _encode_window(self, samples: torch.Tensor) -> torch.Tensor:
        encoder = self._encoder
        mel = whisper.log_mel_spectrogram(samples, device=self._device)[None]
        hidden = functional.gelu(encoder.conv2(functional.gelu(encoder.conv1(mel)))).transpose(1, 2)
        outputs = [hidden]
        hidden = hidden + encoder.positional_embedding[: hidden.shape[1]]
        for block in encoder.blocks:
            outputs.append(hidden := block(hidden))
        return functional.layer_norm(torch.cat([outputs[index] for index in _LAYER_INDICES]), hidden.shape[-1:])


def _select_speech(samples: Samples, contour: Contour) -> tuple[Samples, int, Samples]:
    """Return the level-normalised samples, and the start and the samples of their speech with its margins."""
    samples = normalise_level(np.pad(samples, (0, max(0, 2 * HOP_LENGTH - len(samples)))), contour)
    span = contour.speech_span
    start = max(0, span.start - _MARGIN_FRAMES) * HOP_LENGTH
    speech = samples[start : (span.stop + _MARGIN_FRAMES) * HOP_LENGTH]
    return samples, start, np.pad(speech, (0, max(0, _MIN_SAMPLE_COUNT - len(speech))))


def _split_windows(speech: Samples) -> list[Samples]:
    """Split `speech` into equal windows of at most 30 s."""
    return np.array_split(speech, -(-len(speech) // N_SAMPLES))

"""Extracts all measurements of a clip except its transcript."""

import numpy as np

from models.audio import MODEL_SAMPLE_RATE, Audio, Samples
from models.measure import signal_checks, sound_checks, voice_quality
from models.measure.contour import Contour, compute_contour, pad_for_measurement, summarise_pitch
from models.measure.delivery import DeliveryProjector
from models.measure.encoder_features import EncoderFeatureExtractor, EncoderFeatures
from models.measure.fault_detector import FaultDetector
from models.measure.predictors import Predictors, normalise_vectors
from models.measure.result import Finding, MeasuredFeatures, MeasuredVectors, MeasurementResult
from models.measure.speaker_embedding import GE2E, SpeakerEncoder


class AcousticFeatureExtractor:
    def __init__(self, encoder_name: str, speaker_encoder: SpeakerEncoder, device: str) -> None:
        self._encoder_extractor = EncoderFeatureExtractor(encoder_name, speaker_encoder, device)
        self._predictors = Predictors.load_bundled()
        self._projector = DeliveryProjector.load_bundled()
        self._fault_detector = FaultDetector.load_bundled()
        self._has_voice_projection = isinstance(speaker_encoder, GE2E)  # It was fitted on GE2E's embeddings only.

    def extract_features(self, audio: Audio) -> MeasurementResult:
        """The result's `transcript` is empty."""
        samples = pad_for_measurement(audio)
        contour = compute_contour(samples)
        encoder_features = self._encoder_extractor.extract_features(samples, contour)
        features = self._compute_features(audio, samples, contour, encoder_features)
        return MeasurementResult("", features, self._compute_vectors(encoder_features), contour)

    def _compute_features(
        self, audio: Audio, samples: Samples, contour: Contour, encoder_features: EncoderFeatures
    ) -> MeasuredFeatures:
        assert encoder_features.phone_frames is not None
        assert encoder_features.frames is not None
        phone_frames = self._predictors.centre_phone_frames(encoder_features.phone_frames)
        fault_logits = self._predictors.predict_fault_logits(
            encoder_features.predictor_inputs, encoder_features.cycle_irregularity
        )
        pitch = summarise_pitch(contour.pitch_hz)
        spread_st, waver_st = voice_quality.measure_pitch_variation(contour)
        last_sound_span, last_pause_seconds = signal_checks.find_isolated_last_sound(contour)
        clipped_fraction, clipped_span = signal_checks.measure_clipping(audio, contour)
        end_db, end_seconds = signal_checks.measure_end_level(samples, contour)
        elongation_seconds, elongation_span = signal_checks.measure_final_elongation(samples, contour, phone_frames)
        tone, tone_hz = sound_checks.find_steady_tones(audio, contour)
        frames = encoder_features.frames
        start_seconds = frames.start_sample / MODEL_SAMPLE_RATE
        findings = self._fault_detector.find_faults(frames.layers, frames.speech, start_seconds) | {
            "click": sound_checks.find_click(samples),
            "start": sound_checks.measure_start_level(samples, contour),
            "tone": tone,
            "gap": sound_checks.find_gap(samples),
        }
        return {
            "loud_db": contour.loud_db,
            "speech": contour.speech_seconds,
            "speaking_seconds": signal_checks.measure_speaking_seconds(contour),
            "pitch_st": pitch.median_st if pitch else None,
            "range_st": pitch.range_st if pitch else None,
            "swing": float(np.std(10 ** ((contour.level_db[contour.speech_span] - contour.loud_db) / 20))),
            "spread_st": spread_st,
            "waver_st": waver_st,
            "brightness_db": voice_quality.measure_brightness(samples, contour),
            "noisy": fault_logits["noisy"],
            "room": fault_logits["room"],
            "rough": fault_logits["rough"],
            "last_sound": last_sound_span,
            "last_pause": last_pause_seconds,
            "clipped_share": clipped_fraction,
            "clipped_span": clipped_span,
            "end_db": end_db,
            "end_seconds": end_seconds,
            "held_seconds": elongation_seconds,
            "held_span": elongation_span,
            "sound": {name: Finding(*(round(value, 3) for value in finding)) for name, finding in findings.items()},
            "tone_hz": round(tone_hz),
            "first_sound": signal_checks.find_suspect_first_sound(contour, findings["leak"]),
        }

    def _compute_vectors(self, encoder_features: EncoderFeatures) -> MeasuredVectors:
        voices = identity = embeddings = normalise_vectors(encoder_features.embeddings)
        if self._has_voice_projection:
            voices = self._predictors.project_voices(embeddings, encoder_features.voice_layer_means)
            identity = self._projector.project_identity(encoder_features.delivery.identity)
        return {
            "style": embeddings[0],
            "delivery": self._predictors.project_delivery(encoder_features.predictor_inputs),
            "voices": voices[:1],
            "identity": identity,
            "emotion": self._projector.project_emotion(encoder_features.delivery.emotion),
        }

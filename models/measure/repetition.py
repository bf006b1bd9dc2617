"""Finds a sound that is followed by a near copy of itself, as when a model's attention or a stream's buffer slips."""

import librosa
import numpy as np
from scipy.ndimage import uniform_filter1d

from models.audio import MODEL_SAMPLE_RATE, Samples
from models.measure.contour import FRAME_SECONDS, HOP_LENGTH, Contour
from models.measure.predictors import normalise_vectors
from models.measure.signal_checks import find_runs

_MIN_LAG_FRAMES, _MAX_LAG_FRAMES = 6, 60  # 0.1 s to 1 s.
_WINDOW_FRACTION = 0.75  # Of the lag. A cut or a crossfade may blur the rest.
_MIN_SOUND_FRAMES, _MAX_PAUSE_FRAMES = 9, 12
_MIN_SIMILARITY = 0.7


def list_copied_sounds(samples: Samples, contour: Contour) -> list[tuple[float, float, float]]:
    """Return the start, the end and the similarity of each sound with its copy.

    The similarity is the cosine between cepstra one lag apart, less the lowest cosine at a shorter lag, so that a
    sustained sound is not a copy of itself.
    """
    is_speech = contour.speech_mask
    cepstra = librosa.feature.mfcc(
        y=samples, sr=MODEL_SAMPLE_RATE, n_fft=2 * HOP_LENGTH, hop_length=HOP_LENGTH, n_mels=40, n_mfcc=20
    ).T[: len(is_speech), 1:]
    cepstra = normalise_vectors((cepstra - cepstra[is_speech].mean(0)) / (cepstra[is_speech].std(0) + 1e-6))
    min_cosines, similarities = np.ones(len(cepstra)), np.zeros((_MAX_LAG_FRAMES + 1, len(cepstra)))
    for lag in range(2, min(_MAX_LAG_FRAMES + 1, len(cepstra) // 2)):
        cosines = np.einsum("ij,ij->i", cepstra[:-lag], cepstra[lag:])
        if lag >= _MIN_LAG_FRAMES:
            contrast = (cosines - min_cosines[:-lag].clip(0)) * is_speech[:-lag] * is_speech[lag:]
            window = max(_MIN_LAG_FRAMES, int(_WINDOW_FRACTION * lag))
            mean_contrast, speech_fraction = uniform_filter1d([contrast, is_speech[:-lag]], window, mode="constant")
            # A pause between the sound and its copy does not count.
            min_frame_count = max(min(window + 0.5, _MIN_SOUND_FRAMES), window - _MAX_PAUSE_FRAMES)
            similarities[lag, :-lag] = mean_contrast / speech_fraction.clip(min_frame_count / window)
        min_cosines[:-lag] = np.minimum(min_cosines[:-lag], cosines)
    copies = []
    for start, stop in find_runs(similarities.max(0) > _MIN_SIMILARITY).tolist():
        lag = int(similarities[:, start:stop].max(1).argmax())
        first_frame = max(0, (start + stop - lag) // 2)
        span = first_frame, min(len(cepstra), first_frame + 2 * lag)
        similarity = float(similarities[lag, start:stop].max())
        copies.append((round(span[0] * FRAME_SECONDS, 3), round(span[1] * FRAME_SECONDS, 3), round(similarity, 3)))
    return copies

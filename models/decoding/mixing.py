"""Mixes channels to mono without losing the speech, and removes a DC offset."""

import numpy as np
import numpy.typing as npt

_Samples = npt.NDArray[np.float32]

# The mean of two unrelated channels is 3 dB under them; that of a channel and silence, 6 dB.
_MAX_MEAN_LOSS_DB = 4.5
_SILENT_CHANNEL_DB = -30.0  # Relative to the loudest channel.
_MAX_INVERTED_CORRELATION = -0.2
_COVARIANCE_BLOCK_LENGTH = 2**18
# Recordings without an offset have a mean of up to 2% of their RMS level.
_NEGLIGIBLE_OFFSET_RATIO, _NEGLIGIBLE_OFFSET = 0.025, 1e-4
_MIN_DIGITAL_SILENCE_SECONDS = 0.005


def mix_to_mono(channels: _Samples) -> tuple[_Samples, bool]:
    """Mix samples × channels. Also returns whether the mix is their unweighted mean.

    It is, unless the mean is much quieter than the loudest channel. Then silent channels are omitted, inverted ones
    are negated, and the mix gets the level of the loudest.
    """
    if channels.shape[1] == 1:
        return channels[:, 0], True
    covariance = _compute_covariance(channels)
    powers = covariance.diagonal()
    loudest = int(powers.argmax())
    if covariance.mean() >= powers[loudest] * 10 ** (-_MAX_MEAN_LOSS_DB / 10):
        return channels.mean(axis=1), True

    active = np.flatnonzero(powers > powers[loudest] * 10 ** (_SILENT_CHANNEL_DB / 10))
    correlations = covariance[loudest, active] / np.sqrt(powers[loudest] * powers[active])
    polarities = np.where(correlations < _MAX_INVERTED_CORRELATION, -1, 1)
    weights = polarities * polarities[0] / len(active)  # The first channel keeps its polarity.
    mix_power = weights @ covariance[np.ix_(active, active)] @ weights
    if mix_power < powers[loudest] / (2 * len(active) ** 2):  # The channels still cancel each other.
        return channels[:, loudest].copy(), False
    gain = round(float(np.sqrt(powers[loudest] / mix_power)), 2)  # Rounded, to be the same on every processor.
    mono = np.zeros(len(channels), np.float32)
    for index, weight in zip(active, weights, strict=True):
        mono += channels[:, index] * np.float32(weight * gain)
    return mono, False


def _compute_covariance(channels: _Samples) -> npt.NDArray[np.float64]:
    products, sums = np.zeros((channels.shape[1],) * 2), np.zeros(channels.shape[1])
    for start in range(0, len(channels), _COVARIANCE_BLOCK_LENGTH):
        block = channels[start : start + _COVARIANCE_BLOCK_LENGTH].T.astype(np.float64, order="C")
        products += np.einsum("in,jn->ij", block, block)
        sums += block.sum(axis=1)
    covariance = products / len(channels) - np.outer(sums, sums) / len(channels) ** 2
    return covariance.round(14)  # Constant channels would otherwise leave rounding errors of either sign.


def remove_dc_offset(samples: _Samples, rate: int) -> tuple[_Samples, float]:
    """Returns the samples and the offset that was subtracted, which is 0 if it was negligible.

    Digital silence has no offset, so it is left at 0, where a subtraction would make a step.
    """
    total = float(samples.sum(dtype=np.float64))
    if abs(total) <= _NEGLIGIBLE_OFFSET * np.count_nonzero(samples):
        return samples, 0.0
    has_signal = ~_find_digital_silence(samples, rate)
    signal_length = int(np.count_nonzero(has_signal))
    offset = total / signal_length
    variance = np.einsum("n,n", samples, samples, dtype=np.float64) / signal_length - offset**2
    if abs(offset) <= max(_NEGLIGIBLE_OFFSET, _NEGLIGIBLE_OFFSET_RATIO * max(0, variance) ** 0.5):
        return samples, 0.0
    return np.subtract(samples, np.float32(offset), out=samples.copy(), where=has_signal), offset


def _find_digital_silence(samples: _Samples, rate: int) -> npt.NDArray[np.bool_]:
    """Return a mask of the runs of zeros that are long, or at either end."""
    runs = np.flatnonzero(np.diff(samples == 0, prepend=False, append=False)).reshape(-1, 2)
    starts, stops = runs.T
    is_silence = (stops - starts >= _MIN_DIGITAL_SILENCE_SECONDS * rate) | (starts == 0) | (stops == len(samples))
    mask = np.zeros(len(samples), bool)
    for start, stop in runs[is_silence]:
        mask[start:stop] = True
    return mask

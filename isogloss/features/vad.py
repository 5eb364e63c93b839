"""Voice activity: the statistical detector of Sohn, Kim and Sung (1999), and Kaldi's energy rule."""

import math
from collections.abc import Iterator

import numpy as np

from isogloss.arrays import Array, blocks
from isogloss.features.spectrum import Framing

_SMOOTHING = 0.98  # of the decision-directed a-priori SNR
_ONSET, _OFFSET = 0.2, 0.1  # the hang-over model's chances of entering and leaving speech
_THRESHOLD = 0.8  # on the log-odds of speech, less their value when no frame says anything
_QUIET_SHARE = 0.1
_DYNAMIC_RANGE = 10**-3.0
_LEAKAGE = 1e-4
_SPEECH_BAND = (100, 3800)
_STRETCH_MS = 60_000


def _noise_spectrum(power: Array) -> Array:
    """The mean of the quietest tenth of the frames, leaving out digital silence."""
    level = np.log(power + 1e-3).mean(axis=1)
    sounding = np.flatnonzero(power.max(axis=1) > 1e-3)
    if not len(sounding):
        return np.ones(power.shape[1], np.float32)
    quietest = sounding[np.argsort(level[sounding], kind="stable")[: max(8, int(_QUIET_SHARE * len(sounding)))]]
    noise = power[quietest].mean(axis=0)
    # Few frames give a ragged estimate, whose dips would look like speech.
    noise[1:-1] = np.maximum(noise[1:-1], (noise[:-2] + noise[1:-1] + noise[2:]) / 3)
    # What the window leaks from a strong hum comes and goes with its phase.
    noise += _LEAKAGE * noise.max()
    # In a very clean recording, breaths and echoes would otherwise count as speech.
    return np.maximum(noise, _DYNAMIC_RANGE * power.mean(axis=0) + 1)


def log_likelihood_ratios(power: Array, noise: Array) -> Array:
    """Each frame's log-likelihood ratio of speech to noise, averaged over its frequency bins."""
    posterior_snr = power / noise
    prior_snr = (1 - _SMOOTHING) * np.maximum(posterior_snr - 1, 0) + np.float32(1e-4)
    carried = _SMOOTHING * posterior_snr
    gain, one = np.empty_like(noise), np.ones_like(noise)
    add, divide, multiply = np.add, np.divide, np.multiply
    # The one recursion over frames: the last frame's Wiener estimate of the speech feeds this one's SNR.
    for before, weight, now in zip(prior_snr, carried, prior_snr[1:], strict=False):
        divide(before, add(before, one, gain), gain)
        add(now, multiply(multiply(gain, gain, gain), weight, gain), now)
    return (posterior_snr * prior_snr / (1 + prior_snr) - np.log(1 + prior_snr)).mean(axis=1)


def _with_hang_over(log_ratios: Array) -> Array:
    """The forward recursion of a two-state HMM, as log-odds of speech relative to their prior."""
    odds = prior = _ONSET / _OFFSET
    smoothed = []
    for ratio in np.exp(np.minimum(log_ratios, 30)).tolist():
        odds = ratio * (_ONSET + (1 - _OFFSET) * odds) / (1 - _ONSET + _OFFSET * odds)
        smoothed.append(odds)
    return np.log(smoothed) - math.log(prior)


def detect_speech(power: Array, frequencies: Array) -> Array:
    """Which frames of a power spectrogram hold speech. Only the telephone band counts, whatever the rate."""
    first, last = np.searchsorted(frequencies, _SPEECH_BAND)
    band = np.ascontiguousarray(power[:, first:last])
    return _with_hang_over(log_likelihood_ratios(band, _noise_spectrum(band))) > _THRESHOLD


def stretches(framing: Framing, samples: Array) -> Iterator[Array]:
    """Power spectra in even stretches of at most a minute.

    Each gets its own noise estimate, so a long recording needs little memory and may change rooms.
    """
    count = framing.count(len(samples))
    parts = math.ceil(count * framing.shift_ms / _STRETCH_MS)
    for frames in blocks(count, math.ceil(count / parts)) if count else ():
        yield framing.spectra(framing.samples_of(samples, frames))


def speech_frames(framing: Framing, samples: Array) -> Array:
    decisions = (detect_speech(power, framing.frequencies) for power in stretches(framing, samples))
    return np.concatenate([np.zeros(0, bool), *decisions])


def loud_frames(log_energy: Array, threshold: float, mean_scale: float, context: int, proportion: float) -> Array:
    """Kaldi's energy detector: frames enough of whose neighbours are above a threshold."""
    is_loud = log_energy > threshold + mean_scale * log_energy.mean()
    if not context:
        return is_loud >= proportion
    loud = np.concatenate([[0], np.cumsum(is_loud)])
    frame = np.arange(len(log_energy))
    start, end = np.maximum(frame - context, 0), np.minimum(frame + context + 1, len(frame))
    return loud[end] - loud[start] >= np.float32(proportion) * (end - start).astype(np.float32)

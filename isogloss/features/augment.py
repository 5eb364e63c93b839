"""Copies of a recording as other rooms, channels and moods would have made it, for training."""

import io

import numpy as np
import soundfile

from isogloss.arrays import Array
from isogloss.features.pitch_shift import repitched
from isogloss.io.audio import resample

_SEMITONES = 6
_CODECS = (("WAV", "GSM610"), ("WAV", "ULAW"), ("WAV", "G721_32"), ("MP3", "MPEG_LAYER_III"))


def _smooth_gains(frequencies: Array, decibels: float, rng: np.random.Generator) -> Array:
    """A random tilt with a few broad bumps."""
    orders = np.arange(1, 7)
    waves = np.cos(np.pi * np.outer(orders, np.linspace(0, 1, 128) ** 0.7))
    return np.interp(
        frequencies, np.linspace(0, frequencies[-1], 128), 10 ** (decibels / 20 * (rng.normal(size=6) / orders) @ waves)
    )


def through_channel(samples: Array, rate: int, rng: np.random.Generator) -> Array:
    size = 1 << (len(samples) + rate // 2).bit_length()
    frequencies = np.fft.rfftfreq(size, 1 / rate)
    spectrum = np.fft.rfft(samples, size)
    if rng.random() < 0.35:  # a room
        time = np.arange(rate // 2) / rate
        echoes = rng.normal(size=len(time)) * 10 ** (-3 * time / rng.uniform(0.15, 0.6))
        spectrum *= 1 + rng.uniform(0.2, 0.9) * np.fft.rfft(echoes / np.linalg.norm(echoes), size)
    if rng.random() < 0.6:
        noise = (
            (rng.normal(size=(len(spectrum), 2)) @ [1, 1j])
            * _smooth_gains(frequencies, 10, rng)
            / np.sqrt(frequencies + 200)
        )
        spectrum += noise * np.linalg.norm(spectrum) / np.linalg.norm(noise) * 10 ** (-rng.uniform(8, 35) / 20)
    spectrum *= _smooth_gains(frequencies, 6, rng)
    if rng.random() < 0.4:  # a small microphone, or a telephone
        low, high = rng.uniform(100, 350), rng.uniform(3200, 4000)
        spectrum /= np.sqrt((1 + (low / (frequencies + 1)) ** 8) * (1 + (frequencies / high) ** 24))
    return np.fft.irfft(spectrum)[: len(samples)].astype(np.float32)


def through_codec(samples: Array, rate: int, rng: np.random.Generator) -> Array:
    container, subtype = _CODECS[rng.integers(len(_CODECS))]
    peak, file = 2 * abs(samples).max() + 1, io.BytesIO()
    soundfile.write(file, samples / peak, rate, subtype, format=container)
    file.seek(0)
    with soundfile.SoundFile(file) as coded:
        return coded.read(len(samples), "float32") * peak


def varied(samples: Array, rate: int, rng: np.random.Generator) -> Array:
    """Another pitch with the same formants, a slightly other vocal tract, another channel, and sometimes a codec."""
    if rng.random() < 0.85:
        samples = repitched(samples, rate, rng.uniform(-_SEMITONES, _SEMITONES))
    samples = through_channel(resample(samples, rate * np.exp(rng.normal(0, 0.02)), rate), rate, rng)
    return through_codec(samples, rate, rng) if rng.random() < 0.35 else samples

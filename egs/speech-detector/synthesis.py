"""Sounds that the corpora lack: signal tones, noise, solo instruments, whispers and a speech synthesiser's voices."""

import io
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from scipy import linalg, signal

from isogloss.arrays import Array
from isogloss.io.audio import read_audio

RATE = 16000
_SECONDS = 6
_VOICE_PROGRAMS = (52, 53, 54, 85)  # General MIDI's choirs and sung vowels
_LANGUAGES = ("de", "es", "fi", "fr", "hi", "it", "nl", "pl", "pt", "ru", "sv", "tr", "en")


def _between(low: float, high: float, rng: np.random.Generator) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def tones(rng: np.random.Generator) -> Array:
    """Beeps, dialling, ringing and sirens: up to three waves, steady or swept, switched on and off."""
    parts: list[Array] = []
    usual = [_between(60, 3000, rng) for _ in range(rng.integers(1, 4))]
    shape = (np.sin, np.sin, signal.square, signal.sawtooth)[rng.integers(4)]
    is_melody, sweep = rng.random() < 0.5, rng.choice([0, 0, 0.02, 0.5]) * rng.random()
    length, gap = _between(0.05, 3, rng), rng.choice([0, 1, 1]) * _between(0.03, 2, rng)
    while sum(map(len, parts)) < _SECONDS * RATE:
        time = np.arange(round(length * rng.uniform(1 - 0.6 * is_melody, 1) * RATE)) / RATE
        bend = np.exp(sweep * np.sin(2 * np.pi * _between(0.2, 8, rng) * time + rng.uniform(0, 7)))
        step = 2 ** (is_melody * rng.integers(-7, 8) / 12)
        wave = np.sum([shape(2 * np.pi * np.cumsum(hertz * step * bend) / RATE) for hertz in usual], axis=0)
        parts += [wave * np.exp(-rng.choice([0, 4]) * time), np.zeros(round(gap * RATE))]
    return np.concatenate(parts)[: _SECONDS * RATE]


def noise(rng: np.random.Generator) -> Array:
    """Of any colour: steady, swelling, or in bursts."""
    spectrum = np.fft.rfft(rng.normal(size=_SECONDS * RATE))
    spectrum /= (np.arange(len(spectrum)) + 300.0) ** rng.uniform(-0.3, 1.5)
    knots = rng.normal(0, rng.choice([0, 0.5, 2]), round(_SECONDS * _between(0.5, 30, rng)))
    gains = np.exp(np.interp(np.linspace(0, len(knots) - 1, _SECONDS * RATE), np.arange(len(knots)), knots))
    return np.fft.irfft(spectrum) * gains


def _midi_melody(program: int, rng: np.random.Generator) -> bytes:
    """Notes and chords for one instrument, some of them bent or with vibrato. A tick is 1/48 s."""
    events, note, ticks = [0, 0xC0, program, 0, 0xB0, 1, rng.choice([0, 90])], rng.integers(42, 80), 0
    pace = _between(5, 40, rng)
    while ticks < 48 * 2 * _SECONDS:
        note, step = np.clip(note + rng.integers(-5, 6), 36, 88), max(1, round(pace * rng.choice([0.5, 1, 1, 2]) / 4))
        chord, rest = [note, note + 4, note + 7][: rng.choice([1, 1, 1, 3])], rng.choice([0, 0, 3, 20])
        events += [byte for pitch in chord for byte in (0, 0x90, pitch, rng.integers(60, 120))]
        bends = np.linspace(rng.choice([64, 64, 0, 127]), 64, 4).astype(int)
        events += [byte for bend in bends for byte in (step, 0xE0, 0, bend)]
        events += [*(byte for pitch in chord for byte in (0, 0x80, pitch, 0)), rest, 0xE0, 0, 64]
        ticks += 4 * step + rest
    track = bytes([*map(int, events), 0, 0xFF, 0x2F, 0])
    return b"MThd\0\0\0\6\0\0\0\1\0\x18MTrk" + len(track).to_bytes(4, "big") + track


def instrument(sound_font: Path, rng: np.random.Generator) -> Array:
    program = rng.choice([each for each in range(128) if each not in _VOICE_PROGRAMS])
    with tempfile.TemporaryDirectory() as folder:
        score, played = Path(folder, "score.mid"), Path(folder, "played.wav")
        score.write_bytes(_midi_melody(program, rng))
        options = ["-niq", "-o", "synth.dynamic-sample-loading=1", "-R", str(rng.integers(2)), "-r", str(RATE)]
        subprocess.run(["fluidsynth", *options, "-F", played, sound_font, score], check=True, capture_output=True)
        return read_audio(played, RATE).samples[: 2 * _SECONDS * RATE]


def synthetic_speech(rng: np.random.Generator) -> Array:
    """espeak-ng reading numbers and made-up words."""
    syllables = [first + vowel for first in "bdfgklmnprstvz" for vowel in ("a", "e", "i", "o", "u", "an", "er", "is")]
    words = ["".join(rng.choice(syllables, rng.integers(1, 4))) for _ in range(8)] + [str(rng.integers(9999))]
    voice = f"{rng.choice(_LANGUAGES)}+{rng.choice(list('mf'))}{rng.integers(1, 6)}"
    options = ["-v", voice, "-p", str(rng.integers(20, 80)), "-s", str(rng.integers(130, 200)), "--stdout"]
    wave = subprocess.run(["espeak-ng", *options, " ".join(rng.permutation(words))], capture_output=True, check=True)
    return np.pad(read_audio(io.BytesIO(wave.stdout), RATE).samples, RATE // 3)


def whispered(samples: Array, rng: np.random.Generator) -> Array:
    """The same formants and loudness, excited by noise in place of the voice."""
    window, result = np.hanning(RATE // 40), np.zeros_like(samples)
    emphasised = signal.lfilter([1, -0.9], 1, samples)
    for start in range(0, len(samples) - len(window), len(window) // 2):
        own = slice(start, start + len(window))
        lags = np.fft.irfft(abs(np.fft.rfft(emphasised[own] * window, 1024)) ** 2)[:19]
        lags[0] = 1.0001 * lags[0] + 1e-6
        predictor = linalg.solve_toeplitz(lags[:-1], lags[1:])
        sound = signal.lfilter([1], np.append(1, -predictor), rng.normal(size=len(window)))
        result[own] += window * sound * np.sqrt(lags[0] / (sound @ sound))
    return result

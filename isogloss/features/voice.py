"""The spectral envelopes of voiced frames, in the band that every channel has."""

from isogloss.arrays import Array
from isogloss.features.pitch import periodicity
from isogloss.features.recording import Recording
from isogloss.io.audio import resample

GENDERS = ["f", "m"]
ENVELOPE_RATE, ENVELOPE_FILTERS = 8000, 32
_BAND = (200, 3700)
_VOICED_CORRELATION = 0.7
_FEWEST_VOICED = 5


def envelopes(recording: Recording) -> tuple[Array, Array]:
    """Each frame's log mel energies, and whether it is voiced speech."""
    if (rate := recording.framing.rate) != ENVELOPE_RATE:
        recording = recording.remade(resample(recording.samples, rate, ENVELOPE_RATE), ENVELOPE_RATE)
    speech = recording.speech if recording.speech.any() else recording.spoken
    voiced = speech & (periodicity(recording.samples, recording.framing) > _VOICED_CORRELATION)
    # A whisper has formants too.
    return recording.log_mel(ENVELOPE_FILTERS, *_BAND), voiced if voiced.sum() >= _FEWEST_VOICED else speech

"""What the gender classifiers hear of a recording."""

import numpy as np

from isogloss.arrays import Array
from isogloss.features.mfcc import dct_matrix
from isogloss.features.pitch import periodicity, track_pitch
from isogloss.features.recording import Recording
from isogloss.links.front_ends import LOWEST_HERTZ, usual_top

CLASSES = ("f", "m")
FEMALE, MALE = range(2)
THESIS_CEPSTRA = "mfcc-13-30"  # the front end that gives the same cepstra, with c0
ENVELOPE_RATE = 8000
ENVELOPE_BAND = (200, 3700)
_ENVELOPE_FILTERS = 32
_VOICED_CORRELATION = 0.7
_FEWEST_VOICED = 5


def thesis_features(samples: Array, rate: int) -> tuple[Array, Array, Array]:
    """For each frame: 12 MFCC without c0, RAPT's correlation and pitch, and whether it is voiced speech."""
    recording = Recording(samples, rate)
    cepstra = recording.log_mel(30, LOWEST_HERTZ, usual_top(rate)) @ dct_matrix(30, 13)[:, 1:]
    pitch = track_pitch(samples, recording.framing)
    return cepstra, pitch, recording.speech & (pitch[:, 1] > 0)


def voiced_with_pitch(cepstra: Array, pitch: Array, voiced: Array) -> Array:
    """What the thesis's classifiers take: the voiced frames, with the pitch in Hz as a last column."""
    return np.column_stack([cepstra, pitch[:, 1]])[(voiced != 0) & (pitch[:, 1] > 0)]


def envelopes(recording: Recording) -> Array:
    """The voiced frames' log mel energies in the band that every channel has. No rows if there is no speech."""
    if not recording.has_speech:
        return np.zeros((0, _ENVELOPE_FILTERS), np.float32)
    voiced = recording.speech & (periodicity(recording.samples, recording.framing) > _VOICED_CORRELATION)
    # A whisper has formants too.
    return recording.log_mel(_ENVELOPE_FILTERS, *ENVELOPE_BAND)[
        voiced if voiced.sum() >= _FEWEST_VOICED else recording.speech
    ]

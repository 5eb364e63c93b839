"""The trained detector that tells speech from music, tones and noise."""

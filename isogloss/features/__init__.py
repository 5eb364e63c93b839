"""From samples to frames: spectra, voice activity, front ends and frame transforms."""

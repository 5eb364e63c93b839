"""Files, audio and Kaldi's tables."""

"""Stages run by Kaldi's own binaries, for `--kaldi-stages`."""

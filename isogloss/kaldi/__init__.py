"""Kaldi's tables, data directories, model files and option syntax."""

"""Pretrained speech encoders, a package each."""

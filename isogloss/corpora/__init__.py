"""Turning users' corpora into data directories."""

"""Gaussian mixtures, their statistics, and i-vectors."""

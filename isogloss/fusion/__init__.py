"""Choosing systems and combining their scores."""

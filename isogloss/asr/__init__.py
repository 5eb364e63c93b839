"""Choosing a speech recogniser by accent, and measuring the words that it saves."""

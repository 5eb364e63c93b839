"""Telling male from female voices: the thesis's three classifiers, and a default that holds across corpora."""

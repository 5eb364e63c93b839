"""Folds, protocols, metrics and reports."""

"""Folds, protocols, confounds and metrics."""

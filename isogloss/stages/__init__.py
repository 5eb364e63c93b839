"""The work of a recipe's programs, on data directories and folders of models."""

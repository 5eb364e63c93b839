"""Running jobs, and knowing which are out of date."""

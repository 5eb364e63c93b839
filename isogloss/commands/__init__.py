"""The subcommands of `isogloss`."""

"""Running jobs under Kaldi's `$cmd` contract: `[options] [JOB=1:N] LOG command ...`."""

"""An experiment directory: its layout, its jobs and the work that each job does."""

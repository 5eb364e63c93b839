"""What a person reads: the summary, the report and the model card."""

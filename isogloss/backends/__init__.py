"""From vectors to class scores: projections and classifiers."""

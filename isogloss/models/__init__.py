"""From frames to one vector an utterance: UBMs, i-vectors and supervectors."""

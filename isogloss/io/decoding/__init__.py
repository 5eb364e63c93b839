"""From the bytes of an audio file to blocks of samples: by libsndfile where it can be trusted, and else by FFmpeg."""

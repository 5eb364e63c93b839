"""The encoder of OpenAI's Whisper, as a source of frames. Its libraries come with the extra `whisper`."""

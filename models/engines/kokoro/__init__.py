"""The built-in engine. It varies prosody (pitch, range, pace, tremor), and does not act emotions."""

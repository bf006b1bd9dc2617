"""From the bytes of an audio file to samples. `models.audio` is the interface to this package."""

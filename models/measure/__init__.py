"""The measurements of a clip: its transcript, acoustic features and embeddings."""

"""Writes the approved takes as a training corpus."""

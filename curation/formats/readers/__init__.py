"""Readers for scripts, take lists, corpora and directories. They return entries, and never modify a file."""

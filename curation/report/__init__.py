"""Corpus statistics, the bias audit and trained voices."""

"""Measures gate, flags and ranking on speakers, voices and sentences that were left out of training and tuning."""

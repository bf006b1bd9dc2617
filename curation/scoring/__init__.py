"""Derives verdicts from stored measurements and decisions. It runs no neural network.

`verdicts` decides when, `snapshot_loader` reads the inputs, `pipeline` computes, and `verdict_writer` writes.
"""

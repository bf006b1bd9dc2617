"""Trains the fault detector, on the training speakers and voices only."""

"""Integrity check, backup, reclaim, ledger transfer, and device and engine checks."""

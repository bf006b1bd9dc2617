"""The ledger: its tables, and every query."""

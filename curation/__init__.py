"""Takeroom: the rules, the use cases and the interfaces that call them."""

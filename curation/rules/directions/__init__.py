"""Directions such as "a bit brighter": how they are parsed, measured and written."""

"""Named faults in a take: their registry, and the checks that raise them."""

"""Each module evaluates some rows of the summary, and returns their breakdown."""

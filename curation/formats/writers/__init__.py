"""One module for each corpus format, and the code that writes an output directory safely."""

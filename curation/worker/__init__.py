"""The job queue, and the process that generates and measures takes."""

"""From the caller's container to a table of numbers that the measures can read."""

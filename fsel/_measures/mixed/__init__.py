"""Association between numbers, scales and labels."""

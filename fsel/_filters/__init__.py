"""The public functions, each with its options, details and plot."""

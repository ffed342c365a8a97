"""Association between numeric, ordered and categorical columns."""

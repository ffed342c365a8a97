"""Polychoric and polyserial correlation."""

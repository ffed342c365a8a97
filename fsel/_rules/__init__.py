"""Which column of a flagged pair is dropped. `rules.py` lists the rules."""

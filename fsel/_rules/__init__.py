"""Which column of a flagged pair goes. `rules.py` lists the rules."""

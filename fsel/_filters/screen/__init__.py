"""`fs_screen`: the other filters in a row, after three checks of single columns."""

"""`fs_principal`: the few columns that stand for all the others."""

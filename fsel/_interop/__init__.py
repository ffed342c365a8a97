"""scikit-learn, saved files, and checking one result against another."""

"""The scikit-learn classes: thin, over the algorithms."""

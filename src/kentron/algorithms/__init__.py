"""The clustering methods, written once for every back end."""

"""From a file to typed columns, features and profiles."""

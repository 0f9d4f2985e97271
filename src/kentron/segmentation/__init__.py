"""Table in, segments out; the model file."""

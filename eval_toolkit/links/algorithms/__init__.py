"""Finding close pairs, as functions on arrays."""

"""The arithmetic of splitting, as functions on arrays."""

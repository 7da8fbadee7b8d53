"""Statistics on arrays and score tables. Nothing here knows of slices or models."""

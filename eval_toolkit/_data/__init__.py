"""The root frame, and reading a column as codes, labels, times or durations."""

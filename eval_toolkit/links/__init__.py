"""Links say which rows must not face each other across a split. One kind a file."""

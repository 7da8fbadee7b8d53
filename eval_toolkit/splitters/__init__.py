"""Splitters: one family a file, and the algorithms on arrays in files of their own."""

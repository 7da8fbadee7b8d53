"""Slices, folds and designs, and the reading of columns and times that they rest on.

Data: a `root` holds the table, `slices` are rows of it, and `folds` name slices, each held-out one
with a `design`. `columns` turns values into codes.

Time: `times` reads a column and `durations` an argument. `spans` puts both on one axis, with the
calendar of a `clock` and a duration's other `readings`.

Stored forms, which never change: `values` as JSON, the `identity` of rows, and the `fingerprint` of
what they hold.
"""

"""Statistics that resample rows, and so need metrics or slices as well as `stats`."""

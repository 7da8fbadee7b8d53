"""Error rates of the statistics, by seeded simulation with a known truth."""

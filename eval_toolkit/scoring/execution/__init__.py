"""Where and when a fit runs: the pool, the cluster and the cache."""

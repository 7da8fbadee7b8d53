"""Print the tables of docs/reference/performance.md."""

import os
import platform
from importlib.metadata import version

from benchmarks import balance, intervals, links, scale, scoring, splitting

if __name__ == "__main__":
    names = ("numpy", "pandas", "scikit-learn", "pyarrow", "purgedcv", "datasketch", "networkx")
    print(
        f"{os.cpu_count()} cores, Python {platform.python_version()}",
        *(f"{n} {version(n)}" for n in names),
        sep=", ",
    )
    for benchmark in (splitting, scoring, intervals, links, scale, balance):
        benchmark.main()

"""Groups that do not chain: the clustering of Butina (1999)."""

import numpy as np
from scipy import sparse

from eval_toolkit.core.columns import Array
from eval_toolkit.links.algorithms.pairs import incidence


def butina(i: Array, j: Array, copies: Array) -> Array:
    """Each item's centre, or -1 for an item that is in none of the linked pairs `i, j`.

    The items are taken in the order of their number of neighbours, the most first. One that has no
    centre yet becomes a centre, and takes those of its neighbours that have none. `copies` says how
    many rows each item stands for.
    """
    n = len(copies)
    graph = incidence(i, j, (n, n))
    is_linked = (graph.getnnz(axis=0) + graph.getnnz(axis=1)) > 0
    graph = graph + graph.T + sparse.identity(n, dtype=bool, format="csr")
    is_alone = graph.getnnz(axis=1) == 1
    centres = np.where(is_linked & is_alone, np.arange(n), -1)
    order = np.argsort(-(graph @ copies), kind="stable")
    for item in order[~is_alone[order]].tolist():
        if centres[item] < 0:
            neighbours = graph.indices[graph.indptr[item] : graph.indptr[item + 1]]
            centres[neighbours[centres[neighbours] < 0]] = item
    return centres

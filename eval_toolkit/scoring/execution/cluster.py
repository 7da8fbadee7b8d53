"""Running jobs on the client of joblib's Dask backend.

That backend waits for ever when a job keeps killing workers, or when a worker dies with the only
copy of the data. So jobs go to its client directly, where both can be seen and answered.
"""

import time
import weakref
from collections.abc import Iterable, Iterator
from concurrent.futures import CancelledError
from itertools import islice
from typing import Any

from distributed import KilledWorker, as_completed

from eval_toolkit.core.errors import ScoringError
from eval_toolkit.core.folds import show_tags
from eval_toolkit.core.root import Root
from eval_toolkit.core.slices import root_of
from eval_toolkit.scoring._evaluation import run_job
from eval_toolkit.scoring._jobs import Job, Outcome

_TRIES = 3
_LEAST_PATIENCE = 30  # Seconds: a nanny needs some to restart a worker.


def _run_with(job: Job, *roots: Root) -> Outcome:
    return run_job(job.with_roots(roots.__getitem__))


class _Cluster:
    def __init__(self, backend: Any) -> None:
        self.client, self.options = backend.client, backend.submit_kwargs
        self.patience = max(backend.wait_for_workers_timeout or 0, _LEAST_PATIENCE)
        self.sent: weakref.WeakKeyDictionary[Root, Any] = weakref.WeakKeyDictionary()
        self.running: dict[Any, tuple[Job, int]] = {}
        self.finished = as_completed(loop=self.client.loop)
        self.call: Any = None

    def threads(self) -> int:
        """The cluster's size, once it has a worker."""
        deadline = time.monotonic() + self.patience
        while not (threads := sum(self.client.nthreads().values())):
            # An adaptive cluster starts a worker only for a task.
            self.call = self.call or self.client.submit(int, pure=False)
            if time.monotonic() > deadline:
                raise ScoringError(
                    f"The Dask cluster has had no worker for {self.patience} seconds. Start one, "
                    "or raise wait_for_workers_timeout in joblib.parallel_config."
                )
            time.sleep(0.1)
        self.call = None
        return int(threads)

    def submit(self, job: Job, trials: int = 1) -> None:
        roots = list(dict.fromkeys(map(root_of, job.fold.values())))
        for root in roots:
            if root not in self.sent or self.sent[root].status != "finished":
                self.threads()
                (self.sent[root],) = self.client.scatter([root], broadcast=True, hash=False)
        arguments = job.with_roots(roots.index), *(self.sent[root] for root in roots)
        future = self.client.submit(_run_with, *arguments, **{"pure": False, **self.options})
        self.running[future] = job, trials
        self.finished.add(future)

    def collect(self) -> Iterator[Outcome]:
        """The next outcome, or nothing if its job had to be sent again."""
        checked = time.monotonic()
        while not self.finished.has_ready():
            time.sleep(0.002)
            if time.monotonic() > checked + 1:
                self.threads()
                checked = time.monotonic()
        future = next(self.finished)
        job, trials = self.running.pop(future)
        try:
            yield future.result(timeout=self.patience)
        except (KilledWorker, CancelledError, TimeoutError) as error:
            if isinstance(error, KilledWorker) or trials == _TRIES:
                raise ScoringError(
                    f"Dask workers kept dying, last with model {job.model.name!r} on the fold "
                    f"({show_tags(job.fold.tags)}). Check their logs and memory; cache= keeps the "
                    "finished folds."
                ) from error
            self.submit(job, trials + 1)


def run_on_cluster(backend: Any, jobs: Iterable[Job]) -> Iterator[Outcome]:
    cluster, waiting = _Cluster(backend), iter(jobs)
    try:
        while True:
            for job in islice(waiting, max(0, 3 * cluster.threads() - len(cluster.running))):
                cluster.submit(job)
            if not cluster.running:
                return
            yield from cluster.collect()
    finally:
        cluster.client.cancel(list(cluster.running))

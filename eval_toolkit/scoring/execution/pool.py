"""Running jobs on the active joblib backend, with each root sent to a worker once."""

import functools
import tempfile
import uuid
import weakref
from collections.abc import Iterable, Iterator
from concurrent.futures import BrokenExecutor
from pathlib import Path

import joblib
from joblib.parallel import get_active_backend

from eval_toolkit._data.root import Root
from eval_toolkit.errors import ScoringError
from eval_toolkit.scoring.execution.jobs import Job, Outcome, run_job


@functools.lru_cache(maxsize=4)
def _load(path: str) -> Root:
    root: Root = joblib.load(path, mmap_mode="c")
    return root


def _run_from_files(job: Job, *paths: str) -> Outcome:
    return run_job(job, *map(_load, paths))


def _in_processes(
    pool: joblib.Parallel, jobs: Iterable[tuple[Job, list[Root]]]
) -> Iterator[Outcome]:
    """joblib shares numeric arrays by itself, but would pickle text columns for every batch."""
    paths: weakref.WeakKeyDictionary[Root, str] = weakref.WeakKeyDictionary()
    with tempfile.TemporaryDirectory(prefix="eval_toolkit-", ignore_cleanup_errors=True) as folder:

        def path_of(root: Root) -> str:
            if root not in paths:
                (paths[root],) = joblib.dump(root, str(Path(folder, uuid.uuid4().hex)))
            return paths[root]

        call = joblib.delayed(_run_from_files)
        try:
            yield from pool(call(job, *map(path_of, roots)) for job, roots in jobs)
        except BrokenExecutor as error:
            raise ScoringError(
                "A worker process died, or could not load its job. If it ran out of memory, lower "
                f"n_jobs; cache= keeps the finished folds. {error}"
            ) from error


def run_jobs(jobs: Iterable[tuple[Job, list[Root]]], n_jobs: int | None) -> Iterator[Outcome]:
    """The outcomes, in the order in which they finish. `jobs` is read only a little ahead."""
    backend = get_active_backend()[0]
    kind = type(backend).__name__
    if kind == "DaskDistributedBackend" and n_jobs != 1:
        from eval_toolkit.scoring.execution.cluster import run_on_cluster

        return run_on_cluster(backend, jobs)
    if joblib.effective_n_jobs(n_jobs) == 1:
        return (run_job(job, *roots) for job, roots in jobs)
    return_as = "generator_unordered" if backend.supports_return_generator else "list"
    pool = joblib.Parallel(n_jobs, return_as=return_as, max_nbytes=None)
    if kind in ("LokyBackend", "MultiprocessingBackend"):
        return _in_processes(pool, jobs)
    outcomes: Iterable[Outcome] = pool(joblib.delayed(run_job)(job, *roots) for job, roots in jobs)
    return iter(outcomes)

"""Running jobs on the active joblib backend, with each root sent to a worker once."""

import functools
import os
import pickle
import tempfile
import threading
import time
import uuid
import weakref
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import joblib
import numpy as np
from joblib.parallel import get_active_backend

from eval_toolkit._compat import is_dask, is_local_processes, loky_pickler
from eval_toolkit.core.errors import ScoringError
from eval_toolkit.core.root import Root
from eval_toolkit.scoring._evaluation import run_job
from eval_toolkit.scoring._jobs import Job, Outcome

_MAPPED_FROM = 1_000_000  # Bytes.
_Run = Callable[[Iterable[Any]], Iterable[Outcome]]


def _dump(root: Root, path: Path, pickler: Any) -> str:
    """By the pickler that sends the jobs, with large arrays apart, for the workers to share."""
    arrays = []

    def stays(buffer: pickle.PickleBuffer) -> bool:
        if buffer.raw().nbytes < _MAPPED_FROM:
            return True
        arrays.append(np.frombuffer(buffer.raw(), np.uint8))
        return False

    joblib.dump((pickler.dumps(root, protocol=5, buffer_callback=stays), arrays), path)
    return str(path)


@functools.lru_cache(maxsize=4)
def _load(path: str) -> Root:
    content, arrays = joblib.load(path, mmap_mode="c")
    root: Root = pickle.loads(content, buffers=arrays)
    return root


def _watch(caller: int, parent: int) -> None:
    # The caller may have died before this began, or have started the worker through a fork server.
    with suppress(ProcessLookupError):
        while os.getppid() == parent:
            os.kill(caller, 0)  # Signal 0 sends nothing, and only asks whether the process exists.
            time.sleep(1)
    os._exit(1)


@functools.cache
def _end_with(caller: int) -> None:
    """joblib's workers would outlive a caller that is killed, and keep its cores and memory."""
    if os.name == "posix" and os.getpid() != caller:
        threading.Thread(target=_watch, args=(caller, os.getppid()), daemon=True).start()


def _run_from_files(caller: int, job: Job) -> Outcome:
    _end_with(caller)
    return run_job(job.with_roots(_load))


def _in_batches(pool: joblib.Parallel, calls: Iterable[Any]) -> Iterator[Outcome]:
    """For a backend that returns nothing until all is done, so that the cache is still filled."""
    waiting = iter(calls)
    with pool:
        while batch := list(islice(waiting, 4 * joblib.effective_n_jobs(pool.n_jobs))):
            yield from pool(batch)


def _in_processes(run: _Run, jobs: Iterable[Job], pickler: Any) -> Iterator[Outcome]:
    """joblib shares numeric arrays by itself, but would pickle text columns for every batch."""
    paths: weakref.WeakKeyDictionary[Root, str] = weakref.WeakKeyDictionary()
    with tempfile.TemporaryDirectory(prefix="eval_toolkit-", ignore_cleanup_errors=True) as folder:

        def path_of(root: Root) -> str:
            if root not in paths:
                paths[root] = _dump(root, Path(folder, uuid.uuid4().hex), pickler)
            return paths[root]

        call = joblib.delayed(_run_from_files)
        try:
            yield from run(call(os.getpid(), job.with_roots(path_of)) for job in jobs)
        except BrokenExecutor as error:
            raise ScoringError(
                "A worker process died, or could not load its job. If it ran out of memory, lower "
                f"n_jobs; cache= keeps the finished folds. {error}"
            ) from error


def run_jobs(jobs: Iterable[Job], n_jobs: int | None) -> Iterator[Outcome]:
    """The outcomes, in the order in which they finish. `jobs` is read only a little ahead."""
    backend = get_active_backend()[0]
    if is_dask(backend) and n_jobs != 1:
        from eval_toolkit.scoring.execution.cluster import run_on_cluster

        return run_on_cluster(backend, jobs)
    if joblib.effective_n_jobs(n_jobs) == 1:
        return map(run_job, jobs)
    streams = backend.supports_return_generator
    pool = joblib.Parallel(
        n_jobs, return_as="generator_unordered" if streams else "list", max_nbytes=None
    )
    run: _Run = pool if streams else functools.partial(_in_batches, pool)
    if is_local_processes(backend):
        return _in_processes(run, jobs, loky_pickler() if streams else pickle)
    return iter(run(map(joblib.delayed(run_job), jobs)))

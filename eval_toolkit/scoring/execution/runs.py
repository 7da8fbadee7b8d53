"""One call of the scorer: checks, cache, pool and progress, with the outcomes in order."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import count

from eval_toolkit.core.folds import Fold, is_pair_fold
from eval_toolkit.core.partitions import with_partitions
from eval_toolkit.core.progress import progress_bar
from eval_toolkit.scoring._checks import check_fold
from eval_toolkit.scoring._evaluation import run_job
from eval_toolkit.scoring._jobs import Job, Outcome, Request
from eval_toolkit.scoring._models import Model
from eval_toolkit.scoring.execution.cache import Cache
from eval_toolkit.scoring.execution.pool import run_jobs


def _jobs(folds: Iterable[Fold], request: Request, models: list[Model]) -> Iterator[Job]:
    numbers = count()
    for fold in with_partitions(folds):
        if request.parts_of(fold) or not is_pair_fold(fold):
            check_fold(fold, request, models)
            yield from (Job(next(numbers), request, model, fold) for model in models)


def run(
    folds: Iterable[Fold],
    request: Request,
    models: list[Model],
    cache: Cache | None,
    n_jobs: int | None,
    progress: bool | None,
) -> Iterator[Outcome]:
    jobs: Iterable[Job] = _jobs(folds, request, models)
    total = None
    if isinstance(folds, Sequence):  # A list is checked whole before the first fit.
        total = len(jobs := list(jobs))
    running: dict[int, Job] = {}
    finished: dict[int, Outcome] = {}

    def to_fit() -> Iterator[Job]:
        for job in jobs:
            if cache and (entry := cache.read(job)):
                finished[job.number] = run_job(job, entry)
                tick()
            else:
                running[job.number] = job
                yield job

    due = 0
    with progress_bar(total, "fits", progress, delay=0) as tick:
        for outcome in run_jobs(to_fit(), n_jobs):
            if cache:
                cache.write(outcome)
            job = running.pop(outcome.number)
            fold = job.fold if request.estimator else None
            finished[job.number] = outcome._replace(entry=None, fold=fold)
            tick()
            while due in finished:
                yield finished.pop(due)
                due += 1
    yield from (finished[number] for number in sorted(finished))

"""Finished jobs on disk, one file each, named by all that could change the result."""

import hashlib
import os
import pickle
import weakref
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy
import sklearn

from eval_toolkit._base.files import write_atomically
from eval_toolkit._data.root import Root
from eval_toolkit._version import __version__
from eval_toolkit.errors import SplitError, show_some
from eval_toolkit.scoring._models import Model
from eval_toolkit.scoring.execution.jobs import Job, Plan
from eval_toolkit.scoring.execution.keys import digest
from eval_toolkit.scoring.metrics.resolve import Measure

_VERSIONS = (__version__, np.__version__, pd.__version__, scipy.__version__, sklearn.__version__)


def check_cacheable(models: list[Model], measures: list[Measure], cache_key: str | None) -> None:
    own_code = [model.name for model in models if model.is_function]
    own_code += digest([models, measures])[1]
    if own_code and not cache_key:
        raise SplitError(
            f"cache= cannot see edits to your own code ({show_some(dict.fromkeys(own_code))}). "
            "Pass cache_key=, a text such as 'v1', and change it whenever that code changes."
        )


class Cache:
    def __init__(
        self, folder: str | os.PathLike[str], cache_key: str | None, plan: Plan, models: list[Model]
    ) -> None:
        self._folder = Path(folder).expanduser()
        self._folder.mkdir(parents=True, exist_ok=True)
        shared = (_VERSIONS, cache_key, plan.measures, plan.pos_label, plan.seed)
        self._models = {m: digest((shared, plan.sklearn_config, m))[0] for m in models}
        self._roots: weakref.WeakKeyDictionary[Root, str] = weakref.WeakKeyDictionary()

    def key(self, job: Job, roots: list[Root]) -> str:
        for root in roots:
            if root not in self._roots:
                self._roots[root] = digest(root)[0]
        data = [self._roots[root] for root in roots]
        return digest((self._models[job.model], data, job.tags, job.parts))[0]

    def read(self, key: str) -> list[dict[str, Any]] | None:
        """The records, or None if the entry is missing or damaged."""
        try:
            content = (self._folder / key).read_bytes()
        except FileNotFoundError:
            return None
        if content[:32] != _seal(key, content[32:]):
            return None
        records: list[dict[str, Any]] = pickle.loads(content[32:])
        return records

    def write(self, key: str, records: list[dict[str, Any]]) -> None:
        body = pickle.dumps(records)
        write_atomically(self._folder / key, _seal(key, body) + body)


def _seal(key: str, body: bytes) -> bytes:
    return hashlib.sha256(key.encode() + body).digest()

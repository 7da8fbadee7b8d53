"""Finished fits on disk: one `.npz` file each, without pickle, named by all that reaches `fit`."""

import io
import json
import os
import sys
import weakref
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy
import sklearn

from eval_toolkit._version import __version__
from eval_toolkit.core.columns import Array
from eval_toolkit.core.errors import SplitError, show, show_some
from eval_toolkit.core.files import write_atomically
from eval_toolkit.core.root import Root
from eval_toolkit.core.slices import EvalSlice, root_of
from eval_toolkit.core.values import from_json, to_json
from eval_toolkit.metrics.inputs import PREDICT, RISK, Scores
from eval_toolkit.scoring._jobs import Entry, Job, Outcome, stored_responses
from eval_toolkit.scoring._models import EstimatorModel, FitSettings, Model
from eval_toolkit.scoring.execution.keys import digest
from eval_toolkit.scoring.execution.relay import Caught


def check_cacheable(folder: Any, models: list[Model], cache_key: str | None) -> None:
    if not isinstance(folder, str | os.PathLike) or os.path.isfile(folder):
        raise SplitError(f"cache={show(folder)} must be the path of a folder.")
    user_code = [model.name for model in models if not isinstance(model, EstimatorModel)]
    user_code += digest(models)[1]
    if user_code and not cache_key:
        raise SplitError(
            f"cache= cannot see edits to your own code ({show_some(dict.fromkeys(user_code))}). "
            "Pass cache_key=, a text such as 'v1', and change it whenever that code changes."
        )


def _pack(answer: Any, arrays: list[Array]) -> dict[str, Any]:
    """Adds its numbers to `arrays`, and returns the rest as JSON."""
    if isinstance(answer, Scores):
        return _pack(answer.values, arrays) | {"classes": list(map(to_json, answer.classes))}
    if answer.dtype == object:
        codes, values = pd.factorize(answer.ravel())
        return _pack(codes.reshape(answer.shape), arrays) | {"values": list(map(to_json, values))}
    arrays.append(answer)
    return {"array": f"arr_{len(arrays) - 1}"}


def _unpack(about: dict[str, Any], file: Any) -> Any:
    array = file[about["array"]]
    if "classes" in about:
        return Scores(array, list(map(from_json, about["classes"])))
    if "values" in about:
        return np.fromiter(map(from_json, about["values"]), dtype=object)[array]
    return array


def _category(module: str, name: str) -> type[Warning]:
    category = getattr(sys.modules.get(module), name, None)
    return category if isinstance(category, type) and issubclass(category, Warning) else UserWarning


def _save(path: Path, entry: Entry) -> None:
    """Raises TypeError for labels of a type that only pickle could keep."""
    arrays: list[Array] = []
    parts = {
        name: [part.offered, {method: _pack(said, arrays) for method, said in part.answers.items()}]
        for name, part in entry.parts.items()
    }
    warnings = [
        [text, [kind.__module__, kind.__name__], *where] for text, kind, *where in entry.warnings
    ]
    index = json.dumps([path.name, parts, entry.seconds, warnings, entry.tuning])
    file = io.BytesIO()
    np.savez(file, *arrays, index=np.frombuffer(index.encode(), np.uint8))
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, [file.getvalue()])


def _load(path: Path) -> Entry | None:
    """None if the file is missing, is another job's, or is damaged, which its checksums show."""
    try:
        with np.load(io.BytesIO(path.read_bytes()), allow_pickle=False) as file:
            name, stored, seconds, warned, tuning = json.loads(file["index"].tobytes())
            parts = {
                part: stored_responses(offered, {k: _unpack(v, file) for k, v in answers.items()})
                for part, (offered, answers) in stored.items()
            }
        warnings = [Caught(text, _category(*kind), *where) for text, kind, *where in warned]
    except Exception:  # Whatever is wrong with a file, the cure is to fit again.
        return None
    return Entry(parts, seconds, warnings, tuple(map(tuple, tuning))) if name == path.name else None


def _suffices(entry: Entry, job: Job) -> bool:
    """Whether it has each part, and no response that the request may need has failed."""
    request = job.request
    needs = [RISK, *(metric.response for metric in request.metrics)]
    if request.predictions:
        needs = [PREDICT, *filter(None, needs)]
    return all(needs) and all(
        part is not None and {*map(part.choose, needs)} <= {None, *part.answers}
        for part in map(entry.parts.get, request.parts_of(job.fold))
    )


class Cache:
    """A folder of entries, for one call of the scorer."""

    def __init__(
        self, folder: str | os.PathLike[str], settings: FitSettings, models: list[Model]
    ) -> None:
        self._folder, self._failure = Path(folder).expanduser(), ""
        versions = [__version__, *(package.__version__ for package in (np, pd, scipy, sklearn))]
        self._models = {model: digest((versions, settings, model))[0] for model in models}
        self._awaited: dict[int, Path] = {}
        self._data_keys: weakref.WeakKeyDictionary[Root, str] = weakref.WeakKeyDictionary()

    def _data_key(self, part: EvalSlice) -> str:
        """It is taken anew in each call, since the user may have written to the data's arrays."""
        if (root := root_of(part)) not in self._data_keys:
            self._data_keys[root] = digest(root)[0]
        return self._data_keys[root]

    def _path(self, job: Job) -> Path:
        fold = job.fold
        parts = {k: (self._data_key(part), part.rows, part.name) for k, part in fold.items()}
        key = digest((self._models[job.model], parts, dict(fold.tags), dict(fold.design)))[0]
        return self._folder / f"{key}.npz"

    def read(self, job: Job) -> Entry | None:
        """The entry, if it holds all that the job needs. If not, `write` awaits the outcome."""
        path = self._path(job)
        if not job.request.estimator and (entry := _load(path)) and _suffices(entry, job):
            return entry
        self._awaited[job.number] = path
        return None

    def write(self, outcome: Outcome) -> None:
        """Keep its entry, or else add a warning to it."""
        path, entry = self._awaited.pop(outcome.number), outcome.entry
        if entry is None:
            return
        if earlier := _load(path):
            entry = entry._replace(parts=earlier.parts | entry.parts)
        try:
            _save(path, entry)
        except (OSError, TypeError) as error:
            self._failure = self._failure or (
                f"Some fits could not be kept in the cache {str(self._folder)!r} ({error}). "
                "The results are complete. To spare another run those fits, name a folder that can "
                "be written."
            )
            outcome.warnings.append(Caught(self._failure))

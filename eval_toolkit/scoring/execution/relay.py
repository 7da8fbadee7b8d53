"""Collecting warnings wherever a job runs, to raise each once where the user is."""

import functools
import sys
import threading
import warnings
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

from eval_toolkit.core.errors import EvalToolkitWarning, warn


class Caught(NamedTuple):
    message: str
    category: type[Warning] = EvalToolkitWarning
    filename: str = ""
    lineno: int = 0
    module: str = ""


@functools.cache
def _module_of(filename: str) -> str:
    """Filters match on the name of the module, which `showwarning` is not told."""
    for name, module in sys.modules.copy().items():
        if getattr(module, "__dict__", {}).get("__file__") == filename:
            return name
    return filename


# The warnings module has one state for the whole process, and jobs may run in several threads.
# So the first job in takes it over, the last one out restores it, and each collects its own.
_lock = threading.Lock()
_takeover = ExitStack()
_collecting: dict[int, list[dict[Caught, None]]] = {}


def current_filters() -> list[Any]:
    """The user's filters, as jobs apply them: what is not ignored is collected.

    A model's own workers inherit them, and would otherwise print what the user silenced. Filters
    for other packages' categories stay behind, since a worker may not have those packages.
    """
    theirs = [
        ("ignore" if how == "ignore" else "always", text, category, *where)
        for how, text, category, *where in warnings.filters
        if category.__module__.split(".")[0] in ("builtins", "numpy", "pandas", "scipy", "sklearn")
    ]
    ours, rest = (("always", None, category, None, 0) for category in (EvalToolkitWarning, Warning))
    return [ours, *theirs, rest]


def _take_over(filters: list[Any]) -> None:
    _takeover.enter_context(warnings.catch_warnings())
    warnings.filters[:] = filters  # type: ignore[index]
    original = warnings.showwarning

    def show(message: Any, category: Any, filename: str, lineno: int, *rest: Any) -> None:
        if nested := _collecting.get(threading.get_ident()):
            caught = Caught(str(message), category, filename, lineno, _module_of(filename))
            nested[-1][caught] = None
        else:
            original(message, category, filename, lineno, *rest)

    warnings.showwarning = show  # type: ignore[assignment]


@contextmanager
def capture(filters: list[Any]) -> Iterator[dict[Caught, None]]:
    caught: dict[Caught, None] = {}
    thread = threading.get_ident()
    with _lock:
        if not _collecting:
            _take_over(filters)
        _collecting.setdefault(thread, []).append(caught)
    try:
        yield caught
    finally:
        with _lock:
            _collecting[thread].pop()
            if not _collecting[thread]:
                del _collecting[thread]
            if not _collecting:
                _takeover.close()


def replay(collected: Iterable[Caught], raised: set[tuple[str, type[Warning]]]) -> None:
    """Raise each warning that is not yet in `raised`, and add it there."""
    for caught in collected:
        if caught[:2] in raised:
            continue
        raised.add(caught[:2])
        if caught.category is EvalToolkitWarning:
            warn(caught.message)
        else:
            # Built this way because some categories have constructors that take other arguments.
            warning = caught.category.__new__(caught.category, caught.message)
            plain = caught.category.__str__ is Warning.__str__
            warnings.warn_explicit(warning if plain else UserWarning(caught.message), *caught[1:])

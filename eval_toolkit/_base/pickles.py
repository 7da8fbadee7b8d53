"""Opening pickles of an attrs class that has gained fields since they were written."""

from typing import Any, TypeVar

import attrs

T = TypeVar("T", bound=type)


def opens_older_pickles(cls: T) -> T:
    """Give a field that the pickle lacks its default."""
    fields = attrs.fields(cls)
    defaults = {f.name: f.default for f in fields if f.default is not attrs.NOTHING}

    def restore(self: Any, state: dict[str, Any]) -> None:
        for name, value in {**defaults, **state}.items():
            object.__setattr__(self, name, value)

    cls.__setstate__ = restore  # type: ignore[attr-defined]
    return cls

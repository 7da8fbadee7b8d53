"""Lists and counts, as they stand in a sentence, and sentences that several results may share."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple


def listed(items: Iterable[str], most: int = 12) -> str:
    """Such as "a, b and c". Each item stands once."""
    *others, last = distinct = list(dict.fromkeys(items))
    if len(distinct) > most:
        others, last = distinct[: most - 1], f"{len(distinct) - most + 1:,} more"
    return f"{', '.join(others)} and {last}" if others else last


def span(counts: Iterable[float], noun: str = "") -> str:
    """Such as "1 row" or "45 to 134 rows". The noun is in the singular."""
    whole = [int(count) for count in counts]
    least, most = min(whole), max(whole)
    numbers = f"{least:,}" if least == most else f"{least:,} to {most:,}"
    return f"{numbers} {noun}{'s' * (most != 1)}" if noun else numbers


def counted(count: int, noun: str) -> str:
    return f"one {noun}" if count == 1 else span([count], noun)


def percent(share: float) -> str:
    return f"{100 * share:.4g}%"


def sentence(clause: str) -> str:
    return f"{clause[0].upper()}{clause[1:]}."


class Note(NamedTuple):
    """A sentence that can stand apart from its result. `metrics` fill its `{metrics}`."""

    template: str
    metrics: tuple[str, ...] = ()

    def __str__(self) -> str:
        if not self.metrics:
            return self.template
        return self.template.replace("{metrics}", listed(self.metrics))


def joined(results: Iterable[Iterable[str | Note]]) -> Iterator[str]:
    """Each result's sentences in turn, and then once the notes that several results share."""
    parts = list(dict.fromkeys(tuple(dict.fromkeys(sentences)) for sentences in results))
    n_uses = Counter(s.template for part in parts for s in part if isinstance(s, Note))
    shared: dict[str, tuple[str, ...]] = {}
    for text in (s for part in parts for s in part):
        if isinstance(text, Note) and n_uses[text.template] > 1:
            shared[text.template] = (*shared.get(text.template, ()), *text.metrics)
        else:
            yield str(text)
    if shared:
        is_common = all(n_uses[template] == len(parts) for template in shared)
        scope = "several" if not is_common else "both" if len(parts) == 2 else "all"
        first, *others = (str(Note(template, metrics)) for template, metrics in shared.items())
        if others:
            yield from (f"The following applies to {scope} of these results.", first, *others)
        else:
            yield f"{first.removesuffix('.')}, in {scope} of these results."

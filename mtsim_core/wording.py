"""Names and numbers as people read them."""

import math
from collections.abc import Iterable

import numpy as np
from natsort import natsorted


def natural(names: Iterable[str]) -> list[str]:
    """Sort 2 before 10. The first sort settles ties such as 007 and 7."""
    return natsorted(sorted(names))


def label(value: object) -> str:
    """A task id, level or class as text; 14.0 reads 14, as it did before a blank made its column decimal."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value)


def listing(names: Iterable[object], most: int = 8, *, quote: bool = True) -> str:
    """
    >>> listing(["a", "b", "c"], most=2)
    "'a', 'b' and 1 more"
    """
    items = [f"'{name}'" if quote else str(name) for name in names]
    if len(items) > most:
        items = [*items[:most], f"{len(items) - most:,} more"]
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def plural(noun: str) -> str:
    if noun.endswith("y") and noun[-2:-1] not in "aeiou":
        return noun[:-1] + "ies"
    return noun + ("es" if noun.endswith(("s", "x", "ch", "sh")) else "s")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun if count == 1 else plural(noun)}"


def capital(text: str) -> str:
    """Unlike str.capitalize, leaves 'ICU ward' as it is."""
    return text[:1].upper() + text[1:]


def rounded(value: float | None, digits: int = 3) -> str:
    """
    >>> [rounded(v) for v in (1234.5, 0.012345, 2.0, float("nan"))]
    ['1,234', '0.0123', '2', '–']
    """
    if value is None or not math.isfinite(value):
        return "–"
    return f"{value:,.0f}" if abs(value) >= 10**digits - 0.5 else f"{value + 0.0:.{digits}g}"

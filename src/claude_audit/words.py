"""How figures are written, in every format."""

from collections.abc import Iterable
from datetime import datetime


def dollars(usd: float | None) -> str:
    if usd is None:
        return "UNKNOWN"
    return "<$0.01" if 0 < usd < 0.005 else f"${usd:,.2f}"


def percent(part: float, whole: float) -> str:
    share = part / whole if whole else 0
    return "<1%" if 0 < share < 0.005 else f"{share:.0%}"


def counted(number: float, noun: str, plural: str = "") -> str:
    return f"{number:,.0f} {noun if round(number) == 1 else plural or noun + 's'}"


def times(number: int) -> str:
    return "once" if number == 1 else f"{number:,} times"


def duration(seconds: float) -> str:
    for size, unit in ((86400, "d"), (3600, "h"), (60, "min")):
        if seconds >= size:
            return f"{round(seconds / size, 1 if seconds < 10 * size else 0):g} {unit}"
    return f"{seconds:.0f} s"


def day(time: float) -> str:
    moment = datetime.fromtimestamp(time)
    return f"{moment.day} {moment:%b %Y}"


def listed(names: Iterable[str], most: int = 3) -> str:
    """Join names as "a, b and c", or as "a, b, c and 4 more"."""
    shown = list(names)
    if len(shown) > most:
        shown[most:] = [f"{len(shown) - most:,} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))

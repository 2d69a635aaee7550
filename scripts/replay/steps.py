"""A step of the replay compares what the audit holds true with what the client does."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

# Runs the step, and gives one line for each difference.
type Step = Callable[[], list[str]]


def differences(expected: Mapping[str, Any], found: Mapping[str, Any]) -> list[str]:
    """One line for each expectation that the client misses."""
    return [mismatch(key, want, found[key]) for key, want in expected.items() if found[key] != want]


def mismatch(what: str, expected: Any, found: Any) -> str:
    return f"{what}: expected {expected}, the client has {found}"


def run_steps(steps: Iterable[tuple[str, Step]]) -> bool:
    """Prints the steps that differ and a count. True if all agree."""
    agreeing = 0
    differing = 0
    for name, step in steps:
        lines = step()
        if lines:
            differing += 1
            print(name, *lines, sep="\n  ", flush=True)
        else:
            agreeing += 1
    print(f"{agreeing} steps agree, {differing} differ")
    return differing == 0

"""Edits that take text out of the start-up memory."""

import json
from collections.abc import Callable

from scripts.replay.client import Observation, holds
from scripts.replay.effect import Effect, Offered
from scripts.replay.mock_api import calling

ORDER = "Always run the tests before every commit."
REFERENCE = "Handles step 7 of the flow"
TEST_ORDER = "Never mock step"
SOURCES = {
    f"{folder}/part_{n}.py": "pass\n" for folder in ("checkout", "app", "lib", "web") for n in range(12)
}
PROJECT = "{ROOT}/home/code/proj"


def memory_with(heading: str, folders: list[str]) -> dict[str, str]:
    """A project whose CLAUDE.md is too large, through one table of the files in `folders`."""
    rows = [
        f"| `{folders[n % len(folders)]}/part_{n % 12}.py` | Handles step {n} of the flow, with its retries |"
        for n in range(300)
    ]
    table = "\n".join(["| File | Job |", "|---|---|", *rows])
    return SOURCES | {"CLAUDE.md": f"# Shop\n\n{ORDER}\n\n## {heading}\n\n{table}\n"}


def with_rules_for_tests() -> dict[str, str]:
    """A project whose CLAUDE.md is too large, through orders that hold for two kinds of test file."""
    rules = "".join(f"- {TEST_ORDER} {n} of the flow, or its retries.\n" for n in range(400))
    tests = {"app/tests/one.py": "pass\n", "web/cart.test.ts": "export {}\n"}
    return SOURCES | tests | {"CLAUDE.md": f"# Shop\n\n{ORDER}\n\n## Test rules\n\n{rules}"}


def copies_at_start_and_end(seen: Observation) -> list[int]:
    """How often the first and the last request hold the rules for tests."""
    return [json.dumps(request).count(f"{TEST_ORDER} 7 of") for request in (seen.first, seen.last)]


def when_sent(*texts: str) -> Callable[[Observation], list[str]]:
    """Measures when each text first reaches the model."""

    def measure(seen: Observation) -> list[str]:
        return [_when(seen, text) for text in texts]

    return measure


def _when(seen: Observation, text: str) -> str:
    if holds(seen.first, text):
        return "at start"
    return "on demand" if holds(seen.last, text) else "never"


EFFECTS = (
    Effect(
        name="move-to-a-scoped-rule",
        files=memory_with("Checkout", ["checkout"]),
        fix=Offered("memory-file-size"),
        script=[calling("Read", file_path=f"{PROJECT}/checkout/part_0.py")],
        measure=when_sent(ORDER, REFERENCE),
        before=["at start", "at start"],
        after=["at start", "on demand"],
    ),
    Effect(
        name="move-orders-to-a-rule-with-two-patterns",
        files=with_rules_for_tests(),
        fix=Offered("memory-file-size"),
        script=[calling("Read", file_path=f"{PROJECT}/web/cart.test.ts")],
        measure=copies_at_start_and_end,
        before=[1, 1],
        after=[0, 1],
    ),
    Effect(
        name="a-rule-that-was-read-first-does-not-load-again",
        files=with_rules_for_tests(),
        fix=Offered("memory-file-size"),
        script=[
            calling("Read", file_path=f"{PROJECT}/.claude/rules/test-rules.md"),
            calling("Read", file_path=f"{PROJECT}/app/tests/one.py"),
        ],
        measure=copies_at_start_and_end,
        before=[1, 1],
        after=[0, 1],
    ),
    Effect(
        name="move-behind-a-pointer",
        files=memory_with("File list", ["app", "lib", "web", "checkout"]),
        fix=Offered("memory-file-size"),
        script=[calling("Read", file_path=f"{PROJECT}/.claude/docs/file-list.md")],
        measure=when_sent(ORDER, REFERENCE),
        before=["at start", "at start"],
        after=["at start", "on demand"],
    ),
    Effect(
        name="rule-paths",
        files=SOURCES | {".claude/rules/checkout.md": f"---\nglobs: checkout/**, web/**\n---\n{REFERENCE}\n"},
        fix=Offered("rule-scope", "paths"),
        script=[calling("Read", file_path=f"{PROJECT}/web/part_0.py")],
        measure=when_sent(REFERENCE),
        before=["at start"],
        after=["on demand"],
    ),
)

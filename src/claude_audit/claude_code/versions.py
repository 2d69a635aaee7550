"""What is true of only some Claude Code versions."""

import re
from typing import Literal

CHECKED_VERSION = "2.1.358"

type Behaviour = Literal[
    "agents-md",
    "deferral-by-default",
    "gateway-stops-deferral",
    "vertex-stops-deferral",
    "subagent-variable-first",
    "subagent-force",
    "ttl-settings",
    "default-model-variable",
]

# The first version with the behaviour, and the first without it.
SPANS: dict[Behaviour, tuple[str, str | None]] = {
    "agents-md": ("2.1.277", None),
    "deferral-by-default": ("2.1.7", None),
    "gateway-stops-deferral": ("2.1.70", "2.1.304"),
    "vertex-stops-deferral": ("2.1.119", "2.1.221"),
    "subagent-variable-first": ("0", "2.1.251"),
    "subagent-force": ("2.1.257", None),
    "ttl-settings": ("2.1.242", None),
    "default-model-variable": ("2.1.236", None),
}


def version_numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"[0-9]{1,9}", version)[:3]))

"""What is true of only some Claude Code versions."""

import re
from typing import Literal

from msgspec import Struct

from claude_audit.model.origin import Origin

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

# Built-in agents, and the model that each declares.
BUILT_IN_AGENTS = {
    "claude": None,
    "Explore": "inherit",
    "general-purpose": None,
    "Plan": "inherit",
    "statusline-setup": "sonnet",
}
AGENTS_WITHOUT_MEMORY = frozenset({"Explore", "Plan"})

# Characters that the built-in skills take of the listing's budget, and with disableBundledSkills.
BUNDLED_SKILLS, ESSENTIAL_SKILLS = 6_400, 275

# Auto-compaction starts this many tokens below the window.
COMPACTION_MARGIN = 33_000


def version_numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"[0-9]{1,9}", version)[:3]))


class Client(Struct, frozen=True):
    version: str = CHECKED_VERSION
    origin: Origin = Origin(note="assumed")

    def has(self, behaviour: Behaviour) -> bool:
        first, end = SPANS[behaviour]
        numbers = version_numbers(self.version)
        return version_numbers(first) <= numbers and (end is None or numbers < version_numbers(end))

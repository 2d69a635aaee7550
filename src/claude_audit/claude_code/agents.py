"""The built-in agents."""

from claude_audit.claude_code.models import INHERIT, SONNET

EXPLORE = "Explore"
PLAN = "Plan"
GENERAL_PURPOSE = "general-purpose"
FORK = "fork"

# Each with the model that it declares.
BUILT_IN_AGENTS = {
    "claude": None,
    EXPLORE: INHERIT,
    GENERAL_PURPOSE: None,
    PLAN: INHERIT,
    "statusline-setup": SONNET,
}
AGENTS_WITHOUT_MEMORY = frozenset({EXPLORE, PLAN})

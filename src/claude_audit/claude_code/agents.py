"""The built-in agents."""

# Built-in agents, and the model that each declares.
BUILT_IN_AGENTS = {
    "claude": None,
    "Explore": "inherit",
    "general-purpose": None,
    "Plan": "inherit",
    "statusline-setup": "sonnet",
}
AGENTS_WITHOUT_MEMORY = frozenset({"Explore", "Plan"})

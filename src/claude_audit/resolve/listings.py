"""Which agents and skills are offered, and how much of each description is sent."""

import unicodedata
from collections.abc import Sequence

from msgspec.structs import replace

from claude_audit.claude_code.agents import AGENTS_WITHOUT_MEMORY, BUILT_IN_AGENTS
from claude_audit.claude_code.listings import BUNDLED_SKILLS, ESSENTIAL_SKILLS
from claude_audit.claude_code.models import Traits
from claude_audit.domain.listings import Agent, Prompt, Skill
from claude_audit.domain.origin import Origin
from claude_audit.domain.settings import Settings
from claude_audit.formats.loose import typed

LONGEST_DESCRIPTION = 1536
BUDGET_FRACTION = 0.01


def offered_agents(own: Sequence[Agent], settings: Settings) -> list[Agent]:
    agents = {
        name: Agent(
            name,
            Origin(note="built in"),
            declared_model=model,
            loads_memory=name not in AGENTS_WITHOUT_MEMORY,
            built_in=True,
            has_frontmatter=False,
        )
        for name, model in BUILT_IN_AGENTS.items()
    }
    agents |= {agent.name: agent for agent in own}
    denied = set(settings.names("permissions", "deny"))
    return [agent for name, agent in agents.items() if denied.isdisjoint((f"Agent({name})", f"Task({name})"))]


def prompts(style: Prompt | None, lead: Agent | None) -> tuple[Prompt, ...]:
    body = Prompt(f"{lead.name} (main agent)", lead.origin, lead.body) if lead else None
    return tuple(prompt for prompt in (style, body) if prompt and prompt.text)


def within_budget(
    skills: Sequence[Skill], settings: Settings, window: int, traits: Traits
) -> tuple[Skill, ...]:
    """Every name is sent. Descriptions go whole or not at all, for the skills used before first."""
    longest = settings.value("skillListingMaxDescChars") or LONGEST_DESCRIPTION
    characters_per_token = 4 if traits.tokenizer == "3.0" else 3
    budget = window * characters_per_token * (settings.value("skillListingBudgetFraction") or BUDGET_FRACTION)
    if variable := settings.number("SLASH_COMMAND_TOOL_CHAR_BUDGET"):
        budget = variable.value
    listed = [skill for skill in skills if skill.listed]
    lines = {skill.name: f"- {skill.label}" for skill in listed}
    budget -= ESSENTIAL_SKILLS if settings.value("disableBundledSkills") else BUNDLED_SKILLS
    budget -= sum(_width(line) + 1 for line in lines.values())
    dropped = set()
    for skill in sorted(
        listed, key=lambda s: -typed(int, settings.state.data, "skillUsage", s.name, "usageCount")
    ):
        text = (
            skill.description if len(skill.description) <= longest else skill.description[: longest - 1] + "…"
        )
        if text and (size := _width(text) + 2) <= budget:
            lines[skill.name] += f": {text}"
            budget -= size
        elif text:
            dropped.add(skill.name)
    return tuple(
        replace(skill, listing=lines.get(skill.name, ""), dropped=skill.name in dropped) for skill in skills
    )


def _width(text: str) -> int:
    return len(text) if text.isascii() else sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in text)

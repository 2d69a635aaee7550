"""Tells the switches of model that a mode made from those that the person made."""

from collections.abc import Collection, Sequence

from claude_audit.claude_code.models import HAIKU, OPUS, SONNET, family
from claude_audit.claude_code.switching import MODEL_COMMAND, PLAN_MODE_NOTICES, PLAN_MODE_TOOLS
from claude_audit.domain import owners
from claude_audit.domain.logs import Request
from claude_audit.domain.spend import Rebuild

PLAN_MODE_SOURCES = frozenset(
    [owners.TOOL + tool for tool in PLAN_MODE_TOOLS] + [owners.REMINDER + kind for kind in PLAN_MODE_NOTICES]
)
# The safety fallback, which no setting turns on, starts from other families or stays within one.
FAMILIES_OF_MODES = frozenset({OPUS, SONNET, HAIKU})


def made_by_modes(switches: Sequence[Rebuild], skills: Collection[str]) -> list[Rebuild]:
    """Those in sessions that show a mode at work, and no /model. A mode's switch back shows nothing."""
    skill_calls = {owners.SKILL + name for name in skills}
    with_a_mode = {one.session.path for one in switches if _shows_a_mode(one, skill_calls)}
    with_the_command = {one.session.path for one in switches if _follows_the_command(one.request)}
    left_to_a_mode = with_a_mode - with_the_command
    return [one for one in switches if one.session.path in left_to_a_mode]


def _follows_the_command(request: Request) -> bool:
    return owners.SKILL + MODEL_COMMAND in request.calls


def _shows_a_mode(switch: Rebuild, skill_calls: set[str]) -> bool:
    """It came with plan mode, with a typed skill, or in mid-turn, when nobody was typing."""
    request = switch.request
    families = {family(switch.previous.model), family(request.model)}
    if len(families) == 1 or not families <= FAMILIES_OF_MODES:
        return False
    if "prompt" not in request.signs:
        return True
    with_plan_mode = any(arrival.source in PLAN_MODE_SOURCES for arrival in request.arrivals)
    return with_plan_mode or not skill_calls.isdisjoint(request.calls)

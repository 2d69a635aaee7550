"""Chooses as many moves as it takes to bring start-up memory under a limit."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from claude_audit.domain.memory import MemoryFile
from claude_audit.domain.memory_plan import Move, Plan
from claude_audit.memory_plan.candidates import Candidate, find_candidates
from claude_audit.memory_plan.drafts import Drafts
from claude_audit.memory_plan.grading import Grade
from claude_audit.memory_plan.pages import Page, read_pages
from claude_audit.memory_plan.project import Project

LEAST_SAVING = 100  # tokens: less is not worth a file
MARGIN = 0.99  # the counts of the parts do not add up exactly to the count of the whole


class Limits(NamedTuple):
    """A plan has to get under `limit`, and gets under `aim` where plain reference is enough."""

    limit: int
    aim: int


class _Option(NamedTuple):
    candidate: Candidate
    move: Move


class Planner:
    """Plans for one project. Nothing is parsed or counted until the first plan is asked for."""

    def __init__(self, project: Project) -> None:
        self._project = project

    def plan(self, files: Sequence[MemoryFile], limits: Limits) -> Plan:
        """Bring `files`, taken together, under the limits."""
        tokens = sum(self._project.count(file.text) for file in files)
        paths = {file.path for file in files}
        options = [option for option in self._options if option.move.source in paths]
        chosen: list[_Option] = []
        for grade, goal in (
            (Grade.REFERENCE, limits.aim),
            (Grade.DESCRIPTION, limits.aim),
            (Grade.EVERYDAY, limits.limit),
            (Grade.GUIDANCE, limits.limit),
        ):
            if tokens > goal:
                ready = [option for option in options if option.candidate.grade <= grade]
                chosen = _add_until(chosen, ready, tokens - goal * MARGIN)
        moves = sorted((option.move for option in chosen), key=lambda move: -move.tokens)
        return Plan(tokens, limits.limit, tuple(moves))

    @cached_property
    def _options(self) -> list[_Option]:
        """Every file's options are drafted together, so that no two plans give one name to two sections."""
        project = self._project
        drafts = Drafts(project)
        pages = read_pages(project.place, project.memory, project.sources)
        options = []
        for page in pages:
            for candidate in find_candidates(page, pages):
                move = drafts.move(candidate) if _is_editable(candidate.page, pages) else None
                if move and move.shrinks_by >= LEAST_SAVING:
                    options.append(_Option(candidate, move))
        return options


def _is_editable(page: Page, pages: Sequence[Page]) -> bool:
    """Claude writes auto memory, an administrator managed memory, and a file sent twice has another fix."""
    if page.file.kind == "auto" or page.file.scope == "managed":
        return False
    return sum(other.real == page.real for other in pages) == 1


def _add_until(chosen: list[_Option], ready: list[_Option], needed: float) -> list[_Option]:
    """Take the largest first, which keeps the plan short."""
    for option in sorted(ready, key=lambda option: -option.move.shrinks_by):
        if sum(taken.move.shrinks_by for taken in chosen) >= needed:
            break
        if not any(taken.candidate.covers(option.candidate) for taken in chosen):
            chosen = [taken for taken in chosen if not option.candidate.covers(taken.candidate)]
            chosen.append(option)
    return chosen

"""Chooses as many moves as it takes to bring start-up memory under a limit."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from claude_audit.domain.memory import MemoryFile
from claude_audit.domain.memory_plan import Limits, LoadedShare, MemoryPlan, Move
from claude_audit.domain.setup import Setup
from claude_audit.memory_plan.candidates import Candidate, find_candidates
from claude_audit.memory_plan.drafts import Drafts
from claude_audit.memory_plan.grading import Grade
from claude_audit.memory_plan.pages import Page, read_pages, routes_of

LEAST_SAVING = 100  # tokens: less is not worth a file
MARGIN = 0.99  # the counts of the parts do not add up exactly to the count of the whole


class _Option(NamedTuple):
    candidate: Candidate
    move: Move


class Planner:
    """Plans for one project. Nothing is parsed or counted until the first plan is asked for."""

    def __init__(self, setup: Setup, loaded_share: LoadedShare) -> None:
        self._setup = setup
        self._loaded_share = loaded_share

    def plan(self, files: Sequence[MemoryFile], limits: Limits, each: Limits | None = None) -> MemoryPlan:
        """Bring `files`, taken together, under `limits`. First, bring every one of them under `each`."""
        chosen: list[_Option] = []
        if each:
            for file in files:
                chosen += self._choose([file], each, [])
        chosen = self._choose(files, limits, chosen)
        moves = sorted((option.move for option in chosen), key=lambda move: -move.tokens)
        return MemoryPlan(self._tokens(files), limits, tuple(moves))

    def _choose(self, files: Sequence[MemoryFile], limits: Limits, chosen: list[_Option]) -> list[_Option]:
        """What moves less readily is taken only to get under the limit itself."""
        tokens = self._tokens(files)
        paths = {file.path for file in files}
        for grade, goal in (
            (Grade.REFERENCE, limits.aim),
            (Grade.DESCRIPTION, limits.aim),
            (Grade.EVERYDAY, limits.limit),
            (Grade.TOPIC, limits.limit),
            (Grade.GUIDANCE, limits.limit),
        ):
            if tokens > goal:
                own = [option for option in self._options if option.move.source in paths]
                ready = [option for option in own if option.candidate.grade <= grade]
                chosen = _add_until(chosen, ready, tokens - goal * MARGIN)
        return chosen

    def _tokens(self, files: Sequence[MemoryFile]) -> int:
        return sum(self._setup.count(file.text) for file in files)

    @cached_property
    def _options(self) -> list[_Option]:
        """Every file's options are drafted together, so that no two plans give one name to two sections."""
        drafts = Drafts(self._setup, self._loaded_share)
        pages = read_pages(self._setup)
        routes = routes_of(pages)
        times_sent = Counter(page.real for page in pages)
        options = []
        for page in pages:
            for candidate in find_candidates(page, routes):
                move = drafts.move(candidate) if _is_editable(candidate.page, times_sent) else None
                if move and move.shrinks_by >= LEAST_SAVING:
                    options.append(_Option(candidate, move))
        return options


def _is_editable(page: Page, times_sent: Counter[Path]) -> bool:
    """Claude writes auto memory, an administrator managed memory, and a file sent twice has another fix."""
    if page.file.kind == "auto" or page.file.scope == "managed":
        return False
    return times_sent[page.real] == 1


def _add_until(chosen: list[_Option], ready: list[_Option], needed: float) -> list[_Option]:
    """Take the largest first, which keeps the plan short."""
    for option in sorted(ready, key=lambda option: -option.move.shrinks_by):
        if sum(taken.move.shrinks_by for taken in chosen) >= needed:
            break
        if _is_worth_taking(option, chosen):
            chosen = [taken for taken in chosen if not option.candidate.covers(taken.candidate)]
            chosen.append(option)
    return chosen


def _is_worth_taking(option: _Option, chosen: list[_Option]) -> bool:
    """Orders do not follow the reference around them out of the file for the sake of a few tokens."""
    if any(taken.candidate.covers(option.candidate) for taken in chosen):
        return False
    covered = sum(taken.move.shrinks_by for taken in chosen if option.candidate.covers(taken.candidate))
    return option.candidate.grade < Grade.TOPIC or option.move.shrinks_by - covered >= LEAST_SAVING

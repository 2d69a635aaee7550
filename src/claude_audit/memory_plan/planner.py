"""Chooses as many moves as it takes to bring start-up memory under a limit."""

from collections import Counter
from collections.abc import Iterable, Sequence
from enum import IntEnum, auto
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from claude_audit.domain.memory import MemoryFile
from claude_audit.domain.memory_plan import Limits, LoadedShare, MemoryPlan, Move
from claude_audit.domain.setup import Setup
from claude_audit.memory_plan.candidates import Candidate, find_candidates
from claude_audit.memory_plan.drafts import Drafts
from claude_audit.memory_plan.grading import Grade
from claude_audit.memory_plan.orders import orders_in
from claude_audit.memory_plan.pages import Page, read_pages, routes_of

LEAST_SAVING = 100  # tokens: less is not worth a file
UNSEEN_DEMAND = 50  # characters: any topic may hold one in words that are not known
MARGIN = 0.99  # the counts of the parts do not add up exactly to the count of the whole


class _Step(IntEnum):
    """The order in which a plan takes moves. The first three are those of `Grade`."""

    REFERENCE = Grade.REFERENCE
    DESCRIPTION = Grade.DESCRIPTION
    EVERYDAY = Grade.EVERYDAY
    ORDERS_TO_A_RULE = auto()
    ORDERS_TO_A_FILE = auto()


class _Option(NamedTuple):
    candidate: Candidate
    move: Move

    @property
    def step(self) -> _Step:
        if not self.move.is_topic:
            return _Step(self.candidate.grade)
        return _Step.ORDERS_TO_A_RULE if self.move.scope else _Step.ORDERS_TO_A_FILE


class Planner:
    """Plans for one project. Nothing is parsed or counted until the first plan is asked for."""

    def __init__(self, setup: Setup, loaded_share: LoadedShare) -> None:
        self._setup = setup
        self._loaded_share = loaded_share

    def plan(
        self, files: Sequence[MemoryFile], goals: Sequence[Limits], each: Limits | None = None
    ) -> MemoryPlan:
        """Bring every file under `each`, and then all together under one of `goals` after another."""
        chosen: list[_Option] = []
        if each:
            for file in files:
                chosen += self._choose([file], each, [])
        for limits in goals:
            chosen = self._choose(files, limits, chosen)
        moves = sorted((option.move for option in chosen), key=lambda move: -move.tokens)
        return MemoryPlan(self._tokens(files), goals[-1], tuple(moves))

    def _choose(self, files: Sequence[MemoryFile], limits: Limits, chosen: list[_Option]) -> list[_Option]:
        """What moves less readily is taken only to get under the limit itself."""
        for step, goal in (
            (_Step.REFERENCE, limits.aim),
            (_Step.DESCRIPTION, limits.aim),
            (_Step.EVERYDAY, limits.limit),
            (_Step.ORDERS_TO_A_RULE, limits.limit),
        ):
            chosen = self._extend(chosen, files, step, goal)
        # Claude may not follow a pointer. That risk is run only to finish the job, or to halve the load.
        bolder = self._extend(chosen, files, _Step.ORDERS_TO_A_FILE, limits.limit)
        tokens = self._tokens(files)
        worth_the_risk = max(limits.limit, (tokens - _moved(chosen)) / 2)
        return bolder if tokens - _moved(bolder) <= worth_the_risk else chosen

    def _extend(
        self, chosen: list[_Option], files: Sequence[MemoryFile], step: _Step, goal: int
    ) -> list[_Option]:
        tokens = self._tokens(files)
        if tokens <= goal:
            return chosen
        paths = {file.path for file in files}
        ready = [option for option in self._options if option.move.source in paths and option.step <= step]
        return _add_until(chosen, ready, tokens - goal * MARGIN)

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
    for option in sorted(ready, key=_preference):
        if _moved(chosen) >= needed:
            break
        if _is_worth_taking(option, chosen):
            chosen = [taken for taken in chosen if not option.candidate.covers(taken.candidate)]
            chosen.append(option)
    return chosen


def _preference(option: _Option) -> tuple[int, float]:
    """The largest reference first, which keeps the plan short. Then what takes the fewest orders along."""
    tokens = option.move.shrinks_by
    if not option.move.is_topic:
        return 0, -tokens
    demanded = orders_in(option.candidate.lines).demanded
    return 1, (demanded + UNSEEN_DEMAND) / tokens


def _is_worth_taking(option: _Option, chosen: list[_Option]) -> bool:
    """Orders do not follow the reference around them out of the file for the sake of a few tokens."""
    if any(taken.candidate.covers(option.candidate) for taken in chosen):
        return False
    covered = _moved(taken for taken in chosen if option.candidate.covers(taken.candidate))
    return not option.move.is_topic or option.move.shrinks_by - covered >= LEAST_SAVING


def _moved(options: Iterable[_Option]) -> int:
    return sum(option.move.shrinks_by for option in options)

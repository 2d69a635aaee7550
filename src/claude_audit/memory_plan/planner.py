"""Chooses as many moves as it takes to bring start-up memory under a limit."""

from collections import Counter
from collections.abc import Iterable, Sequence
from enum import IntEnum, auto
from functools import cached_property
from pathlib import Path

from claude_audit.domain.memory import MemoryFile
from claude_audit.domain.memory_plan import Limits, LoadedShare, MemoryPlan
from claude_audit.domain.setup import Setup
from claude_audit.memory_plan.candidates import find_candidates
from claude_audit.memory_plan.drafts import Draft, Drafts
from claude_audit.memory_plan.grading import Grade
from claude_audit.memory_plan.orders import orders_in
from claude_audit.memory_plan.outline import length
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


class Planner:
    """Plans for one project. Nothing is parsed or counted until the first plan is asked for."""

    def __init__(self, setup: Setup, loaded_share: LoadedShare) -> None:
        self._setup = setup
        self._loaded_share = loaded_share

    def plan(
        self, files: Sequence[MemoryFile], goals: Sequence[Limits], each: Limits | None = None
    ) -> MemoryPlan:
        """Bring every file under `each`, and then all together under one of `goals` after another."""
        chosen: list[Draft] = []
        if each:
            for file in files:
                chosen += self._choose([file], each, [])
        for limits in goals:
            chosen = self._choose(files, limits, chosen)
        moves = sorted((draft.move for draft in chosen), key=lambda move: -move.tokens)
        return MemoryPlan(self._tokens(files), goals[-1], tuple(moves))

    def _choose(self, files: Sequence[MemoryFile], limits: Limits, chosen: list[Draft]) -> list[Draft]:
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
        self, chosen: list[Draft], files: Sequence[MemoryFile], step: _Step, goal: int
    ) -> list[Draft]:
        tokens = self._tokens(files)
        if tokens <= goal:
            return chosen
        paths = {file.path for file in files}
        own = [draft for draft in self._drafts if draft.candidate.source.file.path in paths]
        ready = [draft for draft in own if _step_of(draft) <= step]
        return _add_until(chosen, ready, tokens - goal * MARGIN)

    def _tokens(self, files: Sequence[MemoryFile]) -> int:
        return sum(self._setup.count(file.text) for file in files)

    @cached_property
    def _drafts(self) -> list[Draft]:
        """Every file's moves are drafted together, so that no two plans give one name to two sections."""
        drafts = Drafts(self._setup, self._loaded_share)
        pages = read_pages(self._setup)
        routes = routes_of(pages)
        times_sent = Counter(page.real for page in pages)
        candidates = [candidate for page in pages for candidate in find_candidates(page, routes)]
        editable = [candidate for candidate in candidates if _is_editable(candidate.page, times_sent)]
        return list(filter(None, map(drafts.draft, editable)))


def _is_editable(page: Page, times_sent: Counter[Path]) -> bool:
    """Claude writes auto memory, an administrator managed memory, and a file sent twice has another fix."""
    if page.file.kind == "auto" or page.file.scope == "managed":
        return False
    return times_sent[page.real] == 1


def _step_of(draft: Draft) -> _Step:
    if not draft.candidate.is_topic:
        return _Step(draft.candidate.grade)
    return _Step.ORDERS_TO_A_RULE if draft.scope else _Step.ORDERS_TO_A_FILE


def _add_until(chosen: list[Draft], ready: list[Draft], needed: float) -> list[Draft]:
    for draft in sorted(ready, key=_preference):
        if _moved(chosen) >= needed:
            break
        if _is_worth_taking(draft, chosen):
            chosen = [taken for taken in chosen if not draft.candidate.covers(taken.candidate)]
            chosen.append(draft)
    return chosen


def _preference(draft: Draft) -> tuple[int, float]:
    """The longest reference first, which keeps the plan short. Then what takes the fewest orders along."""
    lines = draft.candidate.lines
    if not draft.candidate.is_topic:
        return 0, -length(lines)
    return 1, (orders_in(lines).demanded + UNSEEN_DEMAND) / length(lines)


def _is_worth_taking(draft: Draft, chosen: list[Draft]) -> bool:
    if any(taken.candidate.covers(draft.candidate) for taken in chosen):
        return False
    gain = draft.move.shrinks_by
    if draft.candidate.is_topic:  # orders do not follow the reference around them for a few tokens
        gain -= _moved(taken for taken in chosen if draft.candidate.covers(taken.candidate))
    return gain >= LEAST_SAVING


def _moved(drafts: Iterable[Draft]) -> int:
    return sum(draft.move.shrinks_by for draft in drafts)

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
LEAST_SCRAP = 40  # tokens: unless it is what gets a file under its limit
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
        tokens = self._tokens(files)
        for step, goal in (
            (_Step.REFERENCE, limits.aim),
            (_Step.DESCRIPTION, limits.aim),
            (_Step.EVERYDAY, limits.limit),
            (_Step.ORDERS_TO_A_RULE, limits.limit),
        ):
            if tokens > goal:
                chosen = _add_until(chosen, self._ready(files, step), tokens - goal * MARGIN)
        if tokens - _moved(chosen) <= limits.limit:
            return chosen
        return _last_resort(chosen, self._ready(files, _Step.ORDERS_TO_A_FILE), tokens, limits.limit)

    def _ready(self, files: Sequence[MemoryFile], step: _Step) -> list[Draft]:
        """The drafts for some files, up to a step."""
        paths = {file.path for file in files}
        own = [draft for draft in self._drafts if draft.candidate.source.file.path in paths]
        return [draft for draft in own if _step_of(draft) <= step]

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


def _last_resort(chosen: list[Draft], ready: list[Draft], tokens: int, limit: int) -> list[Draft]:
    """Claude may not follow a pointer to orders. So they go only to reach the limit or halve the load."""
    needed = tokens - limit * MARGIN
    with_topics = _add_until(chosen, ready, needed)
    if tokens - _moved(with_topics) <= limit:
        return with_topics
    with_scraps = _add_until(with_topics, ready, needed, least=LEAST_SCRAP)
    if tokens - _moved(with_scraps) <= limit:
        return with_scraps
    halves_the_load = tokens - _moved(with_topics) <= (tokens - _moved(chosen)) / 2
    return with_topics if halves_the_load else chosen


def _add_until(
    chosen: list[Draft], ready: list[Draft], needed: float, least: int = LEAST_SAVING
) -> list[Draft]:
    for draft in sorted(ready, key=_preference):
        if _moved(chosen) >= needed:
            break
        if _gain(draft, chosen) >= least:
            chosen = [taken for taken in chosen if not draft.candidate.covers(taken.candidate)]
            chosen.append(draft)
    return chosen


def _preference(draft: Draft) -> tuple[int, float]:
    """The longest reference first, which keeps the plan short. Then what takes the fewest orders along."""
    lines = draft.candidate.lines
    if not draft.candidate.is_topic:
        return 0, -length(lines)
    return 1, (orders_in(lines).demanded + UNSEEN_DEMAND) / length(lines)


def _gain(draft: Draft, chosen: list[Draft]) -> int:
    """Orders do not follow the reference around them for a few tokens, so that reference does not count."""
    if any(taken.candidate.covers(draft.candidate) for taken in chosen):
        return 0
    if not draft.candidate.is_topic:
        return draft.move.shrinks_by
    covered = [taken for taken in chosen if draft.candidate.covers(taken.candidate)]
    return draft.move.shrinks_by - _moved(covered)


def _moved(drafts: Iterable[Draft]) -> int:
    return sum(draft.move.shrinks_by for draft in drafts)

"""Turns memory plans into fixes, for the rules on size."""

from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

from msgspec.structs import replace

from claude_audit.checker import Context, Fix, MemoryFile, Origin
from claude_audit.checks.size_limits import FILE_RULE, limits_of, on_the_way_to
from claude_audit.domain.fix import Saving
from claude_audit.domain.memory_plan import Limits, MemoryPlan, Move
from claude_audit.domain.setup import Setup
from claude_audit.domain.spend import Spend
from claude_audit.spend.memory_costs import MemoryCosts, Part
from claude_audit.words import counted, joined, listed

if TYPE_CHECKING:
    from claude_audit.memory_plan.planner import Planner

PLAN_COMMAND = "`claude-audit memory`"
LEAST_DENT = 0.25  # of what is over the limit
MOST_NAMED = 2  # sections


@lru_cache(maxsize=1)
def _planner(setup: Setup, spend: Spend | None) -> "Planner":
    """The three rules on size plan for the same files, so they share the drafts."""
    from claude_audit.memory_plan.planner import Planner

    return Planner(setup, MemoryCosts(setup, spend).loaded_share)


class MemoryFixes:
    """The plans for one setup, and what they save."""

    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        self._file_limits = limits_of(ctx, FILE_RULE)
        self.costs = MemoryCosts(ctx.setup, ctx.analysis)

    @property
    def planner(self) -> "Planner":
        return _planner(self._ctx.setup, self._ctx.analysis)

    def total_plan(self, limits: Limits) -> MemoryPlan:
        """It starts from each file's own plan, so that the rows of a report agree."""
        goals = on_the_way_to(self._ctx, limits)
        return self.planner.plan(self._ctx.setup.startup_memory, goals, each=self._file_limits)

    def for_file(self, file: MemoryFile) -> Fix:
        """The fix for one file that is over its limit, or close to it."""
        plan = self.planner.plan([file], [self._file_limits])
        return self._moving(plan) if _makes_a_dent(plan) else self._shortening(file, plan)

    def for_total(self, limits: Limits) -> Fix:
        """Where the largest file's own fix is enough, it is that fix, and the two rows fold into one."""
        setup = self._ctx.setup
        largest = max(setup.startup_memory, key=lambda file: setup.count(file.text))
        plan = self.total_plan(limits)
        own = self.planner.plan([largest], [self._file_limits])
        is_enough = plan.shortfall <= own.shortfall
        if plan.moves and plan.moves == own.moves and is_enough:
            return self.for_file(largest)
        return self._moving(plan) if _makes_a_dent(plan) else self._shortening(largest, plan)

    def _moving(self, plan: MemoryPlan) -> Fix:
        only_imports = all(move.kind == "import" for move in plan.moves)
        return Fix(
            edits=tuple(move.edit for move in plan.moves),
            action=self._plan_words(plan.moves),
            kind="cause" if only_imports and not plan.shortfall else "setting",
            trade_off=joined(
                _what_is_left(plan), _orders_that_go(plan.moves), self._permission(plan.moves), by="; "
            ),
            saving=self._saving(plan.moves),
            tokens=sum(move.saves for move in plan.moves),
        )

    def _saving(self, moves: Sequence[Move]) -> Saving | None:
        """Claude is told to read a topic before work on it, and no log shows how often that will be."""
        at_best = self._if_never_read(moves)
        firm = self._if_never_read([move for move in moves if not move.rests_on_pointer])
        if at_best is None or firm == at_best:
            return at_best
        if firm is None:
            return replace(at_best, basis="upper-bound")
        return replace(at_best, usd=firm.usd, low=firm.usd, high=at_best.usd)

    def _if_never_read(self, moves: Sequence[Move]) -> Saving | None:
        files = {file.path: file for file in self._ctx.setup.startup_memory}
        return self.costs.saving([Part(files[move.source], move.saves) for move in moves])

    def _permission(self, moves: Sequence[Move]) -> str | None:
        """A read outside the project needs the user's consent, and `claude -p` refuses it."""
        config = self._ctx.setup.place.config
        folders = [move.edit.to.parent for move in moves if move.kind != "import"]
        outside = next((folder for folder in folders if folder.is_relative_to(config)), None)
        return f"allow Read({self._ctx.where(outside)}/**), or Claude asks each time" if outside else None

    def _shortening(self, file: MemoryFile, plan: MemoryPlan) -> Fix:
        """Little or nothing can move safely, so its owner has to choose."""
        name = self._ctx.where(file.path)
        excess = plan.tokens - plan.limits.aim
        head_start = f"{PLAN_COMMAND} shows {plan.moved:,} that can move" if plan.moves else ""
        if excess >= self._ctx.setup.count(file.text):
            action = f"Cut {counted(excess, 'token')} from the memory files, starting with {name}"
            return Fix(action=action, trade_off=head_start, tokens=excess)
        action = f"Shorten {name} by {counted(excess, 'token')}"
        if file.depth:
            action += ", or stop importing it"
        saving = self.costs.saving([Part(file, excess)])
        return Fix(action=action, trade_off=head_start, saving=saving, tokens=excess)

    def _plan_words(self, moves: Sequence[Move]) -> str:
        if len(moves) == 1:
            return _move_words(self._ctx, moves[0])
        if _is_quickly_said(moves):
            source = self._ctx.where(moves[0].source)
            folder = self._ctx.where(moves[0].edit.to.parent)
            return f"Move {_what_moves(moves)} from {source} to files in {folder}, and name each in its place"
        imports = [self._ctx.where(move.source) for move in moves if move.kind == "import"]
        parts = [move for move in moves if move.kind != "import"]
        steps = []
        if imports:
            steps.append(f"stop importing {listed(imports, most=2)}")
        if parts:
            sources = dict.fromkeys(self._ctx.where(move.source) for move in parts)
            steps.append(f"move {_what_moves(parts)} out of {listed(sources, most=2)}")
        return f"{', and '.join(steps)}, as {PLAN_COMMAND} lists"


def _makes_a_dent(plan: MemoryPlan) -> bool:
    """Moves that leave most of the excess standing are not the fix."""
    return bool(plan.moves) and plan.moved >= LEAST_DENT * (plan.tokens - plan.limits.limit)


def _is_quickly_said(moves: Sequence[Move]) -> bool:
    """Whether a sentence can name every section, and all go the same way."""
    headings = [heading for move in moves for heading in move.headings]
    go_together = all(move.kind == "file" and move.source == moves[0].source for move in moves)
    return go_together and len(set(headings)) == len(headings) <= MOST_NAMED


def _move_words(ctx: Context, move: Move) -> str:
    """One move, in words that are enough to make it."""
    edit = move.edit
    source = ctx.where(move.source)
    if move.kind == "import":
        line = ctx.where(Origin(edit.path, edit.first_line))
        return f"Stop importing {source}: name it without the @ in {line}"
    if move.kind == "block":
        lines = f"lines {edit.first_line} to {edit.last_line} of {source}"
        return f"Move {lines} to a file in {ctx.where(edit.to.parent)}, and name that file in their place"
    moving = f"Move {_what_moves([move])} from {source} to {ctx.where(edit.to)}"
    if move.scope:
        moving += f', with paths: "{move.scope.pattern}"'
    return f"{moving}, and name that file in its place" if edit.pointer else moving


def _what_moves(moves: Sequence[Move]) -> str:
    """A block is not called by its section's name, as that section stays."""
    names = [f'"{heading}"' for move in moves if move.kind != "block" for heading in move.headings]
    blocks = sum(move.kind == "block" for move in moves)
    if len(names) > MOST_NAMED or len(set(names)) < len(names):
        names[1:] = [counted(len(names) - 1, "more section")]
    if blocks:
        names.append(counted(blocks, "block"))
    return listed(names)


def _what_is_left(plan: MemoryPlan) -> str:
    if plan.shortfall:
        return f"then cut {counted(plan.shortfall, 'more token')} yourself to get under the limit"
    was_within_limit = plan.tokens <= plan.limits.limit
    if was_within_limit and plan.tokens_after > plan.limits.aim:
        return f"{counted(plan.tokens_after, 'token')} stay, which is still close to the limit"
    return "then read only on demand"


def _orders_that_go(moves: Sequence[Move]) -> str | None:
    orders = sum(len(move.order_lines) for move in moves)
    return f"check the {counted(orders, 'order')} that would go too" if orders else None

"""Turns memory plans into fixes, for the rules on size."""

from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

from msgspec.structs import replace

from claude_audit.checker import Context, Fix, MemoryFile
from claude_audit.checks.plan_words import ON_DEMAND, PLAN_COMMAND, plan_action, plan_trade_off
from claude_audit.checks.size_limits import FILE_RULE, limits_of, on_the_way_to
from claude_audit.domain.fix import Saving
from claude_audit.domain.memory_plan import Limits, MemoryPlan, Move
from claude_audit.domain.setup import Setup
from claude_audit.domain.spend import Spend
from claude_audit.spend.memory_costs import MemoryCosts, Part
from claude_audit.words import counted, listed

if TYPE_CHECKING:
    from claude_audit.memory_plan.planner import Planner

LEAST_DENT = 0.25  # of what is over the limit


@lru_cache(maxsize=1)
def _planner(setup: Setup, spend: Spend | None) -> "Planner":
    """The three rules on size plan for the same files, so they share the drafts.

    `Setup` and `Spend` compare by identity, so that they can be the key.
    """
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
        imported_code = self._code_that_stays(plan)
        if plan.shortfall and sum(part.tokens for part in imported_code) > plan.moved:
            return self._naming(imported_code)
        own = self.planner.plan([largest], [self._file_limits])
        is_enough = plan.shortfall <= own.shortfall
        if plan.moves and plan.moves == own.moves and is_enough:
            return self.for_file(largest)
        return self._moving(plan) if _makes_a_dent(plan) else self._shortening(largest, plan)

    def _code_that_stays(self, plan: MemoryPlan) -> list[Part]:
        """The imported source files that the plan has no edit for, largest first."""
        setup = self._ctx.setup
        planned = {move.source for move in plan.moves}
        files = [file for file in setup.startup_memory if file.is_code and file.path not in planned]
        parts = [Part(file, setup.count(file.text)) for file in files if file.scope != "managed"]
        return sorted(parts, key=lambda part: -part.tokens)

    def _naming(self, imported: Sequence[Part]) -> Fix:
        """An edit cannot take the @ out of a sentence, as it holds none of the file's text."""
        names = listed((self._ctx.where(part.file.path) for part in imported), most=2)
        return Fix(
            action=f"Stop importing {names}: take out the @ wherever a memory file names such source code",
            kind="cause",
            trade_off=ON_DEMAND,
            saving=self.costs.saving(imported),
            tokens=sum(part.tokens for part in imported),
        )

    def _moving(self, plan: MemoryPlan) -> Fix:
        only_imports = all(move.kind == "import" for move in plan.moves)
        return Fix(
            edits=tuple(move.edit for move in plan.moves),
            action=plan_action(self._ctx, plan.moves),
            kind="cause" if only_imports and not plan.shortfall else "setting",
            trade_off=plan_trade_off(self._ctx, plan),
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


def _makes_a_dent(plan: MemoryPlan) -> bool:
    """Moves that leave most of the excess standing are not the fix."""
    return bool(plan.moves) and plan.moved >= LEAST_DENT * (plan.tokens - plan.limits.limit)

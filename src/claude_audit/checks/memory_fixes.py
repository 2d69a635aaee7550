"""Turns memory plans into fixes, for the rules on size."""

from collections.abc import Sequence

from claude_audit.checker import AMBER, GREEN, RED, Context, Fix, MemoryFile, Origin, Severity
from claude_audit.domain.memory_plan import Limits, MemoryPlan, Move
from claude_audit.memory_plan.planner import Planner
from claude_audit.spend.memory_costs import MemoryCosts, Part
from claude_audit.words import counted, listed

FILE_RULE = "memory-file-size"
TOTAL_RULE = "memory-total-size"


def limits_of(ctx: Context, rule: str) -> Limits:
    """A size rule's limit, and where its AMBER band starts."""
    thresholds = ctx.all_thresholds[rule]
    limit = thresholds["max_tokens"]
    return Limits(limit=int(limit), aim=int(limit * thresholds["warn_share"]))


def against_limits(tokens: int, limits: Limits) -> tuple[Severity, str]:
    """The severity of a size, and the words for it."""
    if tokens > limits.limit:
        return RED, f"over {limits.limit:,} tokens"
    if tokens > limits.aim:
        return AMBER, f"close to {limits.limit:,} tokens"
    return GREEN, f"within {limits.limit:,} tokens"


class MemoryFixes:
    """The plans for one setup, and what they save."""

    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        self._file_limits = limits_of(ctx, FILE_RULE)
        self.costs = MemoryCosts(ctx.setup, ctx.analysis)
        self.planner = Planner(ctx.setup, self.costs.loaded_share)

    def total_plan(self, limits: Limits) -> MemoryPlan:
        """It starts from each file's own plan, so that the rows of a report agree."""
        return self.planner.plan(self._ctx.setup.startup_memory, limits, each=self._file_limits)

    def for_file(self, file: MemoryFile) -> Fix:
        """The fix for one file that is over its limit, or close to it."""
        plan = self.planner.plan([file], self._file_limits)
        return (
            self._moving(plan) if plan.moves else self._shortening(file, plan.tokens - self._file_limits.aim)
        )

    def for_total(self, limits: Limits) -> Fix:
        """Where the largest file's own fix is enough, it is that fix, and the two rows fold into one."""
        setup = self._ctx.setup
        largest = max(setup.startup_memory, key=lambda file: setup.count(file.text))
        plan = self.total_plan(limits)
        if not plan.moves:
            return self._shortening(largest, plan.tokens - limits.aim)
        if not plan.shortfall and plan.moves == self.planner.plan([largest], self._file_limits).moves:
            return self.for_file(largest)
        return self._moving(plan)

    def _moving(self, plan: MemoryPlan) -> Fix:
        files = {file.path: file for file in self._ctx.setup.startup_memory}
        parts = [Part(files[move.source], move.saves) for move in plan.moves]
        only_imports = all(move.kind == "import" for move in plan.moves)
        return Fix(
            edits=tuple(move.edit for move in plan.moves),
            action=self._plan_words(plan.moves),
            kind="cause" if only_imports and not plan.shortfall else "setting",
            trade_off=_what_is_left(plan),
            saving=self.costs.saving(parts),
            tokens=sum(part.tokens for part in parts),
        )

    def _shortening(self, file: MemoryFile, excess: int) -> Fix:
        """Nothing can move safely, so its owner has to choose."""
        name = self._ctx.where(file.path)
        if excess >= self._ctx.setup.count(file.text):
            action = f"Cut {counted(excess, 'token')} from the memory files, starting with {name}"
            return Fix(action=action, tokens=excess)
        action = f"Shorten {name} by {counted(excess, 'token')}"
        if file.depth:
            action += ", or stop importing it"
        return Fix(action=action, saving=self.costs.saving([Part(file, excess)]), tokens=excess)

    def _plan_words(self, moves: Sequence[Move]) -> str:
        if len(moves) == 1:
            return _move_words(self._ctx, moves[0])
        imports = [self._ctx.where(move.source) for move in moves if move.kind == "import"]
        sections = [move for move in moves if move.kind != "import"]
        steps = []
        if imports:
            steps.append(f"stop importing {listed(imports, most=2)}")
        if sections:
            sources = dict.fromkeys(self._ctx.where(move.source) for move in sections)
            steps.append(f"move {_headings(sections)} out of {listed(sources, most=2)}")
        return f"{', and '.join(steps)}, as `claude-audit memory` lists"


def _move_words(ctx: Context, move: Move) -> str:
    """One move, in words that are enough to make it."""
    edit = move.edit
    if move.kind == "import":
        line = ctx.where(Origin(edit.path, edit.first_line))
        return f"Stop importing {ctx.where(move.source)}: name it without the @ in {line}"
    moving = f"Move {_headings([move])} from {ctx.where(move.source)} to {ctx.where(edit.to)}"
    if move.scope:
        return f'{moving}, with paths: "{move.scope.pattern}"'
    return f"{moving}, and name that file in its place"


def _headings(moves: Sequence[Move]) -> str:
    first, *others = [heading for move in moves for heading in move.headings]
    if not others:
        return f'"{first}"'
    return f'"{first}" and {counted(len(others), "more section")}'


def _what_is_left(plan: MemoryPlan) -> str:
    if plan.shortfall:
        return f"still {counted(plan.shortfall, 'token')} too many: shorten the rest yourself"
    was_within_limit = plan.tokens <= plan.limits.limit
    if was_within_limit and plan.tokens_after > plan.limits.aim:
        return f"{counted(plan.tokens_after, 'token')} stay, which is still close to the limit"
    return f"{counted(plan.tokens - plan.tokens_after, 'token')} then load only on demand"

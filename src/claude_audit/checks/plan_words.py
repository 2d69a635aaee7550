"""Sums a memory plan up in a sentence, and says what it gives up."""

from collections.abc import Sequence

from claude_audit.checker import Context, Origin
from claude_audit.domain.memory_plan import MemoryPlan, Move
from claude_audit.words import counted, joined, listed

PLAN_COMMAND = "`claude-audit memory`"
ON_DEMAND = "then read only on demand"
MOST_NAMED = 2  # sections


def plan_action(ctx: Context, moves: Sequence[Move]) -> str:
    """A short plan in full. A longer one in sum, with the command that lists it."""
    if len(moves) == 1:
        return _move_words(ctx, moves[0])
    if _is_quickly_said(moves):
        source = ctx.where(moves[0].source)
        folder = ctx.where(moves[0].edit.to.parent)
        return f"Move {_what_moves(moves)} from {source} to files in {folder}, and name each in its place"
    imports = [ctx.where(move.source) for move in moves if move.kind == "import"]
    parts = [move for move in moves if move.kind != "import"]
    steps = []
    if imports:
        steps.append(f"stop importing {listed(imports, most=2)}")
    if parts:
        sources = dict.fromkeys(ctx.where(move.source) for move in parts)
        steps.append(f"move {_what_moves(parts)} out of {listed(sources, most=2)}")
    return f"{', and '.join(steps)}, as {PLAN_COMMAND} lists"


def plan_trade_off(ctx: Context, plan: MemoryPlan) -> str:
    """What is left to do after the moves, and what to look out for."""
    return joined(_what_is_left(plan), _orders_that_go(plan.moves), _permission(ctx, plan.moves), by="; ")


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
    target = ctx.where(edit.to)
    if move.scope:
        target += f', with paths: "{move.scope.pattern}"'
    elif move.is_block:
        target = f"a file in {ctx.where(edit.to.parent)}"
    if move.is_block:
        lines = f"lines {edit.first_line} to {edit.last_line} of {source}"
        return f"Move {lines} to {target}, and name that file in their place"
    moving = f"Move {_what_moves([move])} from {source} to {target}"
    return f"{moving}, and name that file in its place" if edit.pointer else moving


def _what_moves(moves: Sequence[Move]) -> str:
    """A block is not called by its section's name, as that section stays."""
    names = [f'"{heading}"' for move in moves if not move.is_block for heading in move.headings]
    blocks = sum(move.is_block for move in moves)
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
    return ON_DEMAND


def _orders_that_go(moves: Sequence[Move]) -> str | None:
    orders = sum(len(move.order_lines) for move in moves)
    return f"check the {counted(orders, 'order')} that would go too" if orders else None


def _permission(ctx: Context, moves: Sequence[Move]) -> str | None:
    """A read outside the project needs the user's consent, and `claude -p` refuses it."""
    config = ctx.setup.place.config
    folders = [move.edit.to.parent for move in moves if move.kind != "import"]
    outside = next((folder for folder in folders if folder.is_relative_to(config)), None)
    return f"allow Read({ctx.where(outside)}/**), or Claude asks each time" if outside else None

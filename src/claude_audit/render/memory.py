"""`claude-audit memory`: the import tree, tokens per section, and what to move where."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

from claude_audit.checker import Context
from claude_audit.domain.memory import Loading
from claude_audit.domain.memory_plan import Move
from claude_audit.domain.place import Place
from claude_audit.render.sheet import Chart, Sheet, Table, bar
from claude_audit.views.memory import FileSize, MemoryView, memory_view
from claude_audit.words import counted, joined, listed, percent

HEADINGS: dict[Loading, str] = {
    "startup": "LOADS AT START",
    "on-demand": "LOADS ON DEMAND",
    "never": "DOES NOT LOAD",
}
POINTER_ADVICE = (
    "In place of what goes to docs/, leave a line that names the new file, without an @, "
    "and says when to read it. `--format json` gives each such line."
)
ORDERS_ADVICE = (
    "The orders named above seem to hold only for their own section's subject. "
    "Leave in place any that Claude has to know in every session."
)
MOST_ORDER_LINES = 8
BAR_WIDTH = 20
MOST_SECTIONS = 40
LEAST_TOKENS = 500  # without FILE, smaller files are not broken down


def memory_sheet(ctx: Context, every_section: bool) -> Sheet:
    """`every_section`: break down small files too, and those that do not load at start."""
    view = memory_view(ctx)
    blocks: list[str | Table | Chart] = [*_import_trees(view), *_broken_imports(view)]
    for size in view.files:
        is_large = size.file.loading == "startup" and (size.tokens or 0) >= LEAST_TOKENS
        if size.sections and (every_section or is_large):
            blocks += [f"Sections of {ctx.where(size.file.path)}, largest first:", _sections(size)]
    blocks += [*_plan(view), *_shortfalls(view)]
    return Sheet(_title(view), blocks, _data(view))


def _title(view: MemoryView) -> str:
    setup = view.setup
    title = f"{counted(view.plan.tokens, 'token')} at start in {counted(len(setup.startup_memory), 'file')}"
    title += f" · counted with {setup.tokenizer.name}"
    if setup.tokenizer.foreign:
        title += f" (Claude's counts, not those of {setup.model.value})"
    return title


def _import_trees(view: MemoryView) -> Iterator[Table]:
    for loading, heading in HEADINGS.items():
        rows = [_tree_row(view, size) for size in view.files if size.file.loading == loading]
        if rows:
            yield Table([heading, "TOKENS", ""], rows, frozenset({1}))


def _tree_row(view: MemoryView, size: FileSize) -> list[str]:
    file = size.file
    branch = "  " * (file.depth - 1) + "└ " if file.depth else ""
    return [
        branch + view.setup.place.show(file.path),
        f"{size.tokens:,}" if size.tokens else "–",
        file.reason or bar(size.tokens or 0, view.plan.tokens, BAR_WIDTH),
    ]


def _broken_imports(view: MemoryView) -> Iterator[str]:
    for broken in view.setup.broken_imports:
        yield f"{view.setup.place.where(broken.origin)}: @{broken.target} does not load: {broken.reason}."


def _sections(size: FileSize) -> Table:
    whole = size.tokens or 0
    largest = sorted(size.sections, key=lambda section: -section.tokens)[:MOST_SECTIONS]
    rows = [
        [heading, f"{tokens:,}", percent(tokens, whole), bar(tokens, whole, BAR_WIDTH)]
        for heading, tokens in largest
    ]
    return Table(["SECTION", "TOKENS", "SHARE", ""], rows, frozenset({1, 2}))


def _plan(view: MemoryView) -> Iterator[str | Table]:
    plan = view.plan
    if not plan.moves:
        yield "No section can move safely." if view.is_needed else "No section is worth moving."
        return
    if view.is_needed:
        yield "The plan. Go down each table in order, so that the line numbers hold."
    else:
        yield "Memory is well within its limits. This could still load on demand."
    place = view.setup.place
    in_order = sorted(plan.moves, key=lambda move: (move.edit.path, -move.edit.first_line))
    for path, moves in groupby(in_order, lambda move: move.edit.path):
        yield f"In {place.show(path)}:"
        yield _steps(place, list(moves))
    if any(move.kind in ("file", "block") for move in plan.moves):
        yield POINTER_ADVICE
    if any(move.order_lines for move in plan.moves):
        yield ORDERS_ADVICE
    yield f"At start: {plan.tokens:,} tokens now, {plan.tokens_after:,} after the moves."


def _steps(place: Place, moves: list[Move]) -> Table:
    rows = [[_lines(move), f"{move.tokens:,}", _what(place, move)] for move in moves]
    notes = {
        index: joined(_where_to(place, move), _orders(move), by=". ") for index, move in enumerate(moves)
    }
    return Table(["LINES", "TOKENS", "WHAT"], rows, frozenset({1}), notes)


def _lines(move: Move) -> str:
    edit = move.edit
    if edit.first_line == edit.last_line:
        return str(edit.first_line)
    return f"{edit.first_line}-{edit.last_line}"


def _what(place: Place, move: Move) -> str:
    first, *others = move.headings
    if move.kind == "import":
        return f"the import of {place.show(move.source)}"
    if move.is_block:
        return f'a block under "{first}"' if first else "all between two tags"
    if others:
        return f'"{first}" and {counted(len(others), "section")} after it'
    return f'"{first}"'


def _where_to(place: Place, move: Move) -> str:
    if move.kind == "import":
        return "Name the file without the @"
    step = f"Move to {place.show(move.edit.to)}"
    if not move.scope:
        return step
    step += f', with paths: "{move.scope.pattern}" in its frontmatter'
    return f"{step}, and name it in its place" if move.edit.pointer else step


def _orders(move: Move) -> str | None:
    if not move.order_lines:
        return None
    noun = "an order at line" if len(move.order_lines) == 1 else "orders at lines"
    return f"It holds {noun} {listed(map(str, move.order_lines), most=MOST_ORDER_LINES)}"


def _shortfalls(view: MemoryView) -> Iterator[str]:
    over = [(view.setup.place.show(size.file.path), size.excess) for size in view.files if size.excess]
    if view.plan.shortfall:
        over.append(("All start-up memory", view.plan.shortfall))
    for name, excess in over:
        yield f"{name} stays {counted(excess, 'token')} over its limit."
    if over:
        yield "The rest holds orders, or text that is not plainly reference. Only you can tell what may go."


def _data(view: MemoryView) -> dict[str, Any]:
    return {
        "tokens": view.plan.tokens,
        "tokens_after_moves": view.plan.tokens_after,
        "files": [_file_data(size) for size in view.files],
        "moves": [_move_data(move) for move in view.plan.moves],
    }


def _file_data(size: FileSize) -> dict[str, Any]:
    return {
        "path": size.file.path,
        "loading": size.file.loading,
        "reason": size.file.reason or None,
        "import_depth": size.file.depth,
        "tokens": size.tokens,
        "sections": [section._asdict() for section in size.sections],
    }


def _move_data(move: Move) -> dict[str, Any]:
    return {
        "path": move.source,
        "heading": move.headings[0],
        "headings": move.headings,
        "tokens": move.tokens,
        "to": move.kind,
        "paths": move.scope.pattern if move.scope else None,
        "order_lines": move.order_lines,
        "edit": move.edit.model_dump(),
    }

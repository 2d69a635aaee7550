"""`claude-audit memory`: the import tree, tokens per section, and what to move where."""

from typing import Any

from claude_audit.checker import Context
from claude_audit.domain.memory import MemoryFile
from claude_audit.domain.setup import Setup
from claude_audit.memory_plan.moves import outline, propose_moves
from claude_audit.render.sheet import Chart, Sheet, Table, bar
from claude_audit.words import counted, percent

HEADINGS = {"startup": "LOADS AT START", "on-demand": "LOADS ON DEMAND", "never": "DOES NOT LOAD"}
MOST_SECTIONS = 40
# Without FILE, smaller files are not broken down.
LEAST_TOKENS = 500


def memory_sheet(ctx: Context, every_section: bool) -> Sheet:
    setup = ctx.setup
    show, count, files = setup.place.show, setup.count, setup.memory
    startup = [file for file in files if file.loading == "startup"]
    total = sum(count(file.text) for file in startup)
    blocks: list[str | Table | Chart] = []
    for loading, heading in HEADINGS.items():
        rows = [
            [
                "  " * (file.depth - 1) + "└ " * (file.depth > 0) + show(file.path),
                f"{count(file.text):,}" if file.text else "–",
                file.reason or bar(count(file.text), total, 20),
            ]
            for file in files
            if file.loading == loading
        ]
        if rows:
            blocks.append(Table([heading, "TOKENS", ""], rows, frozenset({1})))
    blocks += [
        f"{setup.place.where(broken.origin)}: @{broken.target} does not load: {broken.reason}."
        for broken in setup.broken_imports
    ]
    entries = [_entry(setup, file) for file in files]
    for file, entry in zip(files, entries, strict=True):
        if entry["sections"] and (
            every_section or (file.loading == "startup" and entry["tokens"] >= LEAST_TOKENS)
        ):
            sections = sorted(entry["sections"], key=lambda section: -section["tokens"])[:MOST_SECTIONS]
            rows = [
                [
                    s["heading"],
                    f"{s['tokens']:,}",
                    percent(s["tokens"], entry["tokens"]),
                    bar(s["tokens"], entry["tokens"], 20),
                ]
                for s in sections
            ]
            blocks += [
                f"Sections of {show(file.path)}, largest first:",
                Table(["SECTION", "TOKENS", "SHARE", ""], rows, frozenset({1, 2})),
            ]
    moves = [(file, move) for file in startup for move in propose_moves(file, setup.tree, count)]
    after = total - sum(move.saving for _, move in moves)
    blocks += [
        f'Move "{move.section.heading}" ({move.tokens:,} tokens) from {show(file.path)} to {move.target}.'
        for file, move in moves[:MOST_SECTIONS]
    ]
    blocks.append(
        f"At start: {total:,} tokens now, {after:,} after the moves."
        if moves
        else "No section is worth moving."
    )
    proposals = [
        {
            "path": file.path,
            "heading": move.section.heading,
            "tokens": move.tokens,
            "to": "rule" if move.paths else "skill",
            "paths": move.paths,
        }
        for file, move in moves
    ]
    note = f" (Claude's counts, not those of {setup.model.value})" if setup.tokenizer.foreign else ""
    title = f"{counted(total, 'token')} at start in {counted(len(startup), 'file')}"
    title += f" · counted with {setup.tokenizer.name}{note}"
    return Sheet(
        title, blocks, {"tokens": total, "tokens_after_moves": after, "files": entries, "moves": proposals}
    )


def _entry(setup: Setup, file: MemoryFile) -> dict[str, Any]:
    return {
        "path": file.path,
        "loading": file.loading,
        "reason": file.reason or None,
        "import_depth": file.depth,
        "tokens": setup.count(file.text) if file.text else None,
        "sections": [
            {"heading": section.heading, "tokens": setup.count(section.text)} for section in outline(file)
        ],
    }

"""Lays out `claude-audit compare`."""

from collections.abc import Iterator
from typing import Any

from claude_audit.claude_code.settings import Setting
from claude_audit.render.data import instant, totals
from claude_audit.render.labels import moment, unpriced_remark
from claude_audit.render.sheet import Block, Sheet, Table, figures
from claude_audit.spend.compare import LEAST_SESSIONS
from claude_audit.views.compare import BeforeAndAfter, Result, Shift, Side, Unit
from claude_audit.words import counted, day, dollars

MOST_SHIFTS = 3  # of each view
LEAST_SHIFT = 0.0005  # dollars: less would be shown as nothing
RANGE_REMARK = (
    "The range is the 95% interval of the change, from how much your sessions differ. "
    "The work differs too, so a change is not proof of its cause."
)
TOO_FEW_REMARK = f"Too few sessions to tell: a range needs {LEAST_SESSIONS} on each side."


def compare_sheet(view: BeforeAndAfter, unfold: bool) -> Sheet:
    """Both sides, each measure with its range, and the owners that changed most."""
    title = f"Before and after {moment(view.moment)} · at API prices"
    return Sheet(title, [*_blocks(view, unfold), *_cleanup_remark(view)], compare_data(view))


def compare_data(view: BeforeAndAfter) -> dict[str, Any]:
    """The JSON, which has the same keys when a side is missing."""
    return {
        "date": instant(view.moment),
        "before": _side_data(view.before) if view.before else None,
        "after": _side_data(view.after) if view.after else None,
        "measures": {result.measure.key: _result_data(result) for result in view.results},
        "changes_per": view.unit_of_work,
        "changes": {name: [shift._asdict() for shift in shifts] for name, shifts in view.shifts.items()},
        "cleanup_period_days": view.cleanup_days,
    }


def _blocks(view: BeforeAndAfter, unfold: bool) -> Iterator[Block]:
    sides = {"Before": view.before, "After": view.after}
    rows = [[name, *_side_cells(side)] for name, side in sides.items() if side]
    if rows:
        yield Table(["", "FROM", "TO", "SESSIONS", "PROMPTS", "REQUESTS", "COST"], rows, figures(1, 6))
    if not (view.before and view.after):
        missing = "after" if view.before else "before"
        yield f"Nothing to compare: no request was logged {missing} that date."
        return
    rows = [_result_cells(result) for result in view.results]
    yield Table(["MEASURE", "BEFORE", "AFTER", "CHANGE", "RANGE", "VERDICT"], rows, figures(1, 4))
    yield from _shift_table(view, None if unfold else MOST_SHIFTS)
    yield from _other_changes(view.before, view.after)
    yield from _range_remarks(view.results)
    yield from dict.fromkeys([*unpriced_remark(view.before.spend), *unpriced_remark(view.after.spend)])


def _side_cells(side: Side) -> list[str]:
    spend = side.spend
    counts = (len(side.tallies), side.prompts, spend.bill.requests)
    return [day(spend.start), day(spend.end), *(f"{count:,}" for count in counts), dollars(spend.bill.usd)]


def _result_cells(result: Result) -> list[str]:
    unit = result.measure.unit
    change = "–" if result.change is None else f"{result.change:+z.0%}"
    bounds = " to ".join(f"{bound:+z.0%}" for bound in result.range or ())
    before = _figure(result.before, unit)
    after = _figure(result.after, unit)
    return [result.measure.name, before, after, change, bounds or "–", result.verdict]


def _figure(value: float | None, unit: Unit) -> str:
    if value is None:
        return "–"
    patterns = {"usd": "${:,.3f}", "tokens": "{:,.0f}", "count": "{:,.1f}"}
    return patterns[unit].format(value)


def _shift_table(view: BeforeAndAfter, most: int | None) -> Iterator[Table]:
    rows = []
    for name, shifts in view.shifts.items():
        shown = [shift for shift in shifts[:most] if abs(shift.difference) >= LEAST_SHIFT]
        if shown:
            rows += [[f"By {name}", "", "", ""], *map(_shift_cells, shown)]
    if rows:
        heading = f"LARGEST CHANGES PER {view.unit_of_work.upper()}"
        yield Table([heading, "BEFORE", "AFTER", "CHANGE"], rows, figures(1, 3))


def _shift_cells(shift: Shift) -> list[str]:
    sign = "+" if shift.difference > 0 else "-"
    difference = sign + _figure(abs(shift.difference), "usd")
    return [f"  {shift.name}", _figure(shift.before, "usd"), _figure(shift.after, "usd"), difference]


def _other_changes(before: Side, after: Side) -> Iterator[str]:
    pairs = {"The main model": (before.model, after.model), "Claude Code": (before.version, after.version)}
    for name, (earlier, later) in pairs.items():
        if earlier and later and earlier != later:
            yield f"{name} changed too: mostly {earlier} before, and {later} after."


def _range_remarks(results: list[Result]) -> Iterator[str]:
    has_enough = [result.verdict != "too few" for result in results]
    if any(has_enough):
        yield RANGE_REMARK
    if not all(has_enough):
        yield TOO_FEW_REMARK


def _cleanup_remark(view: BeforeAndAfter) -> Iterator[str]:
    if view.cleanup_days is not None:
        yield (
            f"Earlier logs may be gone: Claude Code deletes them after {counted(view.cleanup_days, 'day')}. "
            f'Raise "{Setting.CLEANUP_PERIOD_DAYS}" to keep them longer.'
        )


def _side_data(side: Side) -> dict[str, Any]:
    return {
        "start": instant(side.spend.start),
        "end": instant(side.spend.end),
        "sessions": len(side.tallies),
        "prompts": side.prompts,
        **totals(side.spend.bill),
        "model": side.model,
        "client_version": side.version,
    }


def _result_data(result: Result) -> dict[str, Any]:
    return {
        "before": result.before,
        "after": result.after,
        "change": result.change,
        "range": result.range,
        "verdict": result.verdict,
    }

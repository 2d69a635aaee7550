"""`claude-audit usage`: tokens and dollars by day, project, session, model or source."""

from collections.abc import Callable
from datetime import date
from pathlib import Path

from claude_audit.domain.bills import BILL_LINES, Bill
from claude_audit.domain.logs import Request
from claude_audit.domain.place import Place
from claude_audit.domain.spend import Ledger, Spend
from claude_audit.render.data import totals
from claude_audit.render.rows import window_title
from claude_audit.render.sheet import Chart, Sheet, Table, bar
from claude_audit.spend.billing import bills_by
from claude_audit.words import counted, dollars, listed, percent

MOST_ROWS = 25
SHORT_ID = 8
GROUPS: dict[str, Callable[[Ledger, Request], str]] = {
    "day": lambda _, request: date.fromtimestamp(request.time).isoformat(),
    "project": lambda entry, _: entry.session.cwd or str(Path(entry.session.path).parent),
    "session": lambda entry, _: entry.session.id,
    "model": lambda _, request: request.model,
}


def grouped(analysis: Spend, by: str) -> dict[str, Bill]:
    """Days in order, and anything else dearest first."""
    bills = sorted(bills_by(analysis.ledgers, GROUPS[by]).items())
    return dict(bills if by == "day" else sorted(bills, key=lambda item: -(item[1].usd or 0)))


def usage_sheet(analysis: Spend | None, by: str, place: Place, unfold: bool) -> Sheet:
    if not analysis:
        hint = "Try --all-projects, --since all or --logs PATH."
        return Sheet("No session log to read", [hint], {"by": by, "total": None, "rows": []})
    blocks: list[str | Table | Chart]
    if by == "source":
        data = [{"name": name, "usd": usd} for name, usd in analysis.sources.items()]
        blocks = [_source_table(analysis, unfold), *_bill_tables("DOLLARS", [], analysis.bill)]
    else:
        bills = grouped(analysis, by)
        data = [{"name": name, **_figures(bill)} for name, bill in bills.items()]
        shown = list(bills) if unfold or by == "day" else list(bills)[:MOST_ROWS]
        rows = [(_label(name, by, place), bills[name]) for name in shown]
        blocks = [*_bill_tables(by.upper(), rows, analysis.bill)]
        if len(shown) < len(bills):
            blocks.append(f"The totals include {len(bills) - len(shown):,} more (see --all).")
    if analysis.unpriced_models:
        models = listed(sorted(analysis.unpriced_models))
        blocks.append(f"Not priced: {counted(analysis.bill.unpriced, 'request')} to {models}.")
    return Sheet(window_title(analysis), blocks, {"by": by, "total": _figures(analysis.bill), "rows": data})


def _source_table(analysis: Spend, unfold: bool) -> Table:
    shown, largest = list(analysis.sources.items()), max(analysis.sources.values(), default=0)
    if not unfold and (rest := shown[MOST_ROWS:]):
        shown[MOST_ROWS:] = [(f"and {len(rest):,} more (see --all)", sum(usd for _, usd in rest))]
    rows = [
        [name, dollars(usd), percent(usd, analysis.bill.usd or 0), bar(usd, largest, 24)]
        for name, usd in shown
    ]
    return Table(["SOURCE", "COST", "SHARE", ""], rows, frozenset({1, 2}))


def _bill_tables(heading: str, rows: list[tuple[str, Bill]], total: Bill) -> tuple[Table, Table]:
    """Dollars, then tokens."""
    spend, largest = total.usd or 0, max((bill.usd or 0 for _, bill in rows), default=0)
    costs = [[name, *_costs(bill, spend), bar(bill.usd or 0, largest)] for name, bill in rows]
    costs.append(["Total", *_costs(total, spend), ""])
    costs.append(["Share", *(percent(usd, spend) for usd in total.dollars), "", "", ""])
    tokens = [[name, *_tokens(bill)] for name, bill in (*rows, ("Total", total))]
    tokens.append(["Share", *(f"{number / (sum(total.tokens) or 1):.1%}" for number in total.tokens), ""])
    lines, figures = [line.removeprefix("cache ").upper() for line in BILL_LINES], frozenset(range(1, 7))
    return (
        Table([heading, *lines, "COST", "SHARE", ""], costs, figures),
        Table(["TOKENS", *lines, "REQUESTS"], tokens, figures),
    )


def _label(name: str, by: str, place: Place) -> str:
    if by == "project" and Path(name).is_relative_to(place.home):
        return f"~/{Path(name).relative_to(place.home).as_posix()}"
    return name[:SHORT_ID] if by == "session" and name.count("-") == 4 else name


def _figures(bill: Bill) -> dict[str, object]:
    lines = {line.replace(" ", "_"): usd for line, usd in zip(BILL_LINES, bill.dollars, strict=True)}
    return {**totals(bill), "usd_by_line": None if bill.usd is None else lines}


def _costs(bill: Bill, spend: float) -> list[str]:
    if bill.usd is None:
        return [*"––––", "UNKNOWN", "–"]
    return [*map(dollars, bill.dollars), dollars(bill.usd), percent(bill.usd, spend)]


def _tokens(bill: Bill) -> list[str]:
    return [f"{number:,}" for number in (*bill.tokens, bill.requests)]

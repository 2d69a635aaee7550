"""`claude-audit usage`: tokens and dollars by day, project, session, model or source."""

from collections.abc import Callable
from datetime import date
from pathlib import Path

from claude_audit.analysis.ledger import bills_by
from claude_audit.model.logs import Request
from claude_audit.model.place import Place
from claude_audit.model.spend import BILL_LINES, Account, Analysis, Bill
from claude_audit.model.words import counted, dollars, listed, percent
from claude_audit.render.json import totals
from claude_audit.render.rows import window_title
from claude_audit.render.sheet import Chart, Sheet, Table, bar

MOST_ROWS = 25
SHORT_ID = 8
GROUPS: dict[str, Callable[[Account, Request], str]] = {
    "day": lambda _, request: date.fromtimestamp(request.time).isoformat(),
    "project": lambda entry, _: entry.session.cwd or str(Path(entry.session.path).parent),
    "session": lambda entry, _: entry.session.id,
    "model": lambda _, request: request.model,
}


def grouped(analysis: Analysis, by: str) -> dict[str, Bill]:
    """Days in order, and anything else dearest first."""
    bills = sorted(bills_by(analysis.accounts, GROUPS[by]).items())
    return dict(bills if by == "day" else sorted(bills, key=lambda item: -(item[1].usd or 0)))


def usage_sheet(analysis: Analysis | None, by: str, place: Place, unfold: bool) -> Sheet:
    if not analysis:
        return Sheet(
            "No session log to read",
            ["Try --all-projects, --since all or --logs PATH."],
            {"by": by, "total": None, "rows": []},
        )
    bill, spend = analysis.bill, analysis.bill.usd or 0
    blocks: list[str | Table | Chart]
    if by == "source":
        data = [{"name": name, "usd": usd} for name, usd in analysis.sources.items()]
        shown = list(analysis.sources.items())
        if not unfold and len(shown) > MOST_ROWS:
            shown[MOST_ROWS:] = [
                (f"and {len(shown) - MOST_ROWS:,} more (see --all)", sum(usd for _, usd in shown[MOST_ROWS:]))
            ]
        largest = max(analysis.sources.values(), default=0)
        rows = [[name, dollars(usd), percent(usd, spend), bar(usd, largest, 24)] for name, usd in shown]
        blocks = [Table(["SOURCE", "COST", "SHARE", ""], rows, frozenset({1, 2}))]
    else:
        bills = grouped(analysis, by)
        data = [{"name": name, **_figures(each)} for name, each in bills.items()]
        names = list(bills) if unfold or by == "day" else list(bills)[:MOST_ROWS]
        labels = {name: _label(name, by, place) for name in names}
        largest = max(each.usd or 0 for each in bills.values())
        costs = [
            [labels[name], *_costs(bills[name], spend), bar(bills[name].usd or 0, largest)] for name in names
        ]
        tokens = [[labels[name], *_tokens(bills[name])] for name in names]
        headers, figures = (
            [line.removeprefix("cache ").upper() for line in BILL_LINES],
            frozenset(range(1, 7)),
        )
        shares = [percent(usd, spend) for usd in bill.dollars]
        costs += [["Total", *_costs(bill, spend), ""], ["Share", *shares, "", "", ""]]
        tokens += [
            ["Total", *_tokens(bill)],
            ["Share", *(f"{n / (sum(bill.tokens) or 1):.1%}" for n in bill.tokens), ""],
        ]
        blocks = [
            Table([by.upper(), *headers, "COST", "SHARE", ""], costs, figures),
            Table(["TOKENS", *headers, "REQUESTS"], tokens, figures),
        ]
        if len(names) < len(bills):
            blocks.append(f"The totals include {len(bills) - len(names):,} more (see --all).")
    if analysis.unpriced_models:
        blocks.append(
            f"Not priced: {counted(bill.unpriced, 'request')} to {listed(sorted(analysis.unpriced_models))}."
        )
    if analysis.skipped_lines:
        blocks.append(f"{counted(analysis.skipped_lines, 'log line')} could not be read.")
    return Sheet(window_title(analysis), blocks, {"by": by, "total": _figures(bill), "rows": data})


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

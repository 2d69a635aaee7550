"""Lays out `claude-audit usage`."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from claude_audit.domain.bills import BILL_LINES, Bill
from claude_audit.domain.place import Place
from claude_audit.domain.spend import Spend
from claude_audit.render.data import instant, totals
from claude_audit.render.labels import folder_label, moment, session_label, unpriced_remark
from claude_audit.render.rows import window_title
from claude_audit.render.sheet import Block, Sheet, Table, bar, figures
from claude_audit.views import Grouping
from claude_audit.views.usage import Runs, agents_of, amounts_of, bills_of, sessions_of, skills_of
from claude_audit.words import counted, dollars, duration, percent

MOST_ROWS = 25
LINE_HEADERS = [line.removeprefix("cache ").upper() for line in BILL_LINES]
SKILL_REMARK = "A run lasts from the skill's call to the next prompt or skill. Its agents are not included."
FILE_REMARK = (
    "A file costs its reading and every later request that carries it. "
    "Start-up files are in the start-up prefix: see claude-audit memory."
)


class _Layout(NamedTuple):
    blocks: list[Block]
    rows: list[dict[str, Any]]  # for the JSON


def usage_sheet(spend: Spend, by: Grouping, place: Place, unfold: bool) -> Sheet:
    """Only a day's rows are never folded."""
    most = None if unfold or by is Grouping.DAY else MOST_ROWS
    match by:
        case Grouping.SOURCE | Grouping.PRICE | Grouping.FILE:
            layout = _amounts(spend, by, most)
        case Grouping.AGENT:
            layout = _runs(spend, by, agents_of(spend.ledgers), most)
        case Grouping.SKILL:
            layout = _runs(spend, by, skills_of(spend), most)
        case Grouping.SESSION:
            layout = _sessions(spend, most)
        case _:
            layout = _bills(spend, by, place, most)
    data = {"by": by, "total": _figures(spend.bill), "rows": layout.rows}
    return Sheet(window_title(spend), [*layout.blocks, *unpriced_remark(spend)], data)


def _bills(spend: Spend, by: Grouping, place: Place, most: int | None) -> _Layout:
    bills = bills_of(spend, by)
    # Folded hours stay in order, so the dearest are picked first.
    dearest = set(sorted(bills, key=lambda name: -bills[name].dollars.total)[:most])
    shown = [(name, bill) for name, bill in bills.items() if name in dearest]
    if by is Grouping.PROJECT:
        shown = [(folder_label(name, place), bill) for name, bill in shown]
    blocks: list[Block] = [
        _dollar_table(by.upper(), shown, spend.bill),
        _token_table(shown, spend.bill),
        *_left_out(len(bills) - len(shown)),
    ]
    return _Layout(blocks, [{"name": name, **_figures(bill)} for name, bill in bills.items()])


def _sessions(spend: Spend, most: int | None) -> _Layout:
    sessions = sessions_of(spend)
    shown = sessions[:most]
    largest = sessions[0].bill.dollars.total
    rows = [
        [
            session_label(one.id),
            moment(one.start),
            duration(one.end - one.start),
            *_cost(one.bill, spend.bill, largest),
        ]
        for one in shown
    ]
    rows.append(["Total", "", "", *_cost(spend.bill, spend.bill, 0)])
    blocks: list[Block] = [
        Table(["SESSION", "STARTED", "LASTED", "COST", "SHARE", ""], rows, figures(1, 4)),
        _token_table([(session_label(one.id), one.bill) for one in shown], spend.bill),
        *_left_out(len(sessions) - len(shown)),
    ]
    data = [
        {"name": one.id, "start": instant(one.start), "end": instant(one.end), **_figures(one.bill)}
        for one in sessions
    ]
    return _Layout(blocks, data)


def _runs(spend: Spend, by: Grouping, runs: list[Runs], most: int | None) -> _Layout:
    if not runs:
        return _Layout([f"No {by} ran in these logs."], [])
    shown = runs[:most]
    blocks: list[Block] = [runs_table(by.upper(), shown, spend.bill)]
    if len(shown) < len(runs):
        blocks.append(f"And {len(runs) - len(shown):,} more (see --all).")
    if by is Grouping.SKILL:
        blocks.append(SKILL_REMARK)
    return _Layout(blocks, [runs_data(one) for one in runs])


def runs_table(heading: str, runs: list[Runs], whole: Bill) -> Table:
    """Agents or skills, with their shares of `whole`."""
    largest = max(one.bill.dollars.total for one in runs)
    rows = [
        [
            one.name,
            f"{one.runs:,}",
            f"{one.bill.requests:,}",
            dollars(one.usd_per_run),
            *_cost(one.bill, whole, largest),
        ]
        for one in runs
    ]
    return Table([heading, "RUNS", "REQUESTS", "PER RUN", "COST", "SHARE", ""], rows, figures(1, 5))


def runs_data(runs: Runs) -> dict[str, Any]:
    """An agent or a skill, for the JSON."""
    return {"name": runs.name, "runs": runs.runs, "usd_per_run": runs.usd_per_run, **_figures(runs.bill)}


def _amounts(spend: Spend, by: Grouping, most: int | None) -> _Layout:
    amounts = amounts_of(spend, by)
    blocks: list[Block] = [_amount_table(by.upper(), amounts, spend.usd, most)]
    if not amounts:
        blocks = [f"No {by} has a known cost in these logs."]
    if by is Grouping.FILE:
        blocks.append(FILE_REMARK)
    if by is Grouping.SOURCE:
        blocks += [_dollar_table("DOLLARS", [], spend.bill), _token_table([], spend.bill)]
    return _Layout(blocks, [{"name": name, "usd": usd} for name, usd in amounts.items()])


def _amount_table(heading: str, amounts: dict[str, float], whole: float, most: int | None) -> Table:
    shown = list(amounts.items())[:most]
    rest = list(amounts.values())[len(shown) :]
    if rest:
        shown.append((f"and {len(rest):,} more (see --all)", sum(rest)))
    largest = max(usd for _, usd in shown) if shown else 0
    rows = [[name, dollars(usd), percent(usd, whole), bar(usd, largest)] for name, usd in shown]
    return Table([heading, "COST", "SHARE", ""], rows, figures(1, 2))


def _dollar_table(heading: str, bills: list[tuple[str, Bill]], total: Bill) -> Table:
    largest = max((bill.dollars.total for _, bill in bills), default=0)
    rows = [[name, *_lines(bill), *_cost(bill, total, largest)] for name, bill in bills]
    rows.append(["Total", *_lines(total), *_cost(total, total, 0)])
    rows.append(["Share", *(percent(usd, total.dollars.total) for usd in total.dollars), "", "", ""])
    return Table([heading, *LINE_HEADERS, "COST", "SHARE", ""], rows, figures(1, 6))


def _token_table(bills: list[tuple[str, Bill]], total: Bill) -> Table:
    rows = [[name, *_tokens(bill)] for name, bill in [*bills, ("Total", total)]]
    rows.append(["Share", *(f"{share:.1%}" for share in total.tokens.shares()), ""])
    return Table(["TOKENS", *LINE_HEADERS, "REQUESTS"], rows, figures(1, 5))


def _left_out(rows: int) -> Iterator[str]:
    if rows:
        yield f"The totals include {counted(rows, 'cheaper one')} (see --all)."


def _lines(bill: Bill) -> list[str]:
    if bill.usd is None:
        return ["–"] * len(BILL_LINES)
    return [dollars(usd) for usd in bill.dollars]


def _cost(bill: Bill, whole: Bill, largest: float) -> list[str]:
    """The cost, its share and its bar."""
    if bill.usd is None:
        return ["UNKNOWN", "–", ""]
    return [dollars(bill.usd), percent(bill.usd, whole.dollars.total), bar(bill.usd, largest)]


def _tokens(bill: Bill) -> list[str]:
    return [f"{number:,}" for number in (*bill.tokens, bill.requests)]


def _figures(bill: Bill) -> dict[str, Any]:
    by_line = None if bill.usd is None else bill.dollars._asdict()
    return {**totals(bill), "usd_by_line": by_line}

"""The report as one self-contained page."""

from collections.abc import Callable
from datetime import date
from pathlib import Path
from typing import Any

from jinja2 import Environment, StrictUndefined

from claude_audit.domain.bills import BILL_LINES
from claude_audit.domain.logs import SHORT_ID
from claude_audit.domain.report import Report
from claude_audit.domain.spend import Ledger, Spend
from claude_audit.render.rows import HEADERS, rows, title
from claude_audit.render.text import plain
from claude_audit.views import Grouping
from claude_audit.views.usage import bills_of
from claude_audit.words import counted, day, dollars, percent

MOST_BARS = 12
MOST_SESSIONS = 4
CURVE_POINTS = 300


def render(report: Report, unfold: bool) -> str:
    environment = Environment(
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda v: plain(str(v)),
    )
    template = environment.from_string(Path(__file__).with_name("report.html").read_text("utf-8"))
    analysis = report.analysis if report.analysis and report.analysis.bill.usd else None
    dearest = sorted(analysis.of_kind("main"), key=lambda entry: -(entry.bill.usd or 0)) if analysis else []
    return template.render(
        title=title(report),
        headers=HEADERS,
        rows=rows(report, unfold),
        leverage=report.leverage.text,
        startup=_bars(_startup(report), "{:,.0f}".format),
        sources=_bars(analysis.sources, dollars) if analysis else [],
        lines=BILL_LINES,
        days=_days(analysis) if analysis else None,
        sessions=[_curve(entry) for entry in dearest[:MOST_SESSIONS]],
        prices_dated=report.setup.catalog.dated,
        tokenizer=report.setup.tokenizer.name,
    )


def _startup(report: Report) -> dict[str, float]:
    setup = report.setup
    parts: dict[str, float] = {
        setup.place.show(path): tokens for path, tokens in setup.startup_tokens().items()
    }
    parts |= {
        f"MCP server {s.name}": tokens
        for s in setup.mcp_servers
        if s.active and (tokens := setup.server_tokens(s))
    }
    newest = report.analysis and report.analysis.newest
    if newest and (rest := newest.chain.requests[0].context - sum(parts.values())) > 0:
        parts["the rest of the newest session's first request: system prompt, tools, prompt"] = rest
    return parts


def _bars(values: dict[str, float], write: Callable[[float], str]) -> list[dict[str, Any]]:
    items = sorted(values.items(), key=lambda item: -item[1])
    if len(items) > MOST_BARS + 1:
        items[MOST_BARS:] = [
            (f"{len(items) - MOST_BARS:,} more", sum(value for _, value in items[MOST_BARS:]))
        ]
    whole, largest = sum(values.values()), max((value for _, value in items), default=0) or 1
    return [
        {
            "name": name,
            "value": write(value),
            "share": percent(value, whole),
            "width": round(100 * max(0, value) / largest, 1),
        }
        for name, value in items
    ]


def _days(analysis: Spend) -> dict[str, Any]:
    bills = {
        date.fromisoformat(name).toordinal(): bill for name, bill in bills_of(analysis, Grouping.DAY).items()
    }
    first, peak = min(bills), max(bill.usd or 0 for bill in bills.values())
    bars = []
    for ordinal, bill in bills.items():
        top = 100.0
        for line, usd in enumerate(bill.dollars):
            top -= (height := 100 * usd / peak)
            label = f"{date.fromordinal(ordinal)}: {BILL_LINES[line]} {dollars(usd)} of {dollars(bill.usd)}"
            bars.append(
                {
                    "x": ordinal - first,
                    "y": abs(round(top, 2)),
                    "height": round(height, 2),
                    "line": line,
                    "label": label,
                }
            )
    return {
        "bars": bars,
        "span": max(bills) - first + 1,
        "peak": dollars(peak),
        "first": day(analysis.start),
        "last": day(analysis.end),
    }


def _curve(entry: Ledger) -> dict[str, Any]:
    contexts = [r.context for r in entry.requests]
    peak, last = max(r.context for r in entry.requests) or 1, max(1, len(contexts) - 1)
    steps = sorted({*range(0, len(contexts), 1 + len(contexts) // CURVE_POINTS), len(contexts) - 1})
    return {
        "title": f"{entry.session.id[:SHORT_ID]} · {day(entry.session.end)} · {dollars(entry.bill.usd)}",
        "points": " ".join(f"{100 * n / last:.2f},{100 - 100 * contexts[n] / peak:.2f}" for n in steps),
        "rebuilds": [
            {"x": round(100 * r.index / last, 2), "label": f"{r.cause}: {dollars(r.usd)}"}
            for r in entry.rebuilds
        ],
        "peak": f"{peak:,} tokens",
        "length": f"{counted(len(contexts), 'request')}, {counted(len(entry.rebuilds), 'rebuild')}",
    }

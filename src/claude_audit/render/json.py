"""The report as JSON. It is never folded. `schema` holds its shape, and a test holds it to that."""

import json
from datetime import UTC, datetime
from typing import Any

from claude_audit.domain.bills import Bill
from claude_audit.domain.origin import Origin
from claude_audit.domain.report import Report
from claude_audit.domain.setup import Setup
from claude_audit.domain.spend import CAUSES, Spend

SCHEMA_VERSION = 1


def dump(data: dict[str, Any]) -> str:
    return json.dumps({"schema_version": SCHEMA_VERSION, **data}, indent=2, default=str)


def render(report: Report) -> str:
    setup, analysis, base = report.setup, report.analysis, None
    if report.base:
        changes = report.base.changes(setup)
        base = {
            "revision": report.base.revision,
            "added_tokens": sum(after - before for before, after in changes.values()),
            "files": [
                {"path": path, "before": before, "after": after} for path, (before, after) in changes.items()
            ],
        }
    return dump(
        {
            "findings": [finding.model_dump() for finding in report.findings],
            "highest_leverage": {"rule": report.leverage.rule, "text": report.leverage.text},
            "setup": _setup(setup, analysis),
            "usage": analysis and _usage(analysis, setup),
            "base": base,
        }
    )


def instant(time: float) -> str:
    return datetime.fromtimestamp(time, UTC).isoformat(timespec="seconds")


def totals(bill: Bill) -> dict[str, Any]:
    read, write, fresh, output = bill.tokens
    return {
        "requests": bill.requests,
        "input_tokens": fresh,
        "cache_creation_input_tokens": write,
        "cache_read_input_tokens": read,
        "output_tokens": output,
        "usd": bill.usd,
        "unpriced_requests": bill.unpriced,
    }


def _source(origin: Origin) -> str:
    where = str(origin.path or origin.note) + (f":{origin.line}" if origin.line else "")
    return f"{origin.key} in {where}" if origin.kind == "variable" else where


def _setup(setup: Setup, analysis: Spend | None) -> dict[str, Any]:
    in_force = {name: getattr(setup, name) for name in ("deferral", "model", "effort", "cache_ttl")}
    in_force["subagent_cache_ttl"] = setup.subagent_ttl
    return {
        "client_version": {"value": setup.client.version, "source": _source(setup.client.origin)},
        "tokenizer": setup.tokenizer.name,
        **{name: {"value": found.value, "source": _source(found.origin)} for name, found in in_force.items()},
        "memory": [
            {
                "path": f.path,
                "tokens": setup.count(f.text) if f.text else None,
                "loading": f.loading,
                "reason": f.reason or None,
            }
            for f in setup.memory
        ],
        "mcp_servers": [
            {
                "id": server.id,
                "name": server.name,
                "scope": server.scope,
                "source": _source(server.origin),
                "active": server.active,
                "approved": server.approved,
                "tools": server.tools,
                "calls": analysis and analysis.server_calls(server.id),
                "tokens": setup.server_tokens(server),
                "schema_tokens": setup.count(server.loaded_text) if server.loaded_text else None,
            }
            for server in setup.mcp_servers
        ],
        "agents": [
            {
                "name": a.name,
                "built_in": a.built_in,
                "model": a.model,
                "inherits": a.inherits,
                "cache_ttl": a.cache_ttl,
                "tokens": None if a.built_in else setup.count(a.listing),
            }
            for a in setup.agents
        ],
        "skills": [
            {"name": s.name, "listed": s.listed, "tokens": setup.count(s.listing)} for s in setup.skills
        ],
        "hooks": [
            {
                "event": h.event,
                "program": h.program,
                "source": _source(h.origin),
                "trims_output": h.trims_output,
            }
            for h in setup.hooks
        ],
        "schedules": [
            {
                "source": _source(job.origin),
                "kind": job.kind,
                "name": job.name,
                "runs_claude": job.runs_claude,
                "min_gap_seconds": job.cadence.shortest if job.cadence and not job.off else None,
                "max_gap_seconds": job.cadence.longest if job.cadence and not job.off else None,
            }
            for job in setup.jobs
        ],
    }


def _usage(analysis: Spend, setup: Setup) -> dict[str, Any]:
    newest, rebuilds = analysis.newest, analysis.rebuilds
    by_cause = {cause: [rebuild for rebuild in rebuilds if rebuild.cause == cause] for cause in CAUSES}
    return {
        **totals(analysis.bill),
        "start": instant(analysis.start),
        "end": instant(analysis.end),
        "prices_dated": setup.catalog.dated,
        "skipped_lines": analysis.skipped_lines,
        "unpriced_models": analysis.unpriced_models,
        "newest_session": newest
        and {
            "id": newest.session.id,
            **totals(newest.bill),
            "first_context": newest.chain.requests[0].context,
            "last_context": newest.chain.requests[-1].context,
        },
        "rebuilds": {
            cause: {
                "count": len(found),
                "tokens": sum(rebuild.tokens for rebuild in found),
                "usd": None if analysis.bill.usd is None else sum(rebuild.usd for rebuild in found),
            }
            for cause, found in by_cause.items()
        },
        "by_source": analysis.sources,
    }

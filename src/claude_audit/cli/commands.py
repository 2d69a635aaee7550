"""Runs one command. Imports wait until the log workers have started, and until they are needed."""

from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from claude_audit.audit.crashes import crash
from claude_audit.audit.logs import LogReading, start_reading
from claude_audit.audit.options import Options
from claude_audit.cli import console
from claude_audit.cli.arguments import options_from
from claude_audit.domain.problem import UsageError

if TYPE_CHECKING:
    from claude_audit.audit.pipeline import Gathered
    from claude_audit.render.sheet import Sheet
    from claude_audit.render.terminal import Screen

PASSED, FAILED, ERROR = 0, 1, 2

type Given = Mapping[str, Any]


def run(command: str, given: Given) -> int:
    try:
        options = options_from(command, given)
        with console.progress(), start_reading(options) as logs:
            text, status = COMMANDS[command](options, logs, given)
        console.write(text)
    except UsageError as error:
        console.complain(str(error))
        return ERROR
    except Exception as error:
        problem = crash("It", error)
        console.complain(f"{problem.cause} at {problem.origin.note}. Please report this.")
        return ERROR
    return status


def _screen() -> "Screen":
    from claude_audit.render.terminal import Screen

    return Screen(console.width(), console.wants_colour())


def _audit(options: Options, logs: LogReading, given: Given) -> tuple[str, int]:
    from claude_audit.audit.pipeline import run_audit
    from claude_audit.domain.finding import Severity

    output, fail_on = given["output"] or "table", given["fail_on"] or "red"
    render = import_module(f"claude_audit.render.{output}").render
    report = run_audit(options, logs)
    if output == "table":
        text = render(report, _screen(), given["unfold"])
    else:
        text = render(report, given["unfold"]) if output in ("markdown", "html") else render(report)
    failed = fail_on != "never" and report.fails(Severity(fail_on.upper()))
    return text, ERROR if report.crashed else FAILED if failed else PASSED


def _shown(sheet: "Sheet", given: Given) -> tuple[str, int]:
    if (output := given["output"] or "table") not in ("table", "markdown", "json"):
        raise UsageError(f"--format {output} is for the audit only.")
    return sheet.render(output, _screen()), PASSED


def _gather(options: Options, logs: LogReading, area: str) -> "Gathered":
    """These commands have no row for an input that could not be read."""
    from claude_audit.audit.pipeline import gather

    gathered = gather(options, logs, counts_tokens=area == "memory")
    for problem in gathered.case.setup.problems:
        if problem.area == area:
            console.complain(f"{logs.place.where(problem.origin)}: {problem.cause}")
    return gathered


def _memory(options: Options, logs: LogReading, given: Given) -> tuple[str, int]:
    from claude_audit.audit.one_file import with_one_file
    from claude_audit.render.memory import memory_sheet

    gathered = _gather(options, logs, "memory")
    setup = gathered.case.setup
    if given["file"]:
        setup = with_one_file(setup, gathered.facts.settings, Path(given["file"]))
    context = replace(gathered.case, setup=setup).context("memory-file-size")
    return _shown(memory_sheet(context, every_section=bool(given["file"])), given)


def _usage(options: Options, logs: LogReading, given: Given) -> tuple[str, int]:
    from claude_audit.render.usage import usage_sheet

    spend = _gather(options, logs, "cache").case.spend
    return _shown(usage_sheet(spend, str(given["by"] or "day"), logs.place, given["unfold"]), given)


def _session(options: Options, logs: LogReading, given: Given) -> tuple[str, int]:
    from claude_audit.domain.logs import newest_first
    from claude_audit.render.session import session_sheet
    from claude_audit.spend.cuts import restart_of
    from claude_audit.spend.ledger import whole_conversation
    from claude_audit.words import listed

    gathered, wanted = _gather(options, logs, "cache"), given["session_id"] or ""
    case = gathered.case
    found = [
        s
        for s in newest_first(gathered.books.read if wanted else gathered.sessions)
        if s.id.startswith(wanted)
    ]
    analysis = case.spend or case.machine
    if not analysis or not found:
        raise UsageError(
            f"no session {f'starts with {wanted!r}' if wanted else 'log to read'}. Try --all-projects."
        )
    if wanted and len(ids := {session.id for session in found}) > 1 and wanted not in ids:
        raise UsageError(f"{wanted!r} could be {listed(sorted(ids))}.")
    entry = whole_conversation(next((s for s in found if s.id == wanted), found[0]), case.prices)
    restart = restart_of(analysis, case.context("context-length").thresholds)
    window = case.setup.compaction.window
    return _shown(
        session_sheet(entry, analysis, restart, window.value if window else None, console.width()), given
    )


def _explain(options: Options, logs: LogReading, given: Given) -> tuple[str, int]:
    from claude_audit.audit.project import Project
    from claude_audit.audit.registry import load_registry
    from claude_audit.collect.config import require_known
    from claude_audit.render.explain import rule_list, rule_page

    rules = load_registry().rules
    if not (name := given["rule"]):
        return rule_list(rules.values()).render("table", _screen()), PASSED
    require_known(name, rules, "rule")
    changed = Project(logs.place, options).config(rules).thresholds.get(name, {})
    return rule_page(rules[name], rules[name].thresholds | changed), PASSED


COMMANDS = {"audit": _audit, "memory": _memory, "usage": _usage, "session": _session, "explain": _explain}

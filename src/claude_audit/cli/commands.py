"""Runs one command. Imports wait until the log workers have started, and until they are needed."""

from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from claude_audit.audit.logs import start_reading
from claude_audit.cli import console
from claude_audit.cli.arguments import options_from
from claude_audit.domain.problem import UsageError

if TYPE_CHECKING:
    from claude_audit.audit.workspace import Workspace
    from claude_audit.render.sheet import Sheet
    from claude_audit.render.terminal import Screen

PASSED, FAILED, ERROR = 0, 1, 2

_kept_until_exit: list[object] = []  # so that `main` can leave without freeing it

type Given = Mapping[str, Any]


def run(command: str, given: Given) -> int:
    try:
        options = options_from(command, given)
        with console.progress(), start_reading(options, with_logs=command != "explain") as logs:
            from claude_audit.audit.workspace import Workspace

            _kept_until_exit[:] = [workspace := Workspace(options, logs)]
            text, status = COMMANDS[command](workspace, given)
        console.write(text)
    except UsageError as error:
        console.complain(str(error))
        return ERROR
    except Exception as error:
        from claude_audit.audit.registry import crash

        problem = crash("It", error)
        console.complain(f"{problem.cause} at {problem.origin.note}. Please report this.")
        return ERROR
    return status


def _screen() -> "Screen":
    from claude_audit.render.terminal import Screen

    return Screen(console.width(), console.wants_colour())


def _audit(workspace: "Workspace", given: Given) -> tuple[str, int]:
    from claude_audit.audit.judge import audit
    from claude_audit.domain.finding import Severity

    output, fail_on = given["output"] or "table", given["fail_on"] or "red"
    render = import_module(f"claude_audit.render.{output}").render
    report = audit(workspace)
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


def _memory(workspace: "Workspace", given: Given) -> tuple[str, int]:
    from claude_audit.render.memory import memory_sheet

    setup = workspace.setup_of(Path(given["file"])) if given["file"] else workspace.setup
    _warn(workspace, "memory")
    return _shown(memory_sheet(setup, every_section=bool(given["file"])), given)


def _usage(workspace: "Workspace", given: Given) -> tuple[str, int]:
    from claude_audit.render.usage import usage_sheet

    sheet = usage_sheet(workspace.analysis, str(given["by"] or "day"), workspace.place, given["unfold"])
    _warn(workspace, "cache")
    return _shown(sheet, given)


def _session(workspace: "Workspace", given: Given) -> tuple[str, int]:
    from claude_audit.domain.logs import newest_first
    from claude_audit.render.session import session_sheet
    from claude_audit.spend import conversation_of
    from claude_audit.spend.cuts import restart_of
    from claude_audit.words import listed

    analysis, wanted = workspace.analysis, given["session_id"] or ""
    found = [s for s in newest_first(analysis.sessions) if s.id.startswith(wanted)] if analysis else []
    if not analysis or not found:
        raise UsageError(
            f"no session {f'starts with {wanted!r}' if wanted else 'log to read'}. Try --all-projects."
        )
    if wanted and len(ids := {session.id for session in found}) > 1 and wanted not in ids:
        raise UsageError(f"{wanted!r} could be {listed(sorted(ids))}.")
    entry = conversation_of(next((s for s in found if s.id == wanted), found[0]), workspace.prices)
    restart, window = (
        restart_of(analysis, workspace.thresholds["context-length"]),
        workspace.setup.compact_window,
    )
    _warn(workspace, "cache")
    return _shown(
        session_sheet(entry, analysis, restart, window.value if window else None, console.width()), given
    )


def _explain(workspace: "Workspace", given: Given) -> tuple[str, int]:
    from claude_audit.collect.config import require_known
    from claude_audit.render.explain import rule_list, rule_page

    rules = workspace.registry.rules
    if not (name := given["rule"]):
        return rule_list(rules.values()).render("table", _screen()), PASSED
    require_known(name, rules, "rule")
    return rule_page(rules[name], workspace.thresholds[name]), PASSED


def _warn(workspace: "Workspace", area: str) -> None:
    """These commands have no row for an input that could not be read."""
    for problem in workspace.log_problems if area == "cache" else workspace.setup.problems:
        if area == problem.area:
            console.complain(f"{workspace.place.where(problem.origin)}: {problem.cause}")


COMMANDS = {"audit": _audit, "memory": _memory, "usage": _usage, "session": _session, "explain": _explain}

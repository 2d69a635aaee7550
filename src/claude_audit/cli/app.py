"""The commands and their options. Nothing heavy is imported until one of them runs."""

from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from claude_audit import __version__

Format = StrEnum("Format", ["table", "markdown", "json", "sarif", "github", "html"])
SheetFormat = StrEnum("SheetFormat", ["table", "markdown", "json"])
FailOn = StrEnum("FailOn", ["red", "amber", "never"])
Scope = StrEnum("Scope", ["all", "project"])
By = StrEnum("By", ["day", "project", "session", "model", "source"])

HELP = """Audit a Claude Code setup for token waste. It only reads.

\b
Audit this project, priced from your own logs:
  claude-audit
Gate a pull request on what it adds to every request:
  claude-audit --scope project --base origin/main
See where the money went:
  claude-audit usage --by source

Exit status: 0 passed, 1 the gate failed, 2 bad usage, bad config or a crash.
"""

app = typer.Typer(
    help=HELP,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

Directory = Annotated[Path | None, typer.Option("-C", metavar="DIR", help="As for a session started in DIR.")]
Home = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="Another home. This shell's variables and crontab are then left out."),
]
Root = Annotated[
    Path | None,
    typer.Option(
        metavar="DIR", help="Treat DIR as / for system files and parent folders (CLAUDE_AUDIT_ROOT)."
    ),
]
Logs = Annotated[
    list[Path] | None, typer.Option(metavar="PATH...", help="Read these logs instead of this project's.")
]
AllProjects = Annotated[bool, typer.Option("--all-projects", help="Read the logs of every project.")]
Since = Annotated[
    str | None,
    typer.Option(metavar="30d|DATE|all", help="The window. Default: the 30 days up to the newest request."),
]
Unfold = Annotated[bool, typer.Option("--all", help="Show every row, unfolded.")]
ClaudeVersion = Annotated[
    str | None, typer.Option(metavar="V", help="Assume this Claude Code version, not the log's.")
]
Tokenizer = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="Count with this tiktoken encoding, for a non-Claude model."),
]
ScopeOption = Annotated[
    Scope | None, typer.Option(help="project: only what the repository shares, for CI. Default: all.")
]
AsSheet = Annotated[SheetFormat | None, typer.Option("--format", help="Default: table.")]


def command() -> Callable[..., object]:
    """The application without --install-completion, which would write into the home."""
    built = typer.main.get_command(app)
    built.params = [option for option in built.params if option.name != "install_completion"]
    return built


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"claude-audit {__version__}")
        raise typer.Exit


def _run(ctx: typer.Context) -> None:
    """An option may stand before the command or after it."""
    from claude_audit.cli.commands import run

    given = dict(ctx.parent.params) if ctx.parent else {}
    given |= {name: value for name, value in ctx.params.items() if value or name not in given}
    raise typer.Exit(run(ctx.info_name or "" if ctx.parent else "audit", given))


@app.callback(invoke_without_command=True)
def audit(
    ctx: typer.Context,
    directory: Directory = None,
    output: Annotated[Format | None, typer.Option("--format", help="Default: table.")] = None,
    unfold: Unfold = False,
    fail_on: Annotated[
        FailOn | None, typer.Option(help="The severity that gives exit status 1. Default: red.")
    ] = None,
    scope: ScopeOption = None,
    base: Annotated[
        str | None,
        typer.Option(metavar="REF", help="Compare with a git revision. Only new or worse findings fail."),
    ] = None,
    only: Annotated[
        list[str] | None, typer.Option(metavar="AREA|RULE", help="Report only this. Repeatable.")
    ] = None,
    since: Since = None,
    logs: Logs = None,
    all_projects: AllProjects = False,
    home: Home = None,
    root: Root = None,
    claude_version: ClaudeVersion = None,
    probe_mcp: Annotated[
        bool, typer.Option("--probe-mcp", help="Start approved MCP servers and count their tools.")
    ] = False,
    tokenizer: Tokenizer = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    if ctx.invoked_subcommand is None:
        _run(ctx)


@app.command()
def memory(
    ctx: typer.Context,
    file: Annotated[Path | None, typer.Argument(help="Only this file and its imports.")] = None,
    directory: Directory = None,
    output: AsSheet = None,
    scope: ScopeOption = None,
    home: Home = None,
    root: Root = None,
    claude_version: ClaudeVersion = None,
    tokenizer: Tokenizer = None,
) -> None:
    """Tokens per file and section, and what to move."""
    _run(ctx)


@app.command()
def usage(
    ctx: typer.Context,
    by: Annotated[By | None, typer.Option(help="Default: day.")] = None,
    directory: Directory = None,
    output: AsSheet = None,
    unfold: Unfold = False,
    since: Since = None,
    logs: Logs = None,
    all_projects: AllProjects = False,
    home: Home = None,
    root: Root = None,
) -> None:
    """Tokens and dollars, grouped."""
    _run(ctx)


@app.command()
def session(
    ctx: typer.Context,
    session_id: Annotated[
        str | None, typer.Argument(metavar="[ID]", help="The start of its id. Default: the newest.")
    ] = None,
    directory: Directory = None,
    output: AsSheet = None,
    since: Since = None,
    logs: Logs = None,
    all_projects: AllProjects = False,
    home: Home = None,
    root: Root = None,
) -> None:
    """One session's growth, and when to cut it."""
    _run(ctx)


@app.command()
def explain(
    ctx: typer.Context, rule: Annotated[str | None, typer.Argument(help="Default: list the rules.")] = None
) -> None:
    """What a rule measures, and its fix."""
    _run(ctx)

"""What every command has in common: its arguments, its errors, its output and its exit status."""

from collections.abc import Callable
from typing import NamedTuple, NoReturn

import typer

from claude_audit.audit.crashes import crash
from claude_audit.cli import console
from claude_audit.cli.arguments import Arguments, arguments_of
from claude_audit.domain.problem import UsageError

PASSED = 0
FAILED = 1
ERROR = 2


class Outcome(NamedTuple):
    """What a command prints, and its exit status."""

    text: str
    status: int = PASSED


type Command = Callable[[typer.Context], NoReturn]


def takes[A: Arguments](kind: type[A]) -> Callable[[Callable[[A], Outcome]], Command]:
    """Makes a command of a function from its typed arguments to its outcome."""

    def as_command(work: Callable[[A], Outcome]) -> Command:
        def command(ctx: typer.Context) -> NoReturn:
            raise typer.Exit(_run(work, arguments_of(ctx, kind)))

        return command

    return as_command


def _run[A](work: Callable[[A], Outcome], arguments: A) -> int:
    try:
        with console.progress():
            outcome = work(arguments)
        console.write(outcome.text)
    except UsageError as error:
        console.complain(str(error))
        return ERROR
    except Exception as error:
        problem = crash("It", error)
        console.complain(f"{problem.cause} at {problem.origin.note}. Please report this.")
        return ERROR
    return outcome.status

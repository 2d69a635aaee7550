"""A git command that answers many questions, so that each does not cost a process."""

import weakref
from contextlib import suppress
from pathlib import Path
from subprocess import Popen
from typing import IO

from claude_audit.system.programs import Programs


class Batch:
    """Starts with the first question, and again after `close`. It ends with its owner at the latest."""

    def __init__(self, programs: Programs, repository: Path, *arguments: str) -> None:
        self._programs = programs
        self._repository = repository
        self._arguments = arguments
        self._running: list[Popen[bytes]] = []
        weakref.finalize(self, _end, self._running)

    def ask(self, question: bytes) -> IO[bytes]:
        """The stream that holds the answer. Read all of it, or else `close`. It is empty if git has died."""
        if not self._running:
            self._running.append(self._programs.start_git(self._repository, *self._arguments))
        (process,) = self._running
        assert process.stdin and process.stdout
        with suppress(BrokenPipeError):
            process.stdin.write(question)
            process.stdin.flush()
        return process.stdout

    def close(self) -> None:
        """End the process, with whatever it still had to say."""
        _end(self._running)


def _end(running: list[Popen[bytes]]) -> None:
    while running:
        with suppress(BrokenPipeError), running.pop() as process:
            process.kill()

"""The only two programs that the audit starts: `crontab -l` and read-only `git`."""

import os
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path

from claude_audit.system.files import Refused

CRONTAB_SECONDS = 5
GIT_SECONDS = 30
# A repository's own config could otherwise make git run a program, fetch or write.
_SAFE_GIT = ("--no-optional-locks", "-c", "core.fsmonitor=false", "-c", "protocol.allow=never")


class Programs:
    def __init__(self, environment: Mapping[str, str]) -> None:
        self._environment = {k: v for k, v in environment.items() if k not in ("GIT_DIR", "GIT_WORK_TREE")}
        self._environment |= {"LC_ALL": "C", "GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""}

    def crontab(self) -> str:
        """The user's crontab. It is empty when there is none, or no `crontab` program."""
        if not (program := self._find("crontab")):
            return ""
        done = self._run([program, "-l"], CRONTAB_SECONDS)
        if done.returncode and b"no crontab" not in done.stderr and b"No such file" not in done.stderr:
            raise Refused(f"crontab -l ended with status {done.returncode}")
        return done.stdout.decode("utf-8-sig", "replace")

    def git(self, repository: Path, *arguments: str) -> bytes:
        done = self._run(self._git(repository, *arguments), GIT_SECONDS)
        if done.returncode:
            raise Refused(f"git {arguments[0]} ended with status {done.returncode}")
        return done.stdout

    def start_git(self, repository: Path, *arguments: str) -> subprocess.Popen[bytes]:
        command, pipe = self._git(repository, *arguments), subprocess.PIPE
        return subprocess.Popen(
            command, env=self._environment, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL
        )

    def _git(self, repository: Path, *arguments: str) -> list[str]:
        if not (program := self._find("git")):
            raise Refused("git is not installed")
        return [program, "-C", str(repository), *_SAFE_GIT, *arguments]

    def _find(self, name: str) -> str | None:
        # Relative entries of PATH would find a program inside the audited project.
        folders = filter(os.path.isabs, self._environment.get("PATH", os.defpath).split(os.pathsep))
        file_name = f"{name}.exe" if os.name == "nt" else name
        return next(filter(None, (shutil.which(os.path.join(folder, file_name)) for folder in folders)), None)

    def _run(self, command: list[str], seconds: int) -> subprocess.CompletedProcess[bytes]:
        try:
            return subprocess.run(
                command, env=self._environment, stdin=subprocess.DEVNULL, capture_output=True, timeout=seconds
            )
        except subprocess.TimeoutExpired:
            raise Refused(f"{Path(command[0]).name} gave no answer in {seconds} s") from None

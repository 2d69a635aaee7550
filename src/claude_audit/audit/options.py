"""What the command line and the environment ask for."""

from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct

from claude_audit.domain.logs import Session, Window


class Options(Struct, frozen=True, kw_only=True):
    directory: Path
    home: Path | None
    environment: Mapping[str, str]  # this process's
    platform: str
    now: float
    other_home: bool = False  # the environment and the crontab are then not the audited user's
    root: Path | None = None
    project_only: bool = False
    logs: tuple[Path, ...] = ()
    all_projects: bool = False
    whole_machine: bool = True  # other projects' logs are read too, for their share and what they hold
    session: str | None = None  # the start of an id: its log is read whatever its age
    window: Window = Window()
    claude_version: str | None = None
    tokenizer: str | None = None
    probe_mcp: bool = False
    base: str | None = None
    only: tuple[str, ...] = ()

    @property
    def shell(self) -> Mapping[str, str]:
        """The variables that Claude Code would inherit."""
        return {} if self.other_home or self.project_only else self.environment

    def audits(self, session: Session) -> bool:
        """Whether the session belongs to the audited spend, and not only to the machine's."""
        return session.in_project or self.all_projects or bool(self.logs)

"""Turns the parsed arguments and the environment into options, or refuses them."""

import os
import re
import sys
import time
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import Any

from claude_audit.audit.options import Options
from claude_audit.domain.logs import Window
from claude_audit.domain.problem import UsageError

SPAN_UNITS = {"h": 3600, "d": 86_400, "w": 7 * 86_400}


def options_from(command: str, given: Mapping[str, Any]) -> Options:
    environment = dict(os.environ)
    project_only = given["scope"] == "project"
    for name in ("logs", "all_projects", "home", "probe_mcp"):
        if project_only and given[name]:
            raise UsageError(f"--scope project reads only the repository: drop --{name.replace('_', '-')}.")
    if (version := given["claude_version"]) and not re.fullmatch(r"v?[0-9]+\.[0-9]+\.[0-9]+", version):
        raise UsageError("--claude-version takes a version such as 2.1.358.")
    for path in given["logs"] or ():
        if not os.path.exists(path):
            raise UsageError(f"--logs: {path} does not exist.")
    own_home = environment.get("USERPROFILE" if sys.platform == "win32" else "HOME")
    return Options(
        directory=_folder("-C", given["directory"] or ".") or Path(),
        home=_folder("--home", given["home"]) or (Path(own_home) if own_home else None),
        environment=environment,
        platform=sys.platform,
        now=0 if project_only else time.time(),
        other_home=bool(given["home"]),
        root=_folder("--root", given["root"] or environment.get("CLAUDE_AUDIT_ROOT")),
        project_only=project_only,
        logs=tuple(map(Path, given["logs"] or ())),
        all_projects=given["all_projects"],
        window=_window(given["since"] or "30d"),
        session=given.get("session_id"),
        whole_machine=command == "audit" or bool(given.get("session_id")),
        claude_version=version and version.removeprefix("v"),
        tokenizer=given["tokenizer"],
        probe_mcp=given["probe_mcp"],
        base=given["base"],
        only=tuple(name.strip().lower() for names in given["only"] or () for name in names.split(",")),
    )


def _folder(option: str, name: str | Path | None) -> Path | None:
    if name and not os.path.isdir(name):
        raise UsageError(f"{option}: {name} is not a folder.")
    return Path(name) if name else None


def _window(since: str) -> Window:
    if since.lower() == "all":
        return Window()
    if span := re.fullmatch(r"([0-9]{1,6})([hdw])", since.lower()):
        return Window(span=int(span[1]) * SPAN_UNITS[span[2]])
    try:
        return Window(start=datetime.fromisoformat(since).timestamp())
    except (ValueError, OverflowError, OSError):
        raise UsageError("--since takes a span such as 30d, a date such as 2026-12-01, or all.") from None

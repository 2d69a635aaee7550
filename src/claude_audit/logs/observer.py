"""Gathers what a main log says of the setup: tools, deferral, memory files and loops."""

import json
from typing import Any

from claude_audit.claude_code.records import Attachment, Record, ToolInput
from claude_audit.claude_code.tools import server_id
from claude_audit.domain.logs import WAKE_UPS, LoggedLoop, LoggedServer, Observed
from claude_audit.formats.loose import dig, strings, typed

SHORTEST_WAKE_UP, LONGEST_WAKE_UP = 60, 3600


def server_of(tool: str) -> str | None:
    return tool.split("__")[1] if tool.startswith("mcp__") else None


class Observer:
    def __init__(self) -> None:
        self.observed = Observed()
        self.fired: str | None = None  # the job that the newest fire belongs to
        self._tool_names: list[str] | None = None
        self._crons: dict[str, str] = {}

    def shape(self, shape: Any) -> bool:
        """Take in a request's tool list, and say whether it changed."""
        tools = [tool for tool in typed(list, shape, "tools") if not dig(tool, "defer_loading")]
        names = [typed(str, tool, "name") for tool in tools]
        if not names:
            return False  # a side request, such as the one for a title
        observed, deferral = self.observed, "ToolSearch" in names
        observed.deferral_refused = not deferral and bool(observed.deferral or observed.deferral_refused)
        observed.deferral = deferral
        schemas: dict[str, list[str]] = {}
        for name, tool in zip(names, tools, strict=True):
            if server := server_of(name):
                self._server(server).tools.add(name)
                schemas.setdefault(server, []).append(
                    json.dumps(tool, separators=(",", ":"), ensure_ascii=False)
                )
        for server, texts in schemas.items():
            self._server(server).schemas = "\n".join(texts)
        changed = self._tool_names not in (None, names)
        self._tool_names = names
        return changed

    def attachment(self, attachment: Attachment) -> None:
        observed, kind = self.observed, attachment.type
        if kind == "deferred_tools_delta":
            if self._tool_names is None:
                observed.deferral = True
            for name in attachment.addedNames or ():
                if server := server_of(name):
                    self._server(server).tools.add(name)
        elif kind == "mcp_instructions_delta":
            for name, text in zip(attachment.addedNames or (), attachment.addedBlocks or (), strict=False):
                self._server(server_id(name)).instructions = text
        elif kind == "instructions" and observed.memory is None:
            observed.memory = [typed(str, file, "path") for file in typed(list, attachment.files)]
        elif kind == "session_cron_carry":
            for task in strings(attachment.ended):
                self._loop(task).ended = True

    def call(self, tool_id: str, name: str, arguments: ToolInput) -> None:
        if name == "CronCreate" and isinstance(arguments.cron, str):
            self._crons[tool_id] = arguments.cron
        elif name == "ScheduleWakeup" and isinstance(arguments.delaySeconds, int):
            self._loop(WAKE_UPS).delays.append(
                min(max(arguments.delaySeconds, SHORTEST_WAKE_UP), LONGEST_WAKE_UP)
            )
        elif name == "Monitor" or arguments.run_in_background is True:
            self.observed.background_jobs += 1

    def task_created(self, tool_id: str, result: Any) -> None:
        if task := typed(str, result, "id"):
            loop = self._loop(task)
            loop.cron, loop.recurring = self._crons.get(tool_id), dig(result, "recurring") is not False

    def fire(self, record: Record) -> None:
        # A wake-up's cron is one clock time, and no period.
        is_wake_up = record.taskKind == "loop"
        self.fired = WAKE_UPS if is_wake_up else record.taskId or "a task"
        loop = self._loop(self.fired)
        loop.fires += 1
        loop.cron = None if is_wake_up else loop.cron or record.cron

    def _server(self, name: str) -> LoggedServer:
        if name not in self.observed.servers:
            self.observed.servers[name] = LoggedServer(set())
        return self.observed.servers[name]

    def _loop(self, task: str) -> LoggedLoop:
        return self.observed.loops.setdefault(task, LoggedLoop())

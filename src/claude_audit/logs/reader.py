"""Reduces one log file to requests. It is the audit's hot path: a gigabyte is 400,000 records."""

import json
import re
from collections.abc import Callable
from datetime import datetime
from typing import Any

import msgspec

from claude_audit.claude_code.records import Attachment, Block, Iteration, Message, Record, ToolInput, Usage
from claude_audit.domain import logs
from claude_audit.domain.logs import Chain, ChainKind, Request
from claude_audit.formats.loose import dig, typed
from claude_audit.logs.commands import command_label
from claude_audit.logs.observer import Observer, server_of

AGENT_TOOLS = ("Agent", "Task")
STDOUT_REACHES_MODEL = ("SessionStart", "UserPromptSubmit", "UserPromptExpansion")
# An image's bytes say nothing of its tokens, so no single result outweighs the longest text.
HEAVIEST_RESULT = 60_000

_RESULTS_TO_READ = frozenset(logs.TOOL + name for name in ("ToolSearch", "CronCreate", *AGENT_TOOLS))
_SLASH_COMMAND = re.compile(r"<command-name>/?([\w:.-]{1,100})<")
_NO_INPUT = ToolInput()
_decode_iterations = msgspec.json.Decoder(list[Iteration], strict=False).decode


class _Thread:
    """A chain in the making, and what has come since its last request."""

    __slots__ = ("agent", "arrivals", "calls", "compacted", "job", "requests", "tools_changed")

    def __init__(self) -> None:
        self.requests: list[Request] = []
        self.arrivals: dict[str, int] = {}
        self.calls: tuple[str, ...] = ()
        self.compacted = self.tools_changed = False
        self.job: str | None = None
        self.agent: str | None = None

    def add(self, name: str, size: int) -> None:
        self.arrivals[name] = self.arrivals.get(name, 0) + size


class Reader:
    def __init__(self, is_subagent: bool) -> None:
        self.observer = Observer()
        self.agent_types: dict[str, str] = {}  # by agent id
        self.undated = 0
        self._is_subagent = is_subagent
        self._own = _Thread()
        self._inline: dict[str, _Thread] = {}  # subagents inside a main file, by agent id or first uuid
        self._inline_by_uuid: dict[str | None, _Thread] = {}
        self._copies: dict[str, _Thread] = {}
        self._side_calls: dict[str, Chain] = {}
        self._replies: dict[tuple[Any, ...], Request] = {}
        self._tools: dict[str | None, str] = {}  # what each call's result counts as
        self._agent_calls: dict[str | None, str] = {}
        self._call_model = ""
        self._handlers: dict[str | None, Callable[[Record, _Thread], None]] = {
            "assistant": self._assistant,
            "user": self._user,
            "attachment": self._attachment,
            "system": self._system,
            "api-request-shape": self._shape,
        }

    def feed(self, records: list[Record]) -> None:
        handlers, own, is_main = self._handlers, self._own, not self._is_subagent
        for record in records:
            if handler := handlers.get(record.type):
                handler(record, self._sidechain(record) if is_main and record.isSidechain else own)
            elif record.data and record.data.agentId:
                self._progress(record)

    def chains(self, agent_id: str | None) -> list[Chain]:
        own = Chain(
            "subagent" if self._is_subagent else "main", self._own.requests, agent_id, self._own.agent
        )
        inline = (Chain("subagent", t.requests, name, t.agent) for name, t in self._inline.items())
        copies = (
            Chain("subagent", t.requests, name, t.agent, is_copy=True) for name, t in self._copies.items()
        )
        return [chain for chain in (own, *inline, *copies, *self._side_calls.values()) if chain.requests]

    def _sidechain(self, record: Record) -> _Thread:
        thread = (
            self._inline.get(record.agentId)
            if record.agentId
            else self._inline_by_uuid.get(record.parentUuid)
        )
        if not thread:
            thread = self._inline.setdefault(
                record.agentId or record.parentUuid or record.uuid or "", _Thread()
            )
        if record.uuid and not record.agentId:
            self._inline_by_uuid[record.uuid] = thread
        return thread

    def _progress(self, record: Record) -> None:
        assert record.data and record.data.agentId
        nested = record.data.message
        if isinstance(nested, Record) and nested.type in ("assistant", "user"):
            thread = self._copies.setdefault(record.data.agentId, _Thread())
            thread.agent = self._agent_calls.get(record.parentToolUseID)
            nested.timestamp, nested.version = nested.timestamp or record.timestamp, record.version
            self._handlers[nested.type](nested, thread)

    def _assistant(self, record: Record, thread: _Thread) -> None:
        message = record.message
        if not isinstance(message, Message) or not (usage := message.usage) or message.model == "<synthetic>":
            return
        # The three input figures tell replies apart where a gateway reuses one id.
        key = (
            message.id,
            usage.input_tokens,
            usage.cache_creation_input_tokens,
            usage.cache_read_input_tokens,
        )
        if request := self._replies.get(key):
            if usage.output_tokens and usage.output_tokens > request.output:
                request.output = usage.output_tokens
        elif request := self._request(record, message.id, message.model, usage, thread.arrivals):
            self._replies[key] = request
            thread.requests.append(request)
            thread.arrivals = {}
            if thread.compacted or thread.tools_changed or thread.calls or thread.job:
                request.after_compaction, request.after_tool_change = thread.compacted, thread.tools_changed
                request.calls, request.job = thread.calls, thread.job
                thread.compacted, thread.tools_changed, thread.calls = False, False, ()
            if record.attributionAgent:
                thread.agent = record.attributionAgent
        else:
            return
        if message.stop_reason:
            request.final = True
        if message.diagnostics:
            request.miss_label = typed(str, message.diagnostics, "cache_miss_reason", "type")
        if len(usage.iterations) > 4 and b"advisor_message" in bytes(usage.iterations):
            self._advisor_calls(record, request, usage)
        if type(message.content) is list:
            for block in message.content:
                if block.type == "tool_use" and block.id not in self._tools:
                    self._tools[block.id] = self._call(block, request)

    def _request(
        self, record: Record, reply_id: str | None, model: str | None, usage: Usage, arrivals: dict[str, int]
    ) -> Request | None:
        try:
            time = datetime.fromisoformat(record.timestamp or "").timestamp()
        except (ValueError, OverflowError, OSError):
            time = 0
        if not 0 < time < 2**35:
            self.undated += 1
            return None
        fresh, write = usage.input_tokens or 0, usage.cache_creation_input_tokens or 0
        read = usage.cache_read_input_tokens or 0
        write_1h = usage.cache_creation and usage.cache_creation.ephemeral_1h_input_tokens
        surcharges = "fast " * (usage.speed == "fast") + "us " * (usage.inference_geo == "us")
        return Request(
            f"{reply_id or time}:{fresh}:{write}:{read}",
            time,
            model or "unknown",
            surcharges + "batch" if usage.service_tier == "batch" else surcharges,
            fresh,
            write,
            (write_1h if write_1h <= write else write) if write_1h else 0,
            read,
            usage.output_tokens or 0,
            fresh + write + read,
            False,
            record.effort if isinstance(record.effort, str) else None,
            record.version,
            None,
            arrivals,
        )

    def _side_call(self, kind: ChainKind, record: Record, call_id: str, model: str, usage: Usage) -> None:
        if request := self._request(record, call_id, model, usage, {}):
            request.final = True
            self._side_calls[request.key] = Chain(kind, [request])

    def _advisor_calls(self, record: Record, request: Request, usage: Usage) -> None:
        try:
            iterations = _decode_iterations(usage.iterations)
        except (msgspec.DecodeError, UnicodeDecodeError):
            return
        for index, call in enumerate(iterations):
            if call.type == "advisor_message":
                self._side_call("advisor calls", record, f"{request.key}/{index}", call.model or "", call)

    def _model_call(self, record: Record, call: Attachment) -> None:
        """Logged in two halves: the model in the one that was sent, and the usage in the answer."""
        self._call_model = typed(str, call.sent, "model") or self._call_model
        try:
            usage = msgspec.convert(dig(call.came, "usage") | {"iterations": msgspec.Raw()}, Usage)
        except (msgspec.ValidationError, TypeError):
            return
        kind: ChainKind = "compaction calls" if call.source == "compact" else "other side calls"
        self._side_call(kind, record, typed(str, call.came, "requestId"), self._call_model, usage)

    def _call(self, block: Block, request: Request) -> str:
        """Note a tool call, and give the name that its result is counted under."""
        name, arguments = block.name or "", block.input or _NO_INPUT
        if arguments.run_in_background or arguments.cron or arguments.delaySeconds or name == "Monitor":
            self.observer.call(block.id or "", name, arguments)
        if name == "Bash":
            return logs.SHELL_OUTPUT + command_label(
                arguments.command if type(arguments.command) is str else ""
            )
        source = logs.TOOL + name
        if name in AGENT_TOOLS:
            self._agent_calls[block.id] = agent = typed(str, arguments.subagent_type) or "general-purpose"
            request.calls += (logs.AGENT_CALL + agent,)
        elif name == "Skill":
            request.calls += (logs.SKILL_CALL + typed(str, arguments.skill).removeprefix("/"),)
            return logs.SKILLS
        elif name == "REPL" or name.startswith("mcp__"):
            source = logs.MCP + server if (server := server_of(name)) else source
            request.calls += (source,)
        return source

    def _user(self, record: Record, thread: _Thread) -> None:
        content = record.message.content if isinstance(record.message, Message) else None
        if type(content) is list:
            for block in content:
                if block.type != "tool_result":
                    self._prompt(record, thread, len(block.text) or 1)
                    continue
                source, size = self._tools.get(block.tool_use_id, "tool: unknown"), len(block.content)
                thread.add(source, size + 1 if size < HEAVIEST_RESULT else HEAVIEST_RESULT)
                if source in _RESULTS_TO_READ:
                    self._result(record, thread, block.tool_use_id or "", source)
        elif isinstance(content, str):
            self._prompt(record, thread, len(content) + 1)
            if command := _SLASH_COMMAND.search(content, 0, 400):
                thread.calls += (logs.SKILL_CALL + command[1],)

    def _prompt(self, record: Record, thread: _Thread, size: int) -> None:
        if record.isCompactSummary:
            thread.compacted = True
        elif record.scheduledTaskId:
            thread.job = self.observer.fired or record.scheduledTaskId
        elif not record.isMeta:
            thread.job = None
        meta_name = logs.SKILLS if record.sourceToolUseID or thread.calls else logs.ATTACHMENTS
        thread.add(meta_name if record.isMeta and not record.scheduledTaskId else logs.PROMPTS, size)

    def _result(self, record: Record, thread: _Thread, tool_id: str, source: str) -> None:
        if source == "tool: ToolSearch":
            thread.tools_changed = True
            return
        result = json.loads(bytes(record.toolUseResult).decode(errors="replace") or "null", parse_int=str)
        if source == "tool: CronCreate":
            self.observer.task_created(tool_id, result)
        elif (agent_id := typed(str, result, "agentId")) and tool_id in self._agent_calls:
            self.agent_types[agent_id] = self._agent_calls[tool_id]

    def _attachment(self, record: Record, thread: _Thread) -> None:
        if not (attachment := record.attachment):
            return
        kind, size = attachment.type, len(attachment.content)
        if kind == "hook_success":
            if size > 4 and attachment.hookEvent in STDOUT_REACHES_MODEL:
                thread.add(f"{logs.HOOK}{attachment.hookEvent}", size)
        elif kind == "hook_additional_context":
            thread.add(f"{logs.HOOK}{attachment.hookEvent}", size + 1)
        elif kind == "model_call":
            self._model_call(record, attachment)
        else:
            if (size := len(record.rendered) or size) > 4:
                thread.add(logs.ATTACHMENTS, size)
            if kind == "deferred_tools_delta" and thread.requests:
                thread.tools_changed = True
            if thread is self._own:
                self.observer.attachment(attachment)

    def _system(self, record: Record, thread: _Thread) -> None:
        if record.subtype == "compact_boundary":
            thread.compacted = True
        elif record.subtype == "scheduled_task_fire":
            self.observer.fire(record)
            thread.job = self.observer.fired

    def _shape(self, record: Record, thread: _Thread) -> None:
        if thread is self._own and self.observer.shape(record.shape):
            thread.tools_changed = True

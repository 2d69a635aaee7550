"""The compact rows that session logs are reduced to. They cross process borders as MessagePack."""

from pathlib import Path
from typing import Literal

from msgspec import Struct

from claude_audit.claude_code.cache import Ttl
from claude_audit.domain.origin import Origin
from claude_audit.words import day

type ChainKind = Literal["main", "subagent", "compaction calls", "advisor calls", "other side calls"]


# Names of what enters a context. Tool results are "tool: NAME", "shell: COMMAND" or "mcp: SERVER".
PROMPTS = "prompts"
SKILLS = "skills"
ATTACHMENTS = "reminders and attachments"
SUMMARIES = "compaction summaries"
HOOK = "hook: "
SHELL_OUTPUT = "shell: "
MCP = "mcp: "
TOOL = "tool: "
# Names of calls, besides "mcp: SERVER".
SKILL_CALL = "skill: "
AGENT_CALL = "agent: "
CODE_MODE = "tool: REPL"
WAKE_UPS = "wake-ups"


class Request(Struct, array_like=True, gc=False):
    """One reply. Only the log reader fills it in; afterwards it is replaced, never changed."""

    key: str
    time: float
    model: str
    surcharges: str  # names from the catalog's factors, or "fast", with spaces between
    input: int
    write: int
    write_1h: int  # the part of `write` that lives an hour
    read: int
    output: int
    context: int
    final: bool  # if not, `output` is only a lower bound
    effort: str | None
    version: str | None
    miss_label: str | None  # the API's own word on a cache miss
    arrivals: dict[str, int]  # what came since the previous request: name -> bytes
    calls: tuple[str, ...] = ()
    after_compaction: bool = False
    after_tool_change: bool = False
    job: str | None = None  # the scheduled task whose turn this is
    counted: bool = True  # false for a copy, and before the window


class Chain(Struct, frozen=True, array_like=True):
    """Requests that share a cache: a conversation or a subagent. Side calls stand alone."""

    kind: ChainKind
    requests: list[Request]
    agent_id: str | None = None
    agent: str | None = None
    is_copy: bool = False  # nested in the parent's progress records


class LoggedServer(Struct, array_like=True):
    """What one session was sent of an MCP server."""

    tools: set[str]
    schemas: str = ""  # of the tools that were loaded up front
    instructions: str = ""


class LoggedLoop(Struct, array_like=True):
    cron: str | None = None
    delays: list[int] = []  # of self-paced wake-ups
    fires: int = 0
    recurring: bool = True
    ended: bool = False


class Observed(Struct, array_like=True):
    """What a session's log says of the setup. None: it does not say."""

    deferral: bool | None = None
    deferral_refused: bool = False
    memory: list[str] | None = None
    servers: dict[str, LoggedServer] = {}
    loops: dict[str, LoggedLoop] = {}
    background_jobs: int = 0


class Skipped(Struct, frozen=True, array_like=True):
    path: str
    cause: str
    lines: int  # 0: the whole file
    harmless: bool = False  # a last line that is still being written


class Session(Struct, frozen=True, array_like=True):
    """A main log and the subagent logs in its folder."""

    id: str
    path: str
    cwd: str | None
    headless: bool
    chains: list[Chain]
    observed: Observed
    skipped: list[Skipped]

    @property
    def conversation(self) -> list[Request]:
        return next((chain.requests for chain in self.chains if chain.kind == "main"), [])

    @property
    def origin(self) -> Origin:
        """Whatever rests on a log gives its date, so that a stale one is seen to be stale."""
        return Origin(Path(self.path), note=f"the log of {day(self.end)}", kind="log")

    @property
    def end(self) -> float:
        """The time of the newest request, or 0."""
        return max((chain.requests[-1].time for chain in self.chains), default=0)


class Window(Struct, frozen=True):
    """Requests count from `start`, and for `span` seconds up to the newest one."""

    start: float = 0
    span: float = float("inf")

    def cutoff(self, newest: float) -> float:
        return max(self.start, newest - self.span)


def newest_first(sessions: list[Session]) -> list[Session]:
    """The sessions that hold a conversation, by its last request."""
    spoken = (session for session in sessions if session.conversation)
    return sorted(spoken, key=lambda session: (session.conversation[-1].time, session.path), reverse=True)


def ttl_used(requests: list[Request]) -> Ttl | None:
    """The lifetime of the last cache write."""
    return next((("1h" if r.write_1h else "5m") for r in reversed(requests) if r.write), None)

"""The fields of a log line that the audit needs."""

from typing import Annotated, Any

from msgspec import Meta, Raw, Struct

Count = Annotated[int, Meta(ge=0, le=2**40)] | None
EMPTY = Raw()


class CacheCreation(Struct, gc=False):
    ephemeral_1h_input_tokens: Count = None


class Usage(Struct, gc=False):
    input_tokens: Count = None
    cache_creation_input_tokens: Count = None
    cache_read_input_tokens: Count = None
    output_tokens: Count = None
    service_tier: str | None = None
    cache_creation: CacheCreation | None = None
    inference_geo: str | None = None
    iterations: Raw = EMPTY
    speed: str | None = None


class Iteration(Usage, gc=False):
    type: str | None = None
    model: str | None = None


class ToolInput(Struct, gc=False):
    """Any tool may use these names for values of any type."""

    command: Any = None
    skill: Any = None
    subagent_type: Any = None
    cron: Any = None
    delaySeconds: Any = None
    run_in_background: Any = None


class Block(Struct, gc=False):
    type: str | None = None
    id: str | None = None
    name: str | None = None
    input: ToolInput | None = None
    tool_use_id: str | None = None
    content: Raw = EMPTY
    text: Raw = EMPTY


class Message(Struct, gc=False):
    model: str | None = None
    id: str | None = None
    content: list[Block] | str | None = None
    stop_reason: str | None = None
    usage: Usage | None = None
    diagnostics: Any = None


class Attachment(Struct, gc=False):
    type: str | None = None
    hookEvent: str | None = None
    content: Raw = EMPTY
    addedNames: list[str] | None = None
    addedBlocks: list[str] | None = None
    files: Any = None
    ended: Any = None
    source: Any = None
    sent: Any = None
    came: Any = None


class Progress(Struct, gc=False):
    message: "Record | str | None" = None
    agentId: str | None = None


class Record(Struct, gc=False):
    parentUuid: str | None = None
    isSidechain: bool | None = None
    agentId: str | None = None
    message: Message | str | None = None
    attachment: Attachment | None = None
    type: str | None = None
    subtype: str | None = None
    data: Progress | None = None
    parentToolUseID: str | None = None
    uuid: str | None = None
    timestamp: str | None = None
    toolUseResult: Raw = EMPTY
    version: str | None = None
    effort: str | float | None = None
    attributionAgent: str | None = None
    isMeta: bool | None = None
    isCompactSummary: bool | None = None
    sourceToolUseID: str | None = None
    scheduledTaskId: str | None = None
    taskId: str | None = None
    taskKind: str | None = None
    cron: str | None = None
    rendered: Raw = EMPTY
    shape: Any = None

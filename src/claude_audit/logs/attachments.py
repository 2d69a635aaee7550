"""Names and weighs what the client attaches to a conversation."""

from claude_audit.claude_code import records
from claude_audit.claude_code.records import Attachment, Record
from claude_audit.domain import owners
from claude_audit.domain.events import Event, HookBlock, LoopEnded
from claude_audit.domain.hooks import fingerprint
from claude_audit.formats.loose import strings, typed
from claude_audit.logs.thread import Thread
from claude_audit.logs.values import as_name, stamp

EMPTY_VALUE = len("null")  # bytes


def take_attachment(record: Record, attachment: Attachment, thread: Thread) -> list[Event]:
    """Puts an attachment into the thread, and gives the events that it shows."""
    kind = as_name(attachment.type)
    event = as_name(attachment.hook_event)
    _receive(record, attachment, kind, event, thread)
    if kind == "deferred_tools_delta" and thread.requests:
        thread.mark("tool change")
    if kind == "session_cron_carry":
        return [LoopEnded(*stamp(record), as_name(job)) for job in strings(attachment.ended)]
    if kind in ("hook_blocking_error", "hook_additional_context") and event in records.CONTINUING_EVENTS:
        thread.begin_turn(owners.HOOK + event)
        command = typed(str, attachment.blocking_error, "command") or typed(str, attachment.command)
        return [HookBlock(*stamp(record), event, fingerprint(command))]
    return []


def _receive(record: Record, attachment: Attachment, kind: str, event: str, thread: Thread) -> None:
    size = len(attachment.content)
    if kind == "hook_success":
        if size > EMPTY_VALUE and event in records.PRINTING_EVENTS:
            thread.receive(owners.HOOK + event, size)
    elif kind == "hook_additional_context":
        thread.receive(owners.HOOK + event, size + 1)
    elif (size := len(record.rendered) or size) > EMPTY_VALUE:
        thread.receive("reminders and attachments", size)

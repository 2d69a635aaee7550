"""Narrows unattended spend down to what today's hooks could still cause."""

from collections.abc import Iterator

from claude_audit.domain.events import HookBlock
from claude_audit.domain.hooks import fingerprint
from claude_audit.domain.logs import Request, Session
from claude_audit.domain.spend import Spend
from claude_audit.spend.billing import bills_by
from claude_audit.spend.spawned import MOST_PROMPTS
from claude_audit.spend.unattended import Unattended

NO_COMMAND = fingerprint("")


def blocking_commands(spend: Spend, event: str) -> set[int]:
    """The fingerprints of the commands that the logs name as having blocked on an event."""
    blocks = (block for _, block in spend.events_of(HookBlock) if block.event == event)
    return {block.fingerprint for block in blocks} - {NO_COMMAND}


def first_forced_turns(spend: Spend, trigger: str) -> Unattended:
    """The forced turns that followed no other. A hook that checks `stop_hook_active` still forces these."""
    ledgers = [ledger for ledger in spend.ledgers if ledger.triggered_by(trigger)]
    requests = [request for ledger in ledgers for request in _in_first_turns(ledger.requests, trigger)]
    keys = {request.key for request in requests}
    sessions = {ledger.session.path: ledger.session for ledger in ledgers}
    bills = bills_by(ledgers, lambda ledger, request: ledger.session.path if request.key in keys else None)
    turns = sum(request.counted and "prompt" in request.signs for request in requests)
    return Unattended(turns, [(sessions[path], bill.dollars.total) for path, bill in bills.items()])


def _in_first_turns(requests: list[Request], trigger: str) -> Iterator[Request]:
    forced_in_a_row = 0
    for request in requests:
        if request.trigger != trigger:
            forced_in_a_row = 0
        elif "prompt" in request.signs:
            forced_in_a_row += 1
        if forced_in_a_row == 1:
            yield request


def without_conversations(found: Unattended) -> Unattended:
    """Less the sessions of many prompts: someone is talking to those through a front end."""
    costs = [(session, usd) for session, usd in found.costs if not _is_a_conversation(session)]
    return Unattended(len({session.path for session, _ in costs}), costs)


def _is_a_conversation(session: Session) -> bool:
    """A program's worker keeps its sessions going too, but in a hidden folder of its own."""
    is_hidden = not session.in_project and any(part.startswith(".") for part in session.folder.parts)
    return session.prompts > MOST_PROMPTS and not is_hidden

"""`claude-audit usage`: the window's spend, grouped."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from datetime import datetime
from functools import cache
from typing import NamedTuple

from claude_audit.claude_code.slash_commands import LOCAL_COMMANDS
from claude_audit.domain import owners
from claude_audit.domain.bills import Bill, add_bills
from claude_audit.domain.logs import Request
from claude_audit.domain.spend import Ledger, Spend
from claude_audit.spend.billing import bills_by
from claude_audit.spend.ledger import UNKNOWN_AGENT
from claude_audit.views import Grouping

NO_BRANCH = "(no branch)"
ODD_BRANCH = "(not a branch name)"
QUARTER_HOUR = 900  # every time zone's hours and days start on one
IN_TIME_ORDER = (Grouping.DAY, Grouping.HOUR)

_NOT_IN_A_BRANCH = re.compile(r"[\x00-\x20\x7f~^:?*\[\\]")  # as in git-check-ref-format


class SessionUsage(NamedTuple):
    """One session with its agents, as far as it is in the window."""

    id: str
    start: float
    end: float
    bill: Bill


class Runs(NamedTuple):
    """All runs of one agent or skill."""

    name: str
    runs: int
    bill: Bill

    @property
    def usd_per_run(self) -> float | None:
        return None if self.bill.usd is None else self.bill.usd / self.runs


def bills_of(spend: Spend, by: Grouping) -> dict[str, Bill]:
    """Days and hours in order, and anything else dearest first."""
    bills = dict(sorted(_bills_of(spend.ledgers, by).items()))
    return bills if by in IN_TIME_ORDER else _dearest_first(bills)


def amounts_of(spend: Spend, by: Grouping) -> dict[str, float]:
    """Dollars for the groupings that split requests up, dearest first."""
    if by is Grouping.SOURCE:
        return spend.sources
    if by is Grouping.PRICE:
        return spend.premiums
    files: Counter[str] = Counter()
    for kind in (owners.FILE, owners.MEMORY):
        files.update(spend.sources_under(kind))
    return dict(files.most_common())


def sessions_of(spend: Spend) -> list[SessionUsage]:
    """Dearest first."""
    sessions = [
        SessionUsage(
            id=session_id,
            start=min(ledger.start for ledger in ledgers),
            end=max(ledger.end for ledger in ledgers),
            bill=_bill_of(ledgers),
        )
        for session_id, ledgers in _grouped(spend.ledgers, lambda ledger: ledger.session.id).items()
    ]
    return sorted(sessions, key=lambda session: (-session.bill.dollars.total, session.id))


def agents_of(ledgers: list[Ledger]) -> list[Runs]:
    """Each kind of agent at any depth, and each workflow's agents, dearest first."""
    agents = [ledger for ledger in ledgers if ledger.chain.kind == "subagent"]
    kinds = _grouped(agents, _kind_of_agent)
    return _dearest_runs([Runs(name, _runs_in(own), _bill_of(own)) for name, own in kinds.items()])


def skills_of(spend: Spend) -> list[Runs]:
    """A run lasts from the skill's call to the next prompt or skill. Dearest first."""
    runs: Counter[str] = Counter()
    running: dict[int, str] = {}  # by the id() of each request
    callers = [ledger for ledger in spend.ledgers if ledger.calls]
    for ledger in callers:
        calls = _skill_calls(ledger.requests)
        runs.update(skill for index, skill in calls.items() if ledger.requests[index].counted)
        running |= _running_skills(ledger.requests, calls)
    bills = bills_by(callers, lambda _, request: running.get(id(request)))
    return _dearest_runs([Runs(name, count, bills[name]) for name, count in runs.items()])


def _bills_of(ledgers: list[Ledger], by: Grouping) -> dict[str, Bill]:
    if by is Grouping.PROJECT:
        projects = _grouped(ledgers, lambda ledger: ledger.session.cwd or str(ledger.session.folder))
        return {name: _bill_of(own) for name, own in projects.items()}
    if by in IN_TIME_ORDER:
        return _by_local_time(ledgers, "%Y-%m-%d" if by is Grouping.DAY else "%Y-%m-%d %H:00")
    owners_of: dict[Grouping, Callable[[Ledger, Request], str]] = {
        Grouping.BRANCH: lambda _, request: _branch_name(request.branch),
        Grouping.MODEL: lambda _, request: request.model,
        Grouping.TRIGGER: Ledger.trigger_of,
    }
    return bills_by(ledgers, owners_of[by])


@cache
def _branch_name(logged: str | None) -> str:
    """Text that git would not take as a branch could be anything, so it is not shown."""
    if not logged:
        return NO_BRANCH
    return ODD_BRANCH if _NOT_IN_A_BRANCH.search(logged) else logged


def _by_local_time(ledgers: list[Ledger], pattern: str) -> dict[str, Bill]:
    @cache
    def label(quarter: float) -> str:
        return datetime.fromtimestamp(quarter * QUARTER_HOUR).strftime(pattern)

    return bills_by(ledgers, lambda _, request: label(request.time // QUARTER_HOUR))


def _grouped(ledgers: list[Ledger], name_of: Callable[[Ledger], str]) -> dict[str, list[Ledger]]:
    groups = defaultdict(list)
    for ledger in ledgers:
        groups[name_of(ledger)].append(ledger)
    return groups


def _bill_of(ledgers: list[Ledger]) -> Bill:
    return add_bills([ledger.bill for ledger in ledgers])


def _dearest_first(bills: dict[str, Bill]) -> dict[str, Bill]:
    return dict(sorted(bills.items(), key=lambda item: -item[1].dollars.total))


def _dearest_runs(runs: list[Runs]) -> list[Runs]:
    return sorted(runs, key=lambda one: (-one.bill.dollars.total, one.name))


def _kind_of_agent(ledger: Ledger) -> str:
    if ledger.chain.workflow_run:
        return ledger.starter
    return ledger.chain.agent or UNKNOWN_AGENT


def _runs_in(ledgers: list[Ledger]) -> int:
    """One run can be in its own file and in its parent's progress records."""
    return len({(ledger.session.path, ledger.chain.agent_id or id(ledger)) for ledger in ledgers})


def _skill_calls(requests: list[Request]) -> dict[int, str]:
    """The skills that were called, by the request's index."""
    return {
        index: call.removeprefix(owners.SKILL)
        for index, request in enumerate(requests)
        for call in request.calls
        if _is_skill(call, requests[index : index + 2])
    }


def _is_skill(call: str, requests: list[Request]) -> bool:
    """A skill brings its text, in the request that calls it or in the next."""
    name = call.removeprefix(owners.SKILL)
    if not call.startswith(owners.SKILL) or not name or name in LOCAL_COMMANDS:
        return False
    return any(arrival.source == call for request in requests for arrival in request.arrivals)


def _running_skills(requests: list[Request], calls: dict[int, str]) -> dict[int, str]:
    running = {}
    skill = None
    for index, request in enumerate(requests):
        if "prompt" in request.signs and request.trigger != owners.BACKGROUND:
            skill = None
        skill = calls.get(index, skill)
        if skill:
            running[id(request)] = skill
    return running

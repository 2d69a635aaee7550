"""Scheduled GitHub workflows."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from claude_audit.claude_code import launch
from claude_audit.claude_code.variables import API_CREDENTIALS, Variable
from claude_audit.collect.commands.trace import Call, Doubt, Trace
from claude_audit.collect.schedulers.job import Reader
from claude_audit.domain.jobs import Job
from claude_audit.formats.calendars import cron_calendar
from claude_audit.formats.loose import dig, typed
from claude_audit.formats.shell_syntax import UNKNOWN_TEXT

MOST_CALLED_FILES = 50

_CREDENTIALS = (*API_CREDENTIALS, launch.LOGIN_TOKEN_VARIABLE)
_EXPRESSION = re.compile(r"\$\{\{[^\n]{0,500}?\}\}")
# A fresh runner can use Claude only with a credential, and the workflow has to hand that over.
_MAY_HAVE_A_CREDENTIAL = re.compile(
    r"anthropic|claude_|bedrock|vertex|self-hosted|secrets: *inherit|toJSON\(secrets", re.IGNORECASE
)

type Variables = dict[str, str]


def read(reader: Reader) -> Iterator[Job]:
    """A job for each workflow that has a schedule."""
    for path in reader.files.children(reader.place.repository / ".github/workflows"):
        if path.suffix in (".yml", ".yaml") and (job := _job(reader, path)):
            yield job


def _job(reader: Reader, path: Path) -> Job | None:
    # Most workflows have no schedule, and parsing is the slow part.
    if "schedule" not in (reader.files.text(path) or ""):
        return None
    document = reader.files.yaml(path)
    schedule = typed(list, document and document.data, "on", "schedule")
    if not document or not schedule:
        return None
    origin = document.origin("on", "schedule", 0, "cron")
    cadence = reader.cadence(origin, cron_calendar, (typed(str, entry, "cron") for entry in schedule))
    steps = _Steps(reader)
    steps.follow(document.data, {})
    trace = replace(steps.trace, loop_seconds=None, scripts={}, programs=[])
    if not _MAY_HAVE_A_CREDENTIAL.search(document.text):
        trace.doubt = None
    elif steps.hands_over_credential:  # to a test suite, say, whose files are not followed
        trace.add_doubt(Doubt.CREDENTIAL)
    name = path.relative_to(reader.place.repository).as_posix()
    return reader.job("workflow", name, origin, trace, cadence)


class _Steps:
    """Follows a workflow's steps, into the repository's own reusable workflows and composite actions."""

    def __init__(self, reader: Reader) -> None:
        self.trace = Trace()
        self.hands_over_credential = False
        self._reader = reader
        self._repository = reader.place.repository
        self._called: set[str] = set()
        self._seen: dict[int, Any] = {}

    def follow(self, workflow: Any, inherited: Variables) -> None:
        variables = inherited | _variables(workflow)
        for job in (*typed(dict, workflow, "jobs").values(), dig(workflow, "runs")):
            if self._is_new(job) and dig(job, "if") is not False:
                self._job(job, variables | _variables(job), _folder(job) or _folder(workflow))

    def _is_new(self, value: Any) -> bool:
        """YAML aliases can repeat a job, a list or a step any number of times."""
        is_new = id(value) not in self._seen
        self._seen[id(value)] = value
        return is_new

    def _job(self, job: Any, variables: Variables, folder: str) -> None:
        self._uses(job, variables)
        steps = typed(list, job, "steps")
        if not self._is_new(steps):
            return
        for step in filter(self._is_new, steps):
            if dig(step, "if") is not False:
                self._step(step, variables | _variables(step), folder)

    def _step(self, step: Any, variables: Variables, folder: str) -> None:
        self._uses(step, variables)
        self.hands_over_credential |= any(variables.get(name) for name in _CREDENTIALS)
        text = _EXPRESSION.sub(UNKNOWN_TEXT, typed(str, step, "run"))
        stated = typed(str, step, "working-directory") or folder
        start_in = self._repository if "$" in stated else self._repository / stated
        known = variables | {"GITHUB_WORKSPACE": str(self._repository)}
        self.trace.include(self._reader.tracer.text(text, start_in, known))

    def _uses(self, step: Any, variables: Variables) -> None:
        uses = typed(str, step, "uses")
        if uses.lower().startswith(launch.ACTIONS):
            self.trace.add_call(self._action_call(step, variables))
        elif uses.startswith("./"):
            self._call_file(uses, variables)
        elif launch.PROGRAM in uses.lower() or ".github/workflows/" in uses:
            self.trace.add_doubt(Doubt.REMOTE)

    def _action_call(self, step: Any, variables: Variables) -> Call:
        if dig(step, "with", launch.ACTION_KEY_INPUT):
            variables = variables | {Variable.API_KEY: UNKNOWN_TEXT}
        return Call(self._repository, variables, None)

    def _call_file(self, uses: str, variables: Variables) -> None:
        if uses in self._called:
            return
        self._called.add(uses)
        names = (uses, f"{uses}/action.yml", f"{uses}/action.yaml")
        found = (self._reader.tracer.scripts.find(name, [self._repository]) for name in names)
        path = next(filter(None, found), None)
        if len(self._called) > MOST_CALLED_FILES:
            self.trace.add_doubt(Doubt.TOO_LONG)
        elif path and (called := self._reader.files.yaml(path)):
            self.follow(called.data, variables)
        else:
            self.trace.add_doubt(Doubt.MISSING)


def _variables(holder: Any) -> Variables:
    stated = typed(dict, holder, "env")
    return {str(name): _as_text(value) for name, value in stated.items()}


def _as_text(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:g}"
    return _EXPRESSION.sub(UNKNOWN_TEXT, str(value)) if isinstance(value, str | bool) else ""


def _folder(holder: Any) -> str:
    return typed(str, holder, "defaults", "run", "working-directory")

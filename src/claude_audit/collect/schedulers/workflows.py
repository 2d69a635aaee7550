"""Scheduled GitHub workflows."""

from collections.abc import Iterator
from typing import Any

from claude_audit.collect.schedulers.job import read_cadence, runs_claude
from claude_audit.collect.shell import Trace
from claude_audit.domain.jobs import Job
from claude_audit.domain.place import Place
from claude_audit.formats.calendars import cron_calendar
from claude_audit.formats.loose import dig, typed
from claude_audit.system.files import Files

ACTIONS = ("anthropics/claude-code-action", "anthropics/claude-code-base-action")


def read(files: Files, place: Place) -> Iterator[Job]:
    for path in files.children(place.repository / ".github/workflows"):
        if path.suffix not in (".yml", ".yaml"):
            continue
        # Most workflows have no schedule, and parsing is the slow part.
        if "schedule" not in (files.text(path) or "") or not (document := files.yaml(path)):
            continue
        if not (schedule := typed(list, document.data, "on", "schedule")):
            continue
        origin = document.origin("on", "schedule", 0, "cron")
        cadence = read_cadence(
            files, origin, cron_calendar, (typed(str, entry, "cron") for entry in schedule)
        )
        name = path.relative_to(place.repository).as_posix()
        yield Job(
            "workflow",
            name,
            origin,
            _calls_claude(files, place, document.data, {name}),
            cadence,
            "a workflow",
        )


def _calls_claude(files: Files, place: Place, workflow: Any, visited: set[str]) -> bool:
    """It follows the repository's own reusable workflows and composite actions."""
    # YAML aliases can repeat one list any number of times, so each is taken once.
    jobs = [*typed(dict, workflow, "jobs").values(), dig(workflow, "runs")]
    lists = {
        id(steps): steps
        for job in jobs
        if dig(job, "if") is not False and (steps := typed(list, job, "steps"))
    }
    for step in {id(step): step for steps in (jobs, *lists.values()) for step in steps}.values():
        uses = typed(str, step, "uses")
        if uses.lower().startswith(ACTIONS):
            return True
        if runs_claude(Trace(files, place, place.repository, {}).run(typed(str, step, "run"))):
            return True
        if uses.startswith("./") and uses not in visited and len(visited) < 50:
            visited.add(uses)
            for name in (uses, f"{uses}/action.yml", f"{uses}/action.yaml"):
                called = files.yaml(place.repository / name)
                if called and _calls_claude(files, place, called.data, visited):
                    return True
    return False

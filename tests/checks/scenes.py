"""What the tests of the rules share. Opus 5.6 costs, per million: input $4, output $20, read $0.20, write $5."""

import os

import pytest

from tests.log_builder import START, Log

USER = "~/.claude/settings.json"
PROJECT = ".claude/settings.json"
LOCAL = ".claude/settings.local.json"
MANAGED = "/etc/claude-code/managed-settings.json"
STATE = "~/.claude.json"
SUBSCRIBER = {STATE: {"oauthAccount": {"organizationType": "claude_max"}}}
GATEWAY = {"env": {"ANTHROPIC_BASE_URL": "https://llm.example"}}
PLUGIN = "~/.claude/plugins/cache/shop/recall/1"
DAY = 86_400
NO_CONTEXT = {"input_tokens": 0, "cache_creation_input_tokens": 0, "cache_creation": {}}

# A cost's share of the spend, just on either side of "costly" and "notable".
EDGES = [(0.1001, "RED"), (0.0999, "AMBER"), (0.0201, "AMBER"), (0.0199, "GREEN")]
on_each_edge = pytest.mark.parametrize(("share", "severity"), EDGES)
on_the_notable_edge = pytest.mark.parametrize(("share", "severity"), EDGES[2:])


def pad(machine, *, to, folder=None, of=None):
    """Adds an earlier session of output alone, which brings the spend from `of` to `to` dollars."""
    of = of or machine.report("--only", "gateway", "--all-projects")["usage"]["usd"]
    output = round((to - of) / 20e-6)
    assert output > 0
    return machine.log(Log("pad", start=START - DAY).reply(output=output, usage=NO_CONTEXT), folder=folder)


def rows(machine, rule, *arguments, **env):
    """The rule's findings, by subject."""
    return {row["subject"]: row for row in _findings(machine, rule, arguments, env)}


def flagged(machine, rule, *arguments, **env):
    return [row for row in _findings(machine, rule, arguments, env) if row["severity"] != "GREEN"]


def _findings(machine, rule, arguments, env):
    # Another home comes with no shell and no crontab, which saves a process.
    without_crontab = () if env or "--scope" in arguments else ("--home", machine.home)
    return machine.findings(rule, "--only", rule, *without_crontab, *arguments, **env)


def words(row):
    return row["severity"], row["finding"], row["evidence"], row["fix"]


def money(row):
    """The cost, its basis, the saving and its basis, to a hundredth of a cent."""
    figures = (row["cost"]["usd"], row["cost"]["basis"], row["saving_usd"], row["saving_basis"])
    return tuple(round(one, 4) if isinstance(one, float) else one for one in figures)


def place(machine, row):
    """The file and the line that a row points to, with the file as the tests write it."""
    names = (USER, PROJECT, LOCAL, MANAGED, STATE)
    return next(name for name in names if str(machine.path(name)) == row["path"]), row["line"]


def hooks(event, *commands, **fields):
    """Settings with command hooks, or with one hook of the given fields. The first is on line 6."""
    handlers = [{"type": "command", "command": command} for command in commands] or [fields]
    return {"hooks": {event: [{"hooks": handlers}]}}


def plugin(machine, files, enabled_in=USER):
    """Installs and turns on recall@shop."""
    installed = {"recall@shop": [{"scope": "user", "installPath": str(machine.path(PLUGIN))}]}
    return machine.write(
        {
            enabled_in: {"enabledPlugins": {"recall@shop": True}},
            "~/.claude/plugins/known_marketplaces.json": {"shop": {"source": {"source": "github"}}},
            "~/.claude/plugins/installed_plugins.json": {"version": 2, "plugins": installed},
            **{f"{PLUGIN}/{name}": content for name, content in files.items()},
        }
    )


def write_before_the_logs(machine, files):
    machine.write(files)
    for name in files:
        os.utime(machine.path(name), (0, 0))
    return machine


def flat(log, requests, **options):
    """Replies with no output, and no growth of the context."""
    return log.repeat(requests, 0, output=0, **options)

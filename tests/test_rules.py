"""Each rule has one setup in which it fires and one in which it is quiet."""

import os

import pytest

from claude_audit.audit.registry import load_registry
from tests.log_builder import OPUS, SONNET, Log
from tests.machine import REPOSITORY

RULES = load_registry().rules
LINE = "- Keep every migration reversible.\n"
SETTINGS = ".claude/settings.json"
SERVER = {"~/.claude.json": {"mcpServers": {"db": {"command": "db"}}}}
TRIM = {
    "hooks": {
        "PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "rtk hook claude"}]}]
    }
}


def agent(extra=""):
    return {".claude/agents/a.md": f"---\nname: a\ndescription: Reviews.\n{extra}---\n"}


def skills(number):
    return {
        f".claude/skills/s{n}/SKILL.md": f"---\ndescription: {'Tidy 1 2 3. ' * 60}\n---\n"
        for n in range(number)
    }


def calm():
    return Log().repeat(12)


def hooked():
    log = Log().reply()
    for _ in range(10):
        log.attach("hook_additional_context", hookEvent="UserPromptSubmit", content=["x" * 9000]).reply(3000)
    return log


# rule: ((files, log, severity), (files, log))
SETUPS = {
    "memory-file-size": (({"CLAUDE.md": LINE * 700}, None, "RED"), ({"CLAUDE.md": LINE}, None)),
    "memory-total-size": (
        ({f".claude/rules/{n}.md": f"{n}{LINE * 300}" for n in range(4)}, None, "RED"),
        ({"CLAUDE.md": LINE * 300}, None),
    ),
    "memory-import": (({"CLAUDE.md": "See @gone.md"}, None, "AMBER"), ({"CLAUDE.md": "Ask @sam"}, None)),
    "memory-duplicate": (
        ({"CLAUDE.md": f"One\n\n{LINE * 9}", "CLAUDE.local.md": f"Two\n\n{LINE * 9}"}, None, "AMBER"),
        ({"CLAUDE.md": "# Style\n\nOne", "CLAUDE.local.md": "# Style\n\nTwo"}, None),
    ),
    "rule-scope": (
        ({".claude/rules/a.md": "\n---\npaths: src/**\n---\nA"}, None, "AMBER"),
        ({".claude/rules/a.md": "---\nglobs:\nalwaysApply: true\n---\nA"}, None),
    ),
    "listing-size": ((skills(20), None, "AMBER"), (skills(2), None)),
    "tool-deferral": (
        ({**SERVER, SETTINGS: {"env": {"ENABLE_TOOL_SEARCH": "0"}}}, None, "RED"),
        (SERVER, None),
    ),
    "gateway": (
        ({SETTINGS: {"env": {"https_proxy": "http://127.0.0.1:3128"}}}, None, "AMBER"),
        ({SETTINGS: {"env": {"ANTHROPIC_BASE_URL": "https://api.anthropic.com/"}}}, None),
    ),
    "mcp-server-use": (
        (SERVER, Log().tools(db=5).repeat(3), "AMBER"),
        (SERVER, Log().tools(db=5).reply(tool=("mcp__db__tool_0", {}))),
    ),
    "model-switch": (
        ({SETTINGS: {"fallbackModel": ["sonnet"]}}, None, "AMBER"),
        ({SETTINGS: {"model": "opus"}}, calm()),
    ),
    "output-filter": (({}, None, "AMBER"), ({SETTINGS: TRIM}, None)),
    "hook-context": (({}, hooked(), "AMBER"), ({}, calm())),
    "subagent-model": ((agent(), None, "AMBER"), (agent("model: inherit\n"), None)),
    "schedule-interval": (
        ({"/crontab": "*/10 * * * * claude -p x\n"}, calm(), "RED"),
        ({"/crontab": "*/10 * * * * CLAUDE_CODE_PROMPT_CACHE_TTL=1h claude -p x\n"}, calm()),
    ),
    "cache-share": (({}, Log().repeat(12, after=400), "RED"), ({}, calm())),
    "cache-rebuild": (({}, Log(prefix=100_000).repeat(5, after=400), "RED"), ({}, calm())),
    "cache-ttl": (({}, Log(ttl="1h").repeat(12), "AMBER"), ({}, calm())),
    "context-length": (({}, Log().repeat(300, 2000), "AMBER"), ({}, calm())),
    "input-problem": (
        ({SETTINGS: '{"model": "opus",}'}, None, "AMBER"),
        ({SETTINGS: {"model": "opus"}}, None),
    ),
    "setup-drift": (({SETTINGS: {"model": SONNET}}, calm(), "AMBER"), ({SETTINGS: {"model": OPUS}}, calm())),
}
ALWAYS_GREEN = {"model-setting", "startup-change"}  # tested below, and in test_gate.py


def judge(machine, rule, files, log):
    machine.write(files).log(*[log] if log else [])
    for name in files:
        os.utime(machine.path(name), (0, 0))  # older than any log
    return machine.findings(rule)


@pytest.mark.parametrize("rule", SETUPS)
def test_fires(machine, rule):
    files, log, severity = SETUPS[rule][0]
    assert judge(machine, rule, files, log)[0]["severity"] == severity


@pytest.mark.parametrize("rule", SETUPS)
def test_quiet(machine, rule):
    severities = {finding["severity"] for finding in judge(machine, rule, *SETUPS[rule][1])}
    assert severities == (set() if rule in ("input-problem", "setup-drift") else {"GREEN"})


def test_every_rule_has_a_function_a_page_and_tests():
    pages = {path.stem for path in (REPOSITORY / "rules").glob("*.md")}
    assert pages == set(RULES) == set(SETUPS) | ALWAYS_GREEN


@pytest.mark.parametrize("rule", RULES)
def test_explain_prints_the_page_and_thresholds(machine, rule):
    text = machine.run("explain", rule).out
    assert all(f"## {heading}\n" in text for heading in ("What it measures", "Why it costs", "The fix"))
    assert all(f"{name} = " in text for name in RULES[rule].thresholds)


def test_model_and_effort_name_their_lines(machine):
    machine.write({SETTINGS: '{\n"env": {"model": "x"},\n"model": "sonnet",\n"effortLevel": "low"\n}'})
    (finding,) = machine.findings("model-setting")
    assert finding["finding"] == "Model claude-sonnet-5-6, effort low"
    assert finding["evidence"].startswith(f"model: {SETTINGS}:3; effort: {SETTINGS}:4")


@pytest.mark.parametrize(("settings", "ttl"), [({}, "1h"), ({"subagentPromptCacheTtl": "5m"}, "5m")])
def test_an_agents_own_ttl_gives_way_to_the_setting(machine, settings, ttl):
    agents = machine.write({**agent("experimental:\n  cacheTtl: 1h\n"), SETTINGS: settings}).report()[
        "setup"
    ]["agents"]
    assert {entry["name"]: entry["cache_ttl"] for entry in agents if entry["name"] in ("a", "Plan")} == {
        "a": ttl,
        "Plan": "5m",
    }


@pytest.mark.parametrize(("text", "rows"), [("@a.md", 0), ("@a.md " * 30 + "and words", 1)])
def test_equal_files_are_duplicates_unless_they_only_import(machine, text, rows):
    machine.write({"CLAUDE.md": text, "../CLAUDE.md": text})
    assert len(machine.flagged("memory-duplicate")) == rows


def test_no_drift_once_a_file_has_changed(machine):
    machine.write({SETTINGS: {"model": SONNET}}).log(calm())
    later = calm().time + 60
    os.utime(machine.path(SETTINGS), (later, later))
    assert machine.findings("setup-drift") == []

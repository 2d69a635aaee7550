"""Files as people save them, and files that would hang or crash a careless reader."""

import errno
import json
import os

import ctok
import pytest
from hypothesis import given
from hypothesis import strategies as st

from claude_audit.collect import tokens
from claude_audit.collect.memory_text import parse_memory
from claude_audit.collect.place import locate
from claude_audit.domain.document import Document
from claude_audit.formats import markdown
from claude_audit.system import files as files_module
from tests.log_builder import Log
from tests.machine import FIXTURES, Machine

SETTINGS = ".claude/settings.json"
SAMPLES = {
    "CLAUDE.md": "# Notes\n\nSee @docs/a.md\n",
    ".claude/rules/r.md": "---\npaths:\n  - src/**\n---\nRule.\n",
    ".claude/agents/a.md": "---\nname: a\ndescription: Use when: x\nmodel: haiku\n---\n",
    ".claude/skills/s/SKILL.md": "---\ndescription: Tidies.\n---\n",
    SETTINGS: '{\n"model": "sonnet",\n"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "sh h.sh"}]}]}\n}\n',
    "h.sh": "exec rtk hook claude\n",
    ".mcp.json": '{"mcpServers": {"db": {"command": "db"}}}\n',
    ".claude/scheduled_tasks.json": '{"tasks": [{"cron": "*/9 * * * *", "recurring": true}]}\n',
    ".github/workflows/w.yml": "on:\n  schedule:\n    - cron: '0 * * * *'\njobs:\n  a:\n    steps:\n      - run: claude -p x\n",
    "~/.claude.json": '{"mcpServers": {"web": {"type": "http", "url": "http://h"}}}\n',
    "~/.claude/plugins/known_marketplaces.json": "{}\n",
    "~/.config/systemd/user/timers.target.wants/t.timer": "[Timer]\nOnCalendar=hourly\n",
    "~/.config/systemd/user/t.service": "[Service]\nExecStart=env \\\n  claude -p x\n",
    "~/Library/LaunchAgents/a.plist": "<plist><dict><key>StartInterval</key><integer>9</integer></dict></plist>\n",
    "/etc/cron.d/job": "A=1\n*/7 * * * * me claude\n",
    "~/.claude/projects/{ROOT_SLUG}-home-code-proj/s.jsonl": str(Log(cwd="{ROOT}/home/code/proj").repeat(2)),
}
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=6,
)
BOMB = "a0: &a0 {x: y}\n" + "".join(
    f"a{n}: &a{n} {{<<: [{f'*a{n - 1}, ' * 9}], l: [{f'*a{n - 1}, ' * 9}]}}\n" for n in range(1, 30)
)


def problems(machine):
    return machine.findings("input-problem")


def test_a_bom_and_crlf_change_no_verdict(machine):
    def verdicts(save):
        report = machine.write(
            {"docs/a.md": "A", **{name: save(text) for name, text in SAMPLES.items()}}
        ).report()
        return (
            report["usage"],
            report["setup"]["schedules"],
            sorted((f["rule"], f["severity"], f["finding"]) for f in report["findings"]),
        )

    clean = verdicts(lambda text: text)
    assert problems(machine) == []
    assert verdicts(lambda text: "\ufeff" + text.replace("\n", "\r\n") + "\r\n") == clean


@pytest.mark.parametrize("name", sorted(set(SAMPLES) - {"~/Library/LaunchAgents/a.plist"}))
def test_utf16_is_named(machine, name):
    machine.write({"docs/a.md": "A", **SAMPLES, name: machine.fill(SAMPLES[name]).encode("utf-16")})
    assert any(
        "UTF-" in problem["finding"] and problem["path"] == str(machine.path(name))
        for problem in problems(machine)
    )


@pytest.mark.parametrize(
    ("text", "cause", "line"),
    [
        ('{\n// mine\n"model": "opus"}', "a comment", 2),
        ('{\n"model": "opus",\n}', "a trailing comma", 2),
        ("{\n“model”: “opus”}", "quotes", 2),
        ('{"env": {"A": "C:\\work"}}', "backslash", 1),
        ('{\n"env": {},\n"fallbackModel": "opus"}', "fallbackModel is wrong", 3),
        ('{"hooks": {\n"PreToolUse": [{"command": "x"}]}}', "hooks.PreToolUse is wrong", 2),
        ('{\n"promptCacheTtl": "60m"}', "ignores this value of promptCacheTtl", 2),
        ('{\n"mcpServers": {"a": {}}}', "ignores mcpServers", 2),
        ('{"claudeMdExcludes": [\n"CLAUDE.md"]}', "matches nothing", 2),
        ('{\n"model": "sonet"}', "no Claude model or alias", 2),
        ("[" * 200_000, "nesting", None),
    ],
    ids=lambda value: str(value)[:20],
)
def test_what_claude_code_ignores_in_settings_is_a_finding(machine, text, cause, line):
    (problem,) = problems(machine.write({SETTINGS: text}))
    assert (cause in problem["finding"], problem["line"]) == (True, line)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("詳細は@a.mdを参照", "not read as an import"),
        ("(@a.md)", "not read as an import"),
        ("See @package.json.", "not read as an import"),
        ("<important>\n@a.md\n</important>", "not read as an import"),
        ("@guide.mdx", ".mdx files are not imported"),
        ("@./docs", "folder"),
        ("@../out.md", "outside the starting folder"),
    ],
)
def test_an_import_that_does_not_load_gets_one_row_with_its_reason(machine, text, reason):
    machine.write(
        {
            "CLAUDE.md": text,
            **dict.fromkeys(["a.md", "package.json", "guide.mdx", "docs/b.md", "../out.md"], "x"),
        }
    )
    (finding,) = machine.flagged("memory-import")
    assert reason in finding["finding"]


@pytest.mark.parametrize("kind", ["fifo", "device", "loop", "forbidden"])
@pytest.mark.parametrize("name", SAMPLES)
def test_a_file_that_cannot_be_read_is_named(machine, monkeypatch, name, kind):
    path = machine.write({"docs/a.md": "A", **SAMPLES}).path(name)
    if kind == "forbidden":  # simulated, as root may read anything

        def guarded(file, *arguments):
            if str(file) == str(path):
                raise PermissionError(errno.EACCES, "Permission denied")
            return open(file, *arguments)

        monkeypatch.setattr(files_module, "open", guarded, raising=False)
    else:
        path.unlink()
        os.mkfifo(path) if kind == "fifo" else path.symlink_to("/dev/zero" if kind == "device" else path.name)
    findings = machine.report()["findings"]
    (area,) = {f["area"] for f in findings if f["rule"] == "input-problem" and f["path"] == str(path)}
    assert not [f for f in findings if f["area"] == area and f["headline"] and f["severity"] == "GREEN"]


@pytest.mark.parametrize(
    "files",
    [
        {".claude/agents/a.md": f"---\n{BOMB}name: a\ndescription: x\ntools: *a29\n---\n"},
        {".github/workflows/w.yml": f"{BOMB}on: {{schedule: [*a29]}}\njobs: *a29\n"},
        {".claude/rules/r.md": "---\npaths: " + "[" * 100_000 + "\n---\nx"},
        {".claude/rules/r.md": "---\npaths: '" + "{a,b}" * 60 + "'\n---\nx"},
        {
            "CLAUDE.md": "x",
            SETTINGS: {"claudeMdExcludes": ["/" + "**/" * 200 + "*a" * 100 + "b", "/" + "{a,b}" * 60]},
        },
        {
            SETTINGS: {
                "hooks": {
                    "PreToolUse": [
                        {"matcher": m, "hooks": [{"type": "command", "command": "rtk"}]}
                        for m in ("(|)" * 200 + r"\d", "((a{999}){999}){999}", "(" * 1500)
                    ]
                }
            }
        },
        {"CLAUDE.md": ">" * 5000 + " @a.md\n\n" + "[" * 5000 + "@b.md\n\n@" + "a" * 5000 + ".md"},
        {"CLAUDE.md": "@a " * 20_001, "/crontab": "0 0 1 * 1 claude\n" * 1001},
        {"/crontab": "* * * * * " + "A=$A$A$A; " * 500 + "sh -c '\"$(" * 300},
    ],
)
def test_hostile_input_ends_in_a_report(machine, files):
    assert len({finding["area"] for finding in machine.write(files).report()["findings"]}) == 7


@given(st.sampled_from(list(SAMPLES)), st.binary(max_size=30), st.integers(0, 400))
def test_no_content_crashes_a_collector(tmp_path_factory, name, noise, at):
    machine, sample = Machine(tmp_path_factory.mktemp("m")), SAMPLES[name].encode()
    assert machine.write({**SAMPLES, name: sample[:at] + noise + sample[at + 3 :]}).run().status in (0, 1)


@given(JSON, st.integers(0, 2))
def test_every_key_is_found_on_its_line(value, indent):
    text = json.dumps({"first": {"key": value}, "key": [value, "mark"]}, indent=indent)
    line = Document(FIXTURES, text, None).line("key", 1)
    assert text.split("\n")[line - 1].strip() == '"mark"'


@pytest.mark.parametrize("version", tokens.FRAMES)
def test_a_text_counted_in_pieces_has_the_count_of_the_whole(monkeypatch, version):
    monkeypatch.setattr(tokens, "PIECE", 700)
    text = (FIXTURES / "example/home/shop/CLAUDE.md").read_text("utf-8")[:6000] + "規約に従う。" * 400
    assert tokens.claude_counter(version)(text) == ctok.token_count(text, version) - tokens.FRAMES[version]


def test_a_text_parsed_in_windows_gives_the_same_imports(monkeypatch):
    text = "".join(
        f"<!--\n@no{n}.md\n-->\n\n```\n@no.md\n\n@no.md\n```\n\n- @a{n}.md\n  - x\n- y\n\n" for n in range(9)
    )
    whole = parse_memory(text)
    monkeypatch.setattr(markdown, "WINDOW_LINES", 4)
    assert parse_memory(text) == whole


@pytest.mark.parametrize(
    ("platform", "folder"),
    [
        ("linux", "etc/claude-code"),
        ("darwin", "Library/Application Support/ClaudeCode"),
        ("win32", "Program Files/ClaudeCode"),
    ],
)
def test_the_managed_folder_of_each_system(machine, platform, folder):
    assert (
        locate(machine.cwd, machine.home, machine.root, {}, platform, False).managed == machine.root / folder
    )


def test_managed_files_come_first(machine):
    managed = "/etc/claude-code"
    setup = machine.write(
        {
            f"{managed}/managed-settings.json": {"model": "haiku", "claudeMd": "Policy."},
            f"{managed}/managed-settings.d/20.json": {"model": "sonnet"},
            f"{managed}/CLAUDE.md": "More policy.",
            f"{managed}/managed-mcp.json": {"mcpServers": {"corp": {"command": "corp"}}},
            ".mcp.json": {"mcpServers": {"db": {"command": "db"}}},
            ".claude/settings.local.json": {"model": "opus", "claudeMdExcludes": ["**"]},
        }
    ).report()["setup"]
    assert setup["model"]["value"] == "claude-sonnet-5-6"
    assert [file["loading"] for file in setup["memory"]] == ["startup", "startup"]
    assert [server["id"] for server in setup["mcp_servers"]] == ["corp"]

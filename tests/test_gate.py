"""--scope project, --base, the config, and the formats for CI."""

import json
import os
import subprocess

import pytest
import yaml

from tests.log_builder import Log
from tests.machine import PROGRAM, REPOSITORY, Machine

LINE = "- Keep every migration reversible.\n"
SMALL = {"CLAUDE.md": "Read @docs/guide.md\n", "docs/guide.md": LINE * 10}
GROWN = {"docs/guide.md": LINE * 700}
CONFIG = ".claude-audit.toml"


def gate(machine, *arguments):
    return machine.run("--scope", "project", *arguments)


def test_one_commit_gives_one_result_on_every_machine(tmp_path):
    files = {"CLAUDE.md": "@~/mine.md @notes.md @CLAUDE.local.md", ".gitignore": "notes.md\nprivate/\n"}
    files[".claude/rules/shared.md"] = {"symlink": "../../../outside.md"}
    clean, used = Machine(tmp_path / "a", "ci").commit(files), Machine(tmp_path / "b").commit(files)
    private = [
        "notes.md",
        "CLAUDE.local.md",
        "~/mine.md",
        "../outside.md",
        "~/.claude/CLAUDE.md",
        ".claude/rules/private/a.md",
    ]
    used.write(dict.fromkeys([*private, "/etc/claude-code/CLAUDE.md"], LINE * 700)).log(Log().reply())
    used.write({".claude/settings.local.json": "{,", "/crontab": "* * * * * claude\n"}).env["HTTPS_PROXY"] = (
        "http://p"
    )
    assert gate(used, "--all") == gate(clean, "--all")


def test_a_tidy_repository_is_all_green(machine):
    machine.commit({**SMALL, ".mcp.json": {"mcpServers": {"db": {"command": "db"}}}})
    assert {finding["severity"] for finding in machine.report("--scope", "project")["findings"]} == {"GREEN"}
    assert gate(machine).out.endswith("Nothing to fix.\n")


def test_base_counts_imports_listings_links_and_deletions(machine):
    machine.commit(
        {
            **SMALL,
            ".claude/rules/old.md": "Old.",
            "a.md": "A",
            ".claude/rules/a.md": {"symlink": "../../a.md"},
        }
    )
    machine.path(".claude/rules/old.md").unlink()
    machine.write(
        {
            "docs/guide.md": LINE * 20,
            "a.md": "A and more",
            ".claude/commands/go.md": "Go on.",
            "CLAUDE.local.md": "Mine.",
        }
    )
    base = machine.report("--base", "HEAD")["base"]
    changes = {
        os.path.relpath(file["path"], machine.cwd): file["after"] - file["before"] for file in base["files"]
    }
    assert set(changes) == {
        "docs/guide.md",
        ".claude/rules/old.md",
        ".claude/rules/a.md",
        ".claude/commands/go.md",
    }
    assert changes[".claude/rules/old.md"] < 0 < base["added_tokens"] == sum(changes.values())
    assert (
        f"This change adds {base['added_tokens']} tokens to every request"
        in gate(machine, "--base", "HEAD", "--format", "markdown").out
    )


@pytest.mark.parametrize(
    ("change", "status"),
    [({"other.py": "x"}, 0), ({"docs/guide.md": LINE * 690}, 0), ({"docs/guide.md": LINE * 701}, 1)],
)
def test_over_budget_fails_only_when_it_gets_worse(machine, change, status):
    machine.commit(SMALL | GROWN).commit(change)
    assert (gate(machine).status, gate(machine, "--base", "HEAD~1").status) == (1, status)


def test_the_total_is_annotated_on_the_memory_file_that_grew(machine):
    machine.commit(SMALL).write({"CLAUDE.md": "Do read @docs/guide.md", ".claude/commands/go.md": LINE})
    (total,) = machine.findings("memory-total-size", "--base", "HEAD")
    assert total["path"] == str(machine.path("CLAUDE.md"))


def test_a_checkout_with_crlf_is_no_change(machine):
    machine.commit(SMALL | GROWN).write({"docs/guide.md": GROWN["docs/guide.md"].replace("\n", "\r\n")})
    assert machine.report("--base", "HEAD")["base"]["files"] == []


def test_a_base_that_is_not_there_is_named(machine):
    assert "needs a git repository" in gate(machine, "--base", "main").err
    machine.commit(SMALL).commit(GROWN).git("clone", "-q", "--depth=1", machine.cwd.as_uri(), "../shallow")
    assert "unknown revision '--all'" in gate(machine, "--base=--all").err
    result = gate(machine, "-C", "../shallow", "--base", "HEAD~1")
    assert result.status == 2
    assert "fetch-depth: 0" in result.err


def test_without_git_the_scope_says_what_it_could_not_do(machine):
    (problem,) = machine.commit(SMALL).findings("input-problem", "--scope", "project", PATH="/nowhere")
    assert "git is not installed" in problem["finding"]


def test_ignores_are_counted_and_stale_ones_reported(machine):
    ignore = '[[ignore]]\nrule = "memory-file-size"\nsubject = "{}"\nreason = "Generated."\n'
    machine.write(
        {
            **SMALL,
            **GROWN,
            CONFIG: "\ufeff" + (ignore.format("docs/*") + ignore.format("gone.md")).replace("\n", "\r\n"),
        }
    )
    result = gate(machine)
    assert result.status == 0
    assert "1 ignored" in result.out.splitlines()[0]
    (stale,) = machine.findings("input-problem")
    assert ("gone.md" in stale["finding"], stale["line"]) == (True, 5)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[rule.gateway]", "Did you mean 'rules'"),
        ("[rules.memory-filesize]", "Did you mean 'memory-file-size'"),
        ("[rules.memory-file-size]\nmax_token = 1", "Did you mean 'max_tokens'"),
        ('[rules.memory-file-size]\nmax_tokens = "8k"', "max_tokens: Input should be a valid number"),
        ('[[ignore]]\nrule = "gateway"', "reason: Field required"),
        ('[[ignore]]\nrule = "gateway"\nreason = " "', "reason"),
        ('[[ignore]]\nrule = "gateway"\nreasons = "x"', "Did you mean 'reason'"),
        ("[prices.x]\ninput = 1\noutput = 1\nreads = 1", "Did you mean 'read'"),
        ("[rules", "invalid TOML"),
        ("[rules]".encode("utf-16"), "UTF-16"),
    ],
)
def test_a_bad_config_is_refused(machine, text, message):
    result = machine.write({CONFIG: text}).run()
    assert result.status == 2
    assert message in result.err


def test_annotations_and_sarif_point_at_the_line_from_the_repository_root(machine):
    machine.commit({"my app/CLAUDE.md": "---\na: b\n---\n\nText\nand @gone.md\n"})
    assert gate(machine, "-C", "my app", "--format", "github").out.startswith(
        "::warning file=my app/CLAUDE.md,line=6,"
    )

    def sarif():
        return json.loads(gate(machine, "-C", "my app", "--format", "sarif").out)["runs"][0]

    (result,), rules = sarif()["results"], {rule["id"]: rule for rule in sarif()["tool"]["driver"]["rules"]}
    location = result["locations"][0]["physicalLocation"]
    assert (location["artifactLocation"]["uri"], location["region"]["startLine"]) == ("my%20app/CLAUDE.md", 6)
    assert "## The fix" in rules[result["ruleId"]]["help"]["markdown"]
    machine.write({"my app/CLAUDE.md": "@gone.md"})
    assert sarif()["results"][0]["partialFingerprints"] == result["partialFingerprints"]


def run_action(machine, base):
    """The Action's audit step, in a shallow clone as actions/checkout makes it."""
    temp = machine.root / f"runner-{base}"
    machine.git("clone", "-q", "--depth=1", machine.cwd.as_uri(), temp / "checkout")
    machine.write({f"/{temp.name}/claude-audit/program": PROGRAM})
    env = {
        "RUNNER_TEMP": str(temp),
        "GITHUB_STEP_SUMMARY": str(temp / "summary"),
        "BASE": base,
        "FAIL_ON": "red",
        "DIRECTORY": ".",
    }
    script = yaml.safe_load((REPOSITORY / "action.yml").read_bytes())["runs"]["steps"][-1]["run"]
    done = subprocess.run(
        ["bash", "-eo", "pipefail", "-c", script],
        cwd=temp / "checkout",
        env=machine.env | env,
        capture_output=True,
        text=True,
        check=False,
    )
    return done.returncode, done.stdout, (temp / "summary").read_text("utf-8")


def test_the_action_fails_a_grown_import_and_passes_an_unrelated_commit(machine):
    first = machine.commit(SMALL).git("rev-parse", "HEAD").strip()
    second = machine.commit(GROWN).git("rev-parse", "HEAD").strip()
    status, annotations, summary = run_action(machine, first)
    assert (status, annotations.split(",")[0]) == (1, "::error file=docs/guide.md")
    assert "This change adds" in summary
    status, annotations, _ = run_action(machine.commit({"other.py": "x"}), second)
    assert (status, "::error" in annotations) == (0, False)

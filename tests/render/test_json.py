"""What the JSON report adds to the findings."""

from pytest import approx

from tests.limit_logs import agent, priced, spend
from tests.log_builder import Log


def test_the_three_views_add_up_and_the_machine_has_this_projects_share(machine):
    agent(priced(machine).log(spend(Log(), 1)), "s1", "a1", "Explore", 2, 60)
    report = machine.log(spend(Log("o"), 9), folder="~/other").report()
    usage = report["usage"]
    assert usage["by_trigger"] == approx({"agent: Explore": 2, "your prompts": 1})
    assert sum(usage["by_source"].values()) == sum(usage["by_price"].values()) == approx(3)
    assert usage["unlogged_usd"] is None
    assert (report["machine"]["usd"], report["machine"]["project_share"]) == approx((12, 0.25))


def test_the_final_line_names_its_finding(machine):
    leverage = machine.write({"CLAUDE.md": "- Keep it reversible.\n" * 900}).report()["highest_leverage"]
    assert (leverage["rule"], leverage["subject"]) == ("memory-file-size", "CLAUDE.md")


def test_a_hook_that_cannot_be_followed_is_unknown_and_not_a_no(machine):
    commands = ["claude -p x", "echo hi", "./huge.sh"]
    hooks = {"Stop": [{"hooks": [{"type": "command", "command": command} for command in commands]}]}
    huge = {"repeat": "echo hello\n", "times": 1_000_000, "suffix": ""}
    machine.write({".claude/settings.json": {"hooks": hooks}, "huge.sh": huge})
    assert [hook["runs_claude"] for hook in machine.report()["setup"]["hooks"]] == [True, False, None]

import pytest

from tests.memory_plan.samples import limits, page, section, words


@pytest.mark.parametrize(
    ("rule", "tokens", "severity"),
    [
        ("memory-file-size", 4_000, "GREEN"),
        ("memory-file-size", 4_001, "AMBER"),
        ("memory-file-size", 5_000, "AMBER"),
        ("memory-file-size", 5_001, "RED"),
        ("memory-total-size", 8_000, "GREEN"),
        ("memory-total-size", 8_001, "AMBER"),
        ("memory-total-size", 10_000, "AMBER"),
        ("memory-total-size", 10_001, "RED"),
    ],
)
def test_edges(machine, rule, tokens, severity):
    (finding,) = machine.write({"CLAUDE.md": words(tokens)}).findings(rule)
    assert finding["cost"]["tokens"] == tokens
    assert finding["severity"] == severity


def test_with_no_safe_move_the_owner_is_asked_to_shorten_it(machine):
    (finding,) = machine.write({"CLAUDE.md": words(5_100)}).flagged("memory-file-size")
    assert finding["fix"] == "Shorten CLAUDE.md by 1,100 tokens"
    assert finding["saving_tokens"] == 1_100


def test_no_file_is_asked_for_more_than_it_has(machine):
    machine.write({f".claude/rules/{name}.md": f"{name} {words(99)}" for name in "abc"})
    (finding,) = machine.write(limits(memory_total_size=100)).flagged("memory-total-size")
    assert finding["fix"] == "Cut 220 tokens from the memory files, starting with .claude/rules/a.md"


@pytest.mark.parametrize(("tokens", "is_shown"), [(4_000, True), (4_001, False)])
def test_a_green_total_is_not_shown_below_a_flagged_file(machine, tokens, is_shown):
    (total,) = machine.write({"CLAUDE.md": words(tokens)}).findings("memory-total-size")
    assert total["headline"] is is_shown


def test_rows_on_one_file_share_its_fix(machine):
    config = limits(memory_file_size=300, memory_total_size=350, startup_size=400)
    findings = machine.write({"CLAUDE.md": page(section("Parts"))} | config).report()["findings"]
    fixes = [finding["fix"] for finding in findings if finding["severity"] == "RED"]
    assert fixes == [fixes[0]] * 3


def test_cutting_down_a_dropped_file_saves_nothing(machine):
    (finding,) = machine.write({"CLAUDE.md": "a" * (4 * 2**20 + 1)}).flagged("memory-file-size")
    assert finding["severity"] == "RED"
    assert finding["fix_kind"] == "repair"


@pytest.mark.parametrize(("file", "needs_leave"), [("CLAUDE.md", False), ("~/.claude/CLAUDE.md", True)])
def test_a_move_out_of_the_project_names_the_permission_that_it_needs(machine, file, needs_leave):
    machine.write({file: page(section("Files")), **limits(memory_file_size=300)})
    (finding,) = machine.flagged("memory-file-size")
    assert finding["edits"]
    assert ("allow Read(~/.claude/docs/**)" in finding["fix"]) is needs_leave

from tests.memory_plan.samples import limits, page, section


def test_the_plan_is_listed_from_the_last_line_up(machine):
    machine.write({"CLAUDE.md": page(section("First"), section("Second"))} | limits(memory_file_size=300))
    out = machine.run("memory", COLUMNS="200").out
    assert "The plan." in out
    assert out.index("40-71") < out.index("Move to .claude/docs/second.md") < out.index("7-38")
    assert "over its limit" not in out


def test_within_the_limits_moves_are_only_an_offer(machine):
    machine.write({"CLAUDE.md": page(section("Parts")), "src/CLAUDE.md": "Nested."})
    assert "well within its limits" in machine.run("memory").out
    sheet = machine.report("memory")
    assert sheet.keys() >= {"tokens", "tokens_after_moves", "files", "moves"}
    assert [file["loading"] for file in sheet["files"]] == ["startup", "on-demand"]
    assert [part["heading"] for part in sheet["files"][0]["sections"]] == ["Rules", "Parts"]
    assert sheet["moves"][0].keys() >= {"path", "heading", "tokens", "to", "paths"}


def test_only_markdown_has_sections(machine):
    sheet = machine.write({"CLAUDE.md": "@a.sh", "a.sh": "# token=secret\nls\n"}).report("memory")
    assert sheet["files"][1]["sections"] == []

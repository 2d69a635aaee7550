import pytest

from tests.edits import apply, follow
from tests.memory_plan.samples import ORDERS, limits, page, section, table

RULE = "memory-file-size"
PROSE = "The `reader` takes each order from the queue and hands it on.\n" * 20


def moved(machine, *arguments):
    return [move["headings"] for move in machine.report("memory", *arguments)["moves"]]


def edits(machine):
    return machine.flagged(RULE)[0]["edits"]


def test_it_takes_the_largest_sections_and_no_more_than_it_needs(shop):
    text = page(section("Small", table(12)), section("Large", table(60)), section("Middle", table(40)))
    shop.write({"CLAUDE.md": text})
    assert moved(shop) == [["Large"], ["Middle"]]
    words = 'Move "Large" and "Middle" from CLAUDE.md to files in .claude/docs, and name each in its place'
    assert shop.flagged(RULE)[0]["fix"].startswith(words)
    predicted = shop.report("memory")["tokens_after_moves"]
    after = follow(shop, RULE)
    assert after["setup"]["memory"][0]["tokens"] == pytest.approx(predicted, abs=2)
    assert shop.path(".claude/docs/large.md").read_text() == f"## Large\n\n{table(60)}"
    left = shop.path("CLAUDE.md").read_text()
    assert ORDERS in left
    assert "\n## Large: read `.claude/docs/large.md` when relevant\n" in left


def test_reference_goes_before_larger_prose(shop):
    shop.write({"CLAUDE.md": page(section("Flow", PROSE * 3), section("Parts", table(40)))})
    shop.write(limits(memory_file_size=1700))
    assert moved(shop) == [["Parts"]]


def test_commands_go_only_to_get_under_the_limit_itself(shop):
    shop.write({"CLAUDE.md": page(section("Commands"))})
    tokens = shop.report("memory")["tokens"]
    assert moved(shop.write(limits(memory_file_size=tokens))) == []
    assert moved(shop.write(limits(memory_file_size=tokens - 1))) == [["Commands"]]


@pytest.mark.parametrize(("excess", "expected"), [(30, [["Parts"]]), (90, [])])
def test_a_small_section_goes_only_if_that_reaches_the_limit(shop, excess, expected):
    tokens = shop.write({"CLAUDE.md": page(section("Parts", table(6)))}).report("memory")["tokens"]
    assert moved(shop.write(limits(memory_file_size=tokens - excess))) == expected


def test_small_neighbours_share_one_file(shop):
    shop.write({"CLAUDE.md": page(*(section(name, table(8)) for name in "ABCDEFGHIJ"))})
    assert moved(shop) == [list("ABCDEFGH"), list("IJ")]
    follow(shop, RULE)


def test_numbered_steps_move_together_or_not_at_all(shop):
    steps = [section(f"{number}. Part", level=3) for number in (1, 2)]
    shop.write({"CLAUDE.md": page(section("Round", "Never skip one.\n"), *steps)})
    assert moved(shop) == [["1. Part", "2. Part"]]
    shop.write({"CLAUDE.md": page(section("Round", "Text.\n"), *steps, section("3. End", "Never stop.", 3))})
    assert moved(shop) == []


@pytest.mark.parametrize(("heading", "expected"), [("Components", [["1. Reader"]]), ("Round", [])])
def test_numbered_components_are_no_steps(shop, heading, expected):
    parts = [section("1. Reader", level=3), section("2. Writer", "Never push to main.\n", level=3)]
    assert moved(shop.write({"CLAUDE.md": page(section(heading, "Text.\n"), *parts)})) == expected


@pytest.mark.parametrize(("prefix", "expected"), [("", [["Parts"]]), ("Step ", [])])
def test_a_numbered_section_can_lose_a_part_unless_it_is_called_a_step(shop, prefix, expected):
    first = section(f"{prefix}1. Start", "Never stop.\n") + section("Parts", level=3)
    assert moved(shop.write({"CLAUDE.md": page(first, section(f"{prefix}2. End"))})) == expected


def test_a_table_above_orders_leaves_them_behind(shop):
    shop.write({"CLAUDE.md": page(section("Parts"), section("Care", "Never drop a table.\n", level=3))})
    follow(shop, RULE)
    assert "Never drop a table." in shop.path("CLAUDE.md").read_text()


def test_a_plan_that_falls_short_says_how_far_and_is_not_offered_again(shop):
    shop.write({"CLAUDE.md": page("- Never guess.\n" * 150, section("Parts"))})
    (finding,) = shop.flagged(RULE)
    left = shop.report("memory")["tokens_after_moves"]
    assert finding["trade_off"].startswith(f"then cut {left - 400:,} more tokens yourself")
    assert f"CLAUDE.md stays {left - 400:,} tokens over its limit." in shop.run("memory").out
    apply(finding["edits"])
    (again,) = shop.flagged(RULE)
    assert again["edits"] == []
    assert again["fix"].startswith("Shorten CLAUDE.md by")


@pytest.mark.parametrize(("times_as_much", "offered"), [(4, True), (4.01, False)])
def test_moves_that_leave_most_of_the_excess_are_not_the_fix(shop, times_as_much, offered):
    sheet = shop.write({"CLAUDE.md": page("- Never guess.\n" * 600, section("Parts"))}).report("memory")
    saved = sheet["tokens"] - sheet["tokens_after_moves"]
    limit = sheet["tokens"] - round(saved * times_as_much)
    (finding,) = shop.write(limits(memory_file_size=limit)).flagged(RULE)
    assert bool(finding["edits"]) is offered
    if not offered:
        assert finding["fix"] == (
            f"Shorten CLAUDE.md by {sheet['tokens'] - int(limit * 0.8):,} tokens "
            f"(`claude-audit memory` shows {saved} that can move)"
        )


def test_numbered_chapters_with_an_overview_are_topics(shop):
    chapters = [section("2. Parts"), section("3. End", "Never stop.\n")]
    assert moved(shop.write({"CLAUDE.md": page(section("1. Start", "Text.\n"), *chapters)})) == []
    shop.write({"CLAUDE.md": page(section("1. Overview", "Text.\n"), *chapters)})
    assert moved(shop) == [["2. Parts"]]


def test_the_title_stays_even_if_it_is_a_table(shop):
    assert moved(shop.write({"CLAUDE.md": f"# Shop\n\n{table(60)}"})) == []


def test_lines_hold_with_a_bom_frontmatter_comments_and_crlf(shop):
    text = "\ufeff---\na: b\n---\n<!--\nnote\n-->\n" + page(
        section("Parts"), section("Care", "Never guess.\n")
    )
    follow(shop.write({"CLAUDE.md": text.replace("\n", "\r\n")}), RULE)
    assert shop.path(".claude/docs/parts.md").read_text() == f"## Parts\n\n{table()}"


def test_new_files_collide_with_nothing(shop):
    text = page("\n@.claude/docs/parts-2.md\n", section("Parts"), section("Parts"))
    shop.write({"CLAUDE.md": text, ".claude/docs/Parts.md": "Mine."})
    assert sorted(edit["to"].rpartition("/")[2] for edit in edits(shop)) == ["parts-3.md", "parts-4.md"]
    follow(shop, RULE)


@pytest.mark.parametrize(
    ("heading", "name"),
    [
        ("構成 / 一覧", "構成-一覧.md"),
        ("../../x", "x.md"),
        ("The orders and the queue that feeds them", "the-orders-and-the-queue-that.md"),
        ("🎉", "section.md"),
        ("CLAUDE", "claude-notes.md"),
    ],
)
def test_file_names_come_from_headings(shop, heading, name):
    (edit,) = edits(shop.write({"CLAUDE.md": page(section(heading))}))
    assert edit["to"] == str(shop.path(f".claude/docs/{name}"))


def test_relative_links_can_still_be_followed(shop):
    (edit,) = edits(shop.write({"CLAUDE.md": page(section("Parts", table() + "\n[More](docs/a.md)\n"))}))
    assert edit["header"] == "Relative links in this file start from `../../`.\n\n"


def test_a_section_with_an_import_stays(shop):
    shop.write({"CLAUDE.md": page(section("Parts", table() + "See @a.md.\n")), "a.md": "Never guess."})
    assert moved(shop) == []


def test_a_link_is_edited_at_its_target_and_agents_md_gets_no_rule(shop):
    text = page(section("Billing", table(cell="billing/part")))
    shop.write({"AGENTS.md": text, "CLAUDE.md": {"symlink": "AGENTS.md"}})
    (edit,) = edits(shop)
    assert edit["path"] == str(shop.path("AGENTS.md"))
    assert edit["pointer"]
    follow(shop, RULE)


def test_a_file_that_other_projects_may_share_is_left_alone(shop):
    shop.write({"~/shared.md": page(section("Parts")), "CLAUDE.md": {"symlink": "{ROOT}/home/shared.md"}})
    assert edits(shop) == []


@pytest.mark.parametrize("name", ["~/.claude/CLAUDE.md", "CLAUDE.local.md"])
def test_personal_text_stays_out_of_the_project(shop, name):
    follow(shop.write({name: page(section("Billing", table(cell="billing/part")))}), RULE)
    assert "`~/.claude/docs/billing.md`" in shop.path(name).read_text()
    assert shop.path("~/.claude/docs/billing.md").exists()


def test_an_ancestors_sections_stay_in_its_own_folder(shop):
    follow(shop.write({"~/code/CLAUDE.md": page(section("Parts"))}), RULE)
    assert "`~/code/.claude/docs/parts.md`" in shop.path("~/code/CLAUDE.md").read_text()


@pytest.mark.parametrize(
    "name", ["/etc/claude-code/CLAUDE.md", "~/.claude/projects/{ROOT_SLUG}-home-code-proj/memory/MEMORY.md"]
)
def test_managed_and_auto_memory_get_no_edits(shop, name):
    assert edits(shop.write({name: page(section("Parts"))})) == []


def test_a_rule_that_is_all_reference_goes_with_its_title(shop):
    follow(shop.write({".claude/rules/parts.md": f"# Parts\n\n{table()}"}), RULE)
    assert shop.path(".claude/docs/parts.md").read_text().startswith("# Parts\n")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("journal.md", "We met and talked.\n" * 100),
        ("parts.md", table()),
        ("a.py", "# Never mind\nx = 1\n" * 60),
    ],
)
def test_an_import_that_is_all_reference_is_named_instead(shop, name, text):
    shop.write({"CLAUDE.md": page(f"\nMore: @{name}\n"), name: text})
    (finding,) = shop.flagged(RULE)
    assert finding["fix"].startswith(f"Stop importing {name}: name it without the @ in CLAUDE.md:7")
    assert finding["fix_kind"] == "cause"
    assert len(follow(shop, RULE)["setup"]["memory"]) == 1
    assert shop.path(name).read_text() == text
    assert f"Read `{name}`" in shop.path("CLAUDE.md").read_text()


@pytest.mark.parametrize(
    ("line", "name", "text"),
    [
        ("Always read @parts.md", "parts.md", table()),
        ("@parts.md and @other.md", "parts.md", table()),
        ("@parts.md\n\n@parts.md", "parts.md", table()),
        ("1. @parts.md", "parts.md", table()),
        ("@parts.md", "parts.md", table() + "\nNever guess."),
        ("@style.md", "style.md", table()),
        ("@AGENTS.md", "AGENTS.md", table()),
        ("@README.md", "README.md", page(section("Parts"))),
    ],
)
def test_other_imports_stay(shop, line, name, text):
    (finding,) = shop.write({"CLAUDE.md": line, name: text}).flagged(RULE)
    assert finding["edits"] == []
    assert finding["fix"].endswith("or stop importing it")


@pytest.mark.parametrize(
    ("suffix", "rows", "is_named"), [("py", 30, True), ("py", 120, False), ("txt", 30, False)]
)
def test_source_code_that_sentences_import_is_named_if_it_outweighs_the_plan(machine, suffix, rows, is_named):
    sentences = f"\n1. Tests look like @a.{suffix} does.\n2. Models look like @b.{suffix} does.\n"
    code = {f"a.{suffix}": "x = 1\n" * 50, f"b.{suffix}": "y = 2\n" * 100}
    machine.write(
        code | {"CLAUDE.md": page(sentences, section("Parts", table(rows)))} | limits(memory_total_size=300)
    )
    (finding,) = machine.flagged("memory-total-size")
    assert finding["fix"].startswith(f"Stop importing b.{suffix} and a.{suffix}: take out the @") is is_named
    if is_named:
        assert finding["fix_kind"] == "cause"
        before = machine.report("memory")["tokens"]
        machine.write({"CLAUDE.md": machine.path("CLAUDE.md").read_text().replace("@", "")})
        assert before - machine.report("memory")["tokens"] == pytest.approx(finding["saving_tokens"], abs=2)


def test_the_total_takes_moves_across_files(machine):
    files = {name: page(section("Parts")) for name in ("a.md", "b.md", "c.md")}
    machine.write(files | {"CLAUDE.md": "@a.md @b.md @c.md"} | limits(memory_total_size=900))
    (finding,) = machine.flagged("memory-total-size")
    assert finding["fix"].startswith('Move "Parts" and 1 more section out of a.md and b.md, as')
    follow(machine, "memory-total-size")


@pytest.mark.parametrize(("total_limit", "same"), [(400, True), (399, False)])
def test_the_total_shares_the_fix_of_a_file_if_that_is_enough(machine, total_limit, same):
    machine.write({"CLAUDE.md": page("- Never guess.\n" * 150, section("Parts"))})
    machine.write(limits(memory_file_size=400, memory_total_size=total_limit))
    assert (machine.flagged(RULE)[0]["fix"] == machine.flagged("memory-total-size")[0]["fix"]) is same


def test_a_plan_that_stays_in_the_amber_band_says_so(shop):
    shop.write({"CLAUDE.md": page("- Never guess.\n" * 400, section("Parts", table(12)))})
    shop.write(limits(memory_file_size=shop.report("memory")["tokens"]))
    assert shop.flagged(RULE)[0]["trade_off"].endswith("still close to the limit")

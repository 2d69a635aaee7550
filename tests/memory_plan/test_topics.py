"""Sections with orders on one subject: where they go, and when."""

import pytest

from tests.edits import follow
from tests.memory_plan.samples import limits, page, section, table

RULE = "memory-file-size"
ORDER = "Do not skip the tag."
STEPS = f"{ORDER}\n" + "The `builder` packs each part and signs it.\n" * 40


def moves(machine, *sections):
    return machine.write({"CLAUDE.md": page(*sections)}).report("memory")["moves"]


def test_the_pointer_to_a_task_says_when_to_read_it(shop):
    follow(shop.write({"CLAUDE.md": page(section("Release", STEPS))}), RULE)
    pointer = "\n## Release: read `.claude/docs/release.md` before you work on this\n"
    assert shop.path("CLAUDE.md").read_text() == page(pointer)


def test_the_orders_that_go_are_named_by_line(shop):
    (move,) = moves(shop, section("Release", f"{STEPS}Always sign it.\n"))
    assert move["order_lines"] == [9, 50]
    assert "It holds orders at lines 9 and 50" in shop.run("memory").out
    assert shop.flagged(RULE)[0]["trade_off"].endswith("check the 2 orders that would go too")


def test_a_plan_of_reference_names_no_order(shop):
    (move,) = moves(shop, section("Parts"))
    assert move["order_lines"] == []
    assert "order" not in shop.flagged(RULE)[0]["trade_off"]


@pytest.mark.parametrize(
    ("standing_orders", "limit", "expected"), [(120, 400, 0), (120, 900, 1), (70, 400, 1)]
)
def test_orders_go_behind_a_pointer_only_to_reach_the_limit_or_halve_the_load(
    shop, standing_orders, limit, expected
):
    shop.write(limits(memory_file_size=limit))
    assert len(moves(shop, "- Never guess.\n" * standing_orders, section("Release", STEPS))) == expected


@pytest.mark.parametrize(("startup_limit", "expected"), [(900, 1), (20_000, 0)])
def test_orders_go_behind_a_pointer_to_meet_the_looser_of_two_limits(machine, startup_limit, expected):
    machine.write(limits(memory_file_size=100, memory_total_size=100, startup_size=startup_limit))
    assert len(moves(machine, "- Never guess.\n" * 120, section("Release", STEPS))) == expected


def test_the_topic_with_the_fewest_orders_goes_first(shop):
    shop.write(limits(memory_file_size=1300))
    found = moves(shop, section("Release", f"{ORDER}\n" * 20 + STEPS), section("Deploying", STEPS))
    assert [move["heading"] for move in found] == ["Deploying"]


def test_an_order_does_not_follow_its_table_for_a_few_tokens(shop):
    found = moves(shop, "- Never guess.\n" * 100, section("Rules for `billing/`", f"{table()}\n{ORDER}\n"))
    assert [move["to"] for move in found] == ["block"]


def test_small_topics_share_a_file_whose_pointer_names_them_all(shop):
    names = ["Release", "Deploying", "Debugging", "Migrating", "Upgrading", "Publishing"]
    (move,) = moves(shop, *(section(name, STEPS[:240] + "\n") for name in names))
    assert move["edit"]["pointer"].startswith(f"## {'; '.join(names)}: read")


@pytest.mark.parametrize(("file", "paths"), [("data/a.py", ["data/**"]), ("data/a.bin", [])])
def test_many_orders_go_only_to_a_rule_for_a_folder_that_is_worked_in(shop, file, paths):
    found = moves(shop.write({file: ""}), section("Rules for `data/`", "- Never round a sum.\n" * 80))
    assert [move["paths"] for move in found] == paths


@pytest.mark.parametrize(("folder", "paths"), [("mail", ["mail/**"]), ("core", [])])
def test_any_word_names_a_subject_if_it_is_the_folder_of_the_paths_below_it(shop, folder, paths):
    orders = f"These hold in {folder}/part.py.\n" + "- Never shout.\n" * 120
    assert [move["paths"] for move in moves(shop, section("Mail rules", orders))] == paths


def test_a_rule_with_orders_is_also_named_at_start(shop):
    moves(shop, section("Billing", "- NEVER round in billing/part.py.\n" * 80))
    listing = " ".join(shop.run("memory").out.split())
    assert 'with paths: "billing/**" in its frontmatter, and name it in its place' in listing
    assert 'with paths: "billing/**", and name that file in its place' in shop.flagged(RULE)[0]["fix"]
    after = follow(shop, RULE)
    assert [file["loading"] for file in after["setup"]["memory"]] == ["startup", "on-demand"]
    assert "read `.claude/rules/billing.md` before you work on this" in shop.path("CLAUDE.md").read_text()


def test_the_parts_of_an_unscoped_rule_take_its_scope_and_its_standing_orders_stay(shop):
    text = (
        "# Sums\n"
        + section("Cents", "- Never round in billing/part.py.\n" * 80)
        + section("Commits", "Sign them.\n")
    )
    shop.write({".claude/rules/billing.md": text})
    (move,) = shop.report("memory")["moves"]
    assert (move["heading"], move["paths"]) == ("Cents", "billing/**")


@pytest.mark.parametrize(("name", "expected"), [("billing", 1), ("git-habits", 0)])
def test_the_name_of_a_rule_file_heads_its_sections(shop, name, expected):
    shop.write({f".claude/rules/{name}.md": page(section("Parts"))})
    assert len(shop.report("memory")["moves"]) == expected


def test_a_block_of_orders_takes_the_scope_of_its_heading(shop):
    orders = "The sums:\n\n" + "It adds up the sums of billing/part.py.\n" * 60 + f"{ORDER}\n"
    (move,) = moves(shop, section("Billing", f"Never push to main.\n\n{orders}"))
    assert (move["to"], move["paths"]) == ("rule", "billing/**")
    assert shop.flagged(RULE)[0]["fix"].startswith(
        'Move lines 11 to 73 of CLAUDE.md to .claude/rules/billing.md, with paths: "billing/**", and name'
    )
    assert 'a block under "Billing"' in shop.run("memory").out
    follow(shop, RULE)
    assert "Never push to main." in shop.path("CLAUDE.md").read_text()


def test_a_table_goes_from_between_a_heading_its_order_and_its_parts(shop):
    parent = section("Store", f"Never push to main.\n\nThe parts:\n\n{table()}")
    assert [move["to"] for move in moves(shop, parent, section("Care", "Never guess.\n", 3))] == ["block"]


def test_an_imported_topic_is_named_with_the_time_to_read_it(shop):
    follow(shop.write({"CLAUDE.md": page("\n@release.md\n"), "release.md": STEPS}), RULE)
    assert "- Read `release.md` before you work on its subject." in shop.path("CLAUDE.md").read_text()

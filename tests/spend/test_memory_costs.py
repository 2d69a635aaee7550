import pytest

from claude_audit.formats.rule_patterns import matches_any
from tests.log_builder import Log
from tests.memory_plan.samples import SOURCES, limits, page, section, table, words

# Dollars per token on the builder's model.
WRITE = 1.25 * 4 / 1e6
READ = 0.20 / 1e6
TEXT = words(1_000)


def session(machine, name, logged):
    log = Log(name)
    if logged is not None:
        files = [{"path": str(machine.path(file)), "content": text} for file, text in logged.items()]
        log.attach("instructions", files=files)
    return log.prompt().repeat(3)


@pytest.mark.parametrize(
    ("logged", "carried", "saved", "remark"),
    [
        (None, 1_000, 600, "at today's size"),
        ({"CLAUDE.md": TEXT[: len(TEXT) // 2]}, 500, 300, None),
        ({"CLAUDE.md": TEXT * 2}, 2_000, 600, None),
        ({"other.md": TEXT}, 0, 0, None),
    ],
)
def test_a_file_is_priced_at_the_size_that_the_log_gives_it(machine, logged, carried, saved, remark):
    machine.write({"CLAUDE.md": TEXT} | limits(memory_file_size=500)).log(session(machine, "s", logged))
    (finding,) = machine.flagged("memory-file-size")
    per_token = WRITE + 2 * READ
    assert (finding["cost"]["usd"] or 0) == pytest.approx(carried * per_token, rel=0.001)
    assert (finding["saving_usd"] or 0) == pytest.approx(saved * per_token, rel=0.001)
    assert finding["saving_remark"] == remark


def test_the_prefix_costs_its_write_and_its_reads(machine):
    findings = machine.write({"CLAUDE.md": TEXT}).log(session(machine, "s", None)).findings("startup-size")
    costs = {finding["subject"]: finding["cost"]["usd"] for finding in findings}
    per_token = WRITE + 2 * READ
    uncached = 3 * (4 / 1e6 + 2 * READ)
    assert costs == pytest.approx(
        {"total": 1_000 * per_token, "first-context": 20_000 * per_token + uncached}
    )


def working(machine, reads_before):
    """40 requests. The result of a read in billing/ is in the last 39 - reads_before of them."""
    log = Log().prompt()
    for number in range(reads_before):
        log.reply(tool=("Read", {"file_path": str(machine.path(f"core/{number}.py"))}))
    log.reply(tool=("Read", {"file_path": str(machine.path("billing/part.py"))}))
    return log.repeat(39 - reads_before)


def test_a_scoped_rule_saves_only_the_requests_before_it_loads(machine):
    machine.write(SOURCES | {".claude/rules/a.md": f"---\nglobs: billing/**\n---\n{TEXT}"})
    (finding,) = machine.log(working(machine, 29)).flagged("rule-scope")
    assert finding["saving_usd"] == pytest.approx(0.75 * 1_000 * (WRITE + 39 * READ))
    assert finding["saving_basis"] == "counted"


def test_with_few_touched_files_that_saving_is_an_upper_bound(machine):
    machine.write(SOURCES | {".claude/rules/a.md": f"---\nglobs: billing/**\n---\n{TEXT}"})
    (finding,) = machine.log(working(machine, 18)).flagged("rule-scope")
    assert finding["saving_basis"] == "upper-bound"


@pytest.mark.parametrize(("reads_before", "kind", "share_saved"), [(29, "rule", 0.75), (28, "file", 1)])
def test_a_plan_counts_late_loading_and_its_pointers(machine, reads_before, kind, share_saved):
    text = page(section("Billing", table(cell="billing/part")))
    machine.write(SOURCES | {"CLAUDE.md": text} | limits(memory_file_size=300)).log(
        working(machine, reads_before)
    )
    sheet = machine.report("memory")
    (move,) = sheet["moves"]
    shrinks_by = sheet["tokens"] - sheet["tokens_after_moves"]
    assert move["to"] == kind
    assert (shrinks_by < move["tokens"]) is (kind == "file")
    assert machine.flagged("memory-file-size")[0]["saving_tokens"] == round(share_saved * shrinks_by)


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("*.py", True),
        ("api", True),
        ("src/**", True),
        ("./src/*/a.py", True),
        ("/api", False),
        ("api/**", False),
    ],
)
def test_rule_patterns(pattern, expected):
    assert matches_any([pattern], "src/api/a.py") is expected


TOPIC = section("Release", "Do not skip the tag.\n" + "The `builder` packs each part and signs it.\n" * 40)


def saved_by(machine, *sections):
    """The finding, and what each move takes off, priced for a session of three requests."""
    machine.write({"CLAUDE.md": page(*sections)} | limits(memory_file_size=300))
    machine.log(session(machine, "s", None))
    (finding,) = machine.flagged("memory-file-size")
    sheet = machine.report("memory")
    return finding, (sheet["tokens"] - sheet["tokens_after_moves"]) * (WRITE + 2 * READ)


def test_what_claude_is_told_to_read_first_saves_only_at_best(machine):
    _, by_table = saved_by(machine, section("Parts"))
    finding, by_both = saved_by(machine, section("Parts"), TOPIC)
    assert finding["saving_usd"] == pytest.approx(by_table)
    assert finding["saving_range_usd"] == pytest.approx([by_table, by_both])


def test_a_plan_of_topics_alone_saves_an_upper_bound(machine):
    finding, by_topic = saved_by(machine, TOPIC)
    assert finding["saving_usd"] == pytest.approx(by_topic)
    assert finding["saving_basis"] == "upper-bound"


def test_the_pointer_to_a_rule_is_paid_for_in_every_request(machine):
    orders = "These hold in billing/part.py.\n" + "- Never round a sum.\n" * 80
    machine.write(SOURCES | {"CLAUDE.md": page(section("Billing", orders))} | limits(memory_file_size=300))
    sheet = machine.log(working(machine, 29)).report("memory")
    (move,) = sheet["moves"]
    pointer = move["tokens"] - (sheet["tokens"] - sheet["tokens_after_moves"])
    assert machine.flagged("memory-file-size")[0]["saving_tokens"] == round(0.75 * move["tokens"]) - pointer

"""Which chains are charged for a memory file."""

from tests.log_builder import Log
from tests.rows import micro


def test_memory_is_priced_in_the_subagents_that_load_it(machine):
    log = Log().repeat(3)
    log.agent("general-purpose").repeat(2)
    log.agent("Explore").repeat(2)
    cost = machine.write({"CLAUDE.md": "Run the tests."}).log(log).findings("memory-file-size")[0]["cost"]
    assert cost["tokens"] > 0
    assert cost["usd"] == micro(cost["tokens"] * (2 * 5 + 3 * 0.2))

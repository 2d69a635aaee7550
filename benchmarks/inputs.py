"""Makes the benchmark's homes. Each has its project in code/proj."""

from random import Random

from tests.log_builder import START, Log
from tests.machine import Machine

RESULT = 'def total(prices):\n    return sum(prices)  # "cents"\n' * 180
CALLS = [("Bash", {"command": "npm test -- --run"}), ("Read", {"file_path": "src/a.py"})]


def _home(root):
    machine = Machine(root)
    machine.write({"CLAUDE.md": "# Rules\n" + "- Run the tests before you commit a change.\n" * 250})
    return machine


def logs(root, sessions, requests=60):
    """About 12 kB a request, as in real logs."""
    machine, random = _home(root), Random(1)
    for number in range(sessions):
        log = Log(f"s{number}", start=START + number * 600, ttl="1h")
        for index in range(requests):
            if index % 300 == 299:
                log.compact(40_000)
            log.reply(
                random.randrange(3000),
                after=random.choice([5] * 40 + [4000]),
                tool=random.choice(CALLS),
                result=RESULT,
            )
        machine.log(log)
    return machine


def one_session(root, requests):
    return logs(root, 1, requests)


def listings(root, number):
    machine = _home(root)
    for n in range(number):
        words = f"Checks part {n} of the build and reports what is wrong with it."
        machine.write(
            {
                f".claude/rules/r{n}.md": f"# Rule {n}\n\n{words}\n",
                f".claude/skills/s{n}/SKILL.md": f"---\ndescription: {words}\n---\nBody.\n",
                f".claude/agents/a{n}.md": f"---\nname: a{n}\ndescription: {words}\n---\nBody.\n",
            }
        )
    return machine


def imports(root, chains):
    machine = _home(root).write({"CLAUDE.md": "".join(f"@docs/{n}-1.md\n" for n in range(chains))})
    for n in range(chains):
        for hop in range(1, 5):
            machine.write(
                {f"docs/{n}-{hop}.md": f"Part {n}, step {hop}. " + f"See @{n}-{hop + 1}.md\n" * (hop < 4)}
            )
    return machine

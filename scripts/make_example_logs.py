"""Writes the invented logs of fixtures/example. Run: python -m scripts.make_example_logs"""

from pathlib import Path
from random import Random

from tests.log_builder import OPUS, SONNET, START, Log

FOLDER = Path(__file__).parents[1] / "fixtures/example/logs"
CALLS = [
    (("Bash", {"command": "npm test"}), 2600),
    (("Bash", {"command": "git diff main"}), 1500),
    (("Read", {"file_path": "checkout/total.ts"}), 1900),
    (("Edit", {"file_path": "checkout/total.ts"}), 120),
    (("mcp__browser__tool_1", {}), 700),
]

random = Random(1)
for day, name in enumerate(["3f9c2a71", "a07be415", "c5d18e02"]):
    # Late mornings in UTC fall on the same date in nearly every time zone.
    log = Log(
        f"{name}-0000-4000-8000-000000000000", "/home/dev/shop", start=START + day * 86_400, prefix=31_000
    )
    log.tools(godot=50, browser=7)
    log.model = OPUS
    for turn in range(6 + day):
        log.prompt()
        grow, after = 80, random.choice([40, 420, 540, 660, 900]) if turn else 5
        for _ in range(4):
            tool, size = random.choice(CALLS)
            log.reply(
                grow,
                after=after,
                model=SONNET if turn > 1 else OPUS,
                output=random.randrange(150, 700),
                tool=tool,
            )
            grow, after = size + random.randrange(400), 15
        log.reply(grow)
    (FOLDER / f"{log.name}.jsonl").write_text(str(log), newline="\n")

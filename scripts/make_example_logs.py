"""Writes the invented logs of fixtures/example. Run: python -m scripts.make_example_logs

The story: one session a day. From the seventh day a Stop hook sends Claude back to work after each
turn, and on the last day that runs into the plan's limit.
"""

from pathlib import Path
from random import Random

from tests.limit_logs import DAY, refuse
from tests.log_builder import START, Log

FOLDER = Path(__file__).parents[1] / "fixtures/example/logs"
DAYS = 12
FIRST_DAY_OF_HOOK = 6
HOOK = "scripts/until-green.sh"
# Each call, with the tokens of its result.
TESTS = (("Bash", {"command": "npm test"}), 4200)
CALLS = [
    TESTS,
    (("Bash", {"command": "git diff main"}), 1500),
    (("Read", {"file_path": "/home/dev/shop/checkout/total.ts"}), 1900),
    (("Edit", {"file_path": "/home/dev/shop/checkout/total.ts"}), 120),
    (("mcp__browser__tool_1", {}), 700),
]

random = Random(1)


def work(log, calls, after):
    """One turn, which starts `after` seconds."""
    grow = 80
    for tool, result_tokens in calls:
        log.reply(grow, after=after, output=random.randrange(150, 700), tool=tool)
        grow = result_tokens + random.randrange(400)
        after = 15
    log.reply(grow)


def send_back(log):
    log.prompt("Stop hook feedback:\nThe tests still fail.", isMeta=True)
    log.attach("hook_blocking_error", hookEvent="Stop", blockingError={"command": HOOK})
    work(log, [TESTS], after=40)


def session(day):
    name = f"{random.getrandbits(32):08x}-0000-4000-8000-000000000000"
    log = Log(name, "/home/dev/shop", start=START + day * DAY, ttl="1h", prefix=19_000)
    log.tools(godot=50, browser=7)
    for _ in range(3):
        log.prompt()
        work(log, random.choices(CALLS, k=2), after=random.choice([40, 420, 900, 4200]))
        for _ in range(blocks_on(day)):
            send_back(log)
    if day == DAYS - 1:
        refuse(log, at=log.time - START + 5, resets="3pm", rateLimitType="five_hour")
    return log


def blocks_on(day):
    if day < FIRST_DAY_OF_HOOK:
        return 0
    return 8 if day == DAYS - 1 else random.randint(2, 4)


for old in FOLDER.glob("*.jsonl"):
    old.unlink()
for written in map(session, range(DAYS)):
    (FOLDER / f"{written.name}.jsonl").write_text(str(written), newline="\n")

"""Which commands run Claude, their gaps, and their logged fires."""

from datetime import timedelta
from itertools import pairwise, takewhile

import pytest
from cronsim import CronSim
from hypothesis import given
from hypothesis import strategies as st

from claude_audit.formats.calendars import EPOCH, LONG_SPAN, cadence_of, cron_calendar, systemd_calendar
from claude_audit.system import programs
from tests.log_builder import START, Log

SCRIPTS = {
    "~/bin/outer.sh": '#!/bin/bash\r\n# it\'s a wrapper\r\n"$(dirname "$0")/inner.sh"\r\n',
    "~/bin/inner.sh": '#!/bin/sh\nBIN=${CLAUDE_BIN:-claude}\nout="$("$BIN" -p "go")"\n',
    "~/bin/talk.sh": '#!/bin/sh\n# claude -p x\necho "claude -p x"\ncommand -v claude\ncat <<END\nclaude -p x\nEND\n$HOME/bin/talk.sh\n',
    "~/bin/job.py": 'import subprocess\nsubprocess.run(["claude", "-p", "go"])\n',
}


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("env A=1 nice -n 5 timeout -k 1 5m flock -n /tmp/l /opt/bin/claude -p x", True),
        ("flock /tmp/l -c 'claude -p x'", True),
        ("npx -y @anthropic-ai/claude-code@latest -p x", True),
        ("git pull&&claude --print x>log 2>&1", True),
        ("$(which claude) -p x", True),
        ("~/bin/outer.sh", True),
        ("python3 -u bin/job.py", True),
        ("~/bin/talk.sh", False),
        ("claude mcp list", False),
        ("echo hi > claude", False),
        ("mail me %claude -p x", False),
    ],
)
def test_runs_claude(machine, command, expected):
    (job,) = machine.write({**SCRIPTS, "/crontab": f"\t0 *\t* * *  {command}\r\n"}).report()["setup"][
        "schedules"
    ]
    assert job["runs_claude"] == expected


@given(
    st.tuples(
        st.sampled_from(["0", "*/45", "5,50"]),
        st.sampled_from(["3", "9-10", "*/13"]),
        st.sampled_from(["*", "13", "29", "*/10"]),
        st.sampled_from(["*", "2", "1-6"]),
        st.sampled_from(["*", "5", "mon-wed"]),
    ).map(" ".join)
)
def test_gaps_equal_those_of_every_single_fire(expression):
    fires = takewhile(
        lambda fire: fire <= EPOCH + LONG_SPAN, CronSim(expression, EPOCH + timedelta(hours=23, minutes=59))
    )
    gaps = [(later - earlier).total_seconds() for earlier, later in pairwise(fires)]
    cadence = cadence_of([cron_calendar(expression)])
    assert (cadence.shortest, cadence.longest) == (min(gaps), max(gaps))


def test_a_systemd_calendar_with_a_time_zone():
    cadence = cadence_of([systemd_calendar("Mon..Sun 10,12,14,16,18:00 America/New_York")])
    assert cadence.gaps == {7200: 4, 57_600: 1}


@pytest.mark.parametrize(
    ("files", "severity"),
    [
        ({"/etc/crontab": "*/10 * * * * me claude -p x\n"}, "RED"),
        ({"/crontab": "*/10 * * * * cd ~/other && claude -p x\n"}, "AMBER"),
        ({"/etc/cron.daily/report": "#!/bin/sh\nclaude -p x\n"}, "AMBER"),
        ({"~/.claude/scheduled-tasks/digest/SKILL.md": "Sum up."}, "AMBER"),
        (
            {
                ".github/workflows/a.yml": "on: {schedule: [{cron: '*/10 * * * *'}]}\njobs: {a: {steps: [{run: claude -p x}]}}"
            },
            "AMBER",
        ),
        (
            {
                ".claude/scheduled_tasks.json": {
                    "tasks": [{"cron": "*/10 * * * *", "createdAt": 1, "recurring": True}]
                }
            },
            "GREEN",
        ),
    ],
)
def test_severity(machine, files, severity):
    assert (
        machine.write(files).findings("schedule-interval", ANTHROPIC_API_KEY="key")[0]["severity"] == severity
    )


def test_a_cron_job_is_priced_by_its_headless_sessions(machine):
    fires = [Log(f"f{n}", start=START + 1800 * n, entrypoint="sdk-cli").reply(output=0) for n in range(3)]
    machine.log(
        *fires,
        Log("typed", start=START).reply(),
        Log("by-hand", start=START + 600, entrypoint="sdk-cli").reply(),
    )
    finding = machine.write({"/crontab": "*/30 * * * * claude -p x\n"}).findings("schedule-interval")[0]
    assert "3 logged fires" in finding["evidence"]
    assert finding["cost"]["usd"] == pytest.approx(3 * 20_000 * 5e-6, rel=1e-3)


def test_a_loops_misses_are_charged_to_the_loop_alone(machine):
    log = Log(prefix=100_000).reply()
    for _ in range(6):
        log.add("system", subtype="scheduled_task_fire", taskId="t1", cron="*/11 * * * *")
        log.prompt(isMeta=True, scheduledTaskId="t1").reply(after=660)
    (loop,) = machine.log(log).flagged("schedule-interval")
    assert (loop["severity"], loop["subject"]) == ("RED", "t1")
    assert machine.flagged("cache-rebuild") == []


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"/bin/crontab": "#!/bin/sh\nexec sleep 30\n"}, "no answer"),
        ({"/bin/crontab": "#!/bin/sh\necho denied >&2; exit 1\n"}, "status 1"),
        ({"/crontab": "0 0 30 2 * claude -p x\n"}, "never fires"),
        (
            {"~/Library/LaunchAgents/a.plist": "<plist><string>a && b</string></plist>"},
            "no valid property list",
        ),
    ],
)
def test_an_unread_schedule_is_named_and_never_green(machine, monkeypatch, files, cause):
    monkeypatch.setattr(programs, "CRONTAB_SECONDS", 1)
    findings = [
        finding for finding in machine.write(files).report()["findings"] if finding["area"] == "scheduled"
    ]
    assert {finding["severity"] for finding in findings} == {"AMBER"}
    assert any(cause in finding["finding"] for finding in findings)

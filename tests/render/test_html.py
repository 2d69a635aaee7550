"""The page, in a real browser where one is installed."""

import json
import os
import re
import shutil
import subprocess

import pytest

from scripts.generate_docs import EXAMPLE_ARGUMENTS
from tests.limit_logs import DAY, HOUR, refuse
from tests.log_builder import Log

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync"
# The page allows no script, so it is measured from a frame around it, as wide as a phone.
FRAME = """<iframe style="width: 360px" src="report.html" onload="
  const page = contentDocument, top = (selector) => page.querySelector(selector).getBoundingClientRect().top;
  document.body.textContent = JSON.stringify({
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    ordered: top('table') < top('.leverage') && top('.leverage') < top('.note'),
    charts: [...page.querySelectorAll('svg, .bars')].filter((chart) => chart.clientHeight > 0).length,
    requests: contentWindow.performance.getEntriesByType('resource').length,
    background: getComputedStyle(page.body).backgroundColor,
  })"></iframe>"""


def test_the_page_refers_to_nothing_outside(machine):
    page = machine.run(*EXAMPLE_ARGUMENTS, "--format", "html").out
    assert re.findall(r'(?:src|href)="[^"]*|url\(|@import|<script', page) == ['href="data:,']


@pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")
@pytest.mark.parametrize(
    ("arguments", "dark", "charts"),
    [(EXAMPLE_ARGUMENTS, False, 9), ([], True, 0)],
    ids=["example", "no-logs-dark"],
)
def test_the_page_on_a_phone(machine, arguments, dark, charts):
    machine.write({"/report.html": machine.run(*arguments, "--format", "html").out, "/frame.html": FRAME})
    flags = [*FLAGS.split(), "--host-resolver-rules=MAP * ~NOTFOUND", "--allow-file-access-from-files"]
    flags += [
        f"--blink-settings=preferredColorScheme={int(not dark)}",
        *["--no-sandbox"] * (os.geteuid() == 0),
    ]
    command = [
        CHROMIUM,
        *flags,
        f"--user-data-dir={machine.root}/profile",
        "--dump-dom",
        machine.path("/frame.html").as_uri(),
    ]
    dom = subprocess.run(
        command, env=machine.env, capture_output=True, text=True, timeout=120, check=True
    ).stdout
    background = "rgb(17, 21, 27)" if dark else "rgb(255, 255, 255)"
    expected = {"overflow": 0, "ordered": True, "charts": charts, "requests": 0, "background": background}
    assert json.loads(re.search(r"\{.*\}", dom)[0]) == expected


def test_the_page_has_the_three_views_and_marks_a_cut_off_at_its_time_of_day(machine):
    log = refuse(Log().reply().reply(after=DAY), DAY + 2 * HOUR)  # at noon on the second day
    page = machine.log(log).run("--format", "html").out
    assert re.findall(r"<h2>Cost by (\w+)", page) == ["trigger", "source", "price", "day"]
    assert re.findall(r'class="cut-off" x1="([\d.]+)"', page) == ["1.5"]

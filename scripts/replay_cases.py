"""Replays the observed cases against a real Claude Code, and reports where it differs.

    .venv/bin/python -m scripts.replay_cases VERSION [--only REGEX] [--record]

It installs that version from npm into a temporary folder. Each case then runs in a scratch home,
with an empty environment, in a network namespace that has only a mock API on loopback.
It needs Linux, npm, unshare and iproute2. --record stores the client's answers in untidy.json.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from claude_audit.claude_code.catalog import read_catalog
from claude_audit.collect.tokens import claude_counter
from tests import cases
from tests.machine import FIXTURES

OBSERVED = ("memory", "listings", "settings", "untidy")
RECORDED_KEYS = (
    "memory_loaded memory_tokens agents skills listing_tokens mcp_servers deferral model effort cache_ttl"
)
PORT = 8787


class MockApi(BaseHTTPRequestHandler):
    """Answers "ok", after asking once for each agent in `server.agents` to be started."""

    def log_message(self, *_):
        pass

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if "count_tokens" in self.path or "messages" not in body:
            return self.answer("application/json", '{"input_tokens": 1}')
        self.server.requests.append(body)
        agents, self.server.agents = self.server.agents, []
        message = {"id": f"msg_{len(self.server.requests)}", "role": "assistant", "model": body["model"]}
        usage = {"input_tokens": 1, "output_tokens": 1}
        events = [{"type": "message_start", "message": message | {"content": [], "usage": usage}}]
        for index, agent in enumerate(agents or [None]):
            call = json.dumps({"subagent_type": agent, "description": "test", "prompt": f"AGENT<{agent}>"})
            tool = {"type": "tool_use", "id": f"toolu_{index}", "name": "Agent", "input": {}}
            delta = (
                {"type": "input_json_delta", "partial_json": call}
                if agent
                else {"type": "text_delta", "text": "ok"}
            )
            events += [
                {
                    "type": "content_block_start",
                    "index": index,
                    "content_block": tool if agent else {"type": "text", "text": ""},
                },
                {"type": "content_block_delta", "index": index, "delta": delta},
                {"type": "content_block_stop", "index": index},
            ]
        stop = {"stop_reason": "tool_use" if agents else "end_turn"}
        events += [{"type": "message_delta", "delta": stop, "usage": usage}, {"type": "message_stop"}]
        return self.answer(
            "text/event-stream", "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in events)
        )

    def answer(self, kind, text):
        self.send_response(200)
        self.send_header("content-type", kind)
        self.end_headers()
        self.wfile.write(text.encode())


def observe(binary, server, case, root, built_in_skills=()):
    """What the client really sent for a case, in the keys of its `expect`."""
    machine = cases.lay_out(case, root)
    server.requests, server.agents = [], list(case["expect"].get("agent_models", ()))
    env = {
        "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{PORT}",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL": "1",
        "CLAUDE_CODE_TMPDIR": str(machine.root),
        **({} if "ANTHROPIC_AUTH_TOKEN" in machine.env else {"ANTHROPIC_API_KEY": "dummy"}),
    }
    machine.spawn("-p", "hi", program=[binary], env=env | machine.env, stdin=subprocess.DEVNULL)
    logs = (path for path in machine.root.rglob("projects/*/*.jsonl"))
    records = [json.loads(line) for path in logs for line in path.read_bytes().splitlines()]
    sent = {
        record["attachment"]["type"]: record["attachment"]
        for record in reversed(records)
        if "attachment" in record
    }
    first = server.requests[0]
    count = claude_counter(read_catalog().model(first["model"]).traits.tokenizer)
    memory = sent.get("instructions", {}).get("files", [])
    agents = sent.get("agent_listing_delta", {"addedTypes": [], "addedLines": []})
    agent_lines = dict(zip(agents["addedTypes"], agents["addedLines"], strict=True))
    agent_lines = {
        name: line for name, line in agent_lines.items() if name not in agents.get("builtInTypes", ())
    }
    skill_lines = {name: line for name, line in _skill_lines(sent).items() if line not in built_in_skills}
    tools = [tool["name"] for tool in first["tools"]] + sent.get("deferred_tools_delta", {}).get(
        "addedNames", []
    )
    caching = re.search(r'"cache_control": (\{.*?\})', json.dumps(first))
    started = (
        (re.search(r"AGENT<(.*?)>", json.dumps(r["messages"][0])), r["model"]) for r in server.requests
    )
    return machine, {
        "memory_loaded": cases.relative_paths((file["path"] for file in memory), machine),
        "memory_tokens": sum(count(file["content"].strip()) for file in memory),
        "agents": sorted(agent_lines),
        "agent_models": {match[1]: model for match, model in started if match},
        "skills": sorted(skill_lines),
        "skill_lines": list(skill_lines.values()),
        "listing_tokens": {name: count(line) for name, line in (agent_lines | skill_lines).items()},
        "mcp_servers": sorted({name.split("__")[1] for name in tools if name.startswith("mcp__")}),
        "deferral": "ToolSearch" in tools,
        "model": first["model"],
        "effort": first.get("output_config", {}).get("effort"),
        "cache_ttl": json.loads(caching[1]).get("ttl", "5m") if caching else "off",
    }


def _skill_lines(sent):
    listing = sent.get("skill_listing", {"names": [], "content": ""})
    starts = "|".join(map(re.escape, listing["names"]))
    lines = re.split(rf"\n(?=- (?:{starts})(?:: | \(|\n|$))", listing["content"]) if starts else []
    return dict(zip(listing["names"], lines, strict=True))


def replay(binary, only, record):
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    server = ThreadingHTTPServer(("127.0.0.1", PORT), MockApi)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with tempfile.TemporaryDirectory() as root:
        built_in = observe(binary, server, {"cwd": "p", "files": {}, "expect": {}}, root)[1]["skill_lines"]
    chosen = {
        name: case for group in OBSERVED for name, case in cases.load(group).items() if re.search(only, name)
    }
    differing = 0
    for name, case in chosen.items():
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as root:
            machine, answers = observe(binary, server, case, root, built_in)
            if record and name.startswith("untidy/"):
                answers["memory_loaded"] = [
                    p.replace(cases.slug(machine.root), "{ROOT_SLUG}") for p in answers["memory_loaded"]
                ]
                case["expect"] = {key: answers[key] for key in {*RECORDED_KEYS.split(), *case["expect"]}}
            elif found := cases.differences(case, answers, machine):
                differing += 1
                print(
                    name,
                    *(
                        f"  {key}: expected {want}, the client has {got}"
                        for key, (want, got) in found.items()
                    ),
                    sep="\n",
                )
    if record:
        untidy = [chosen.get(name, case) for name, case in cases.load("untidy").items()]
        (FIXTURES / "cases/untidy.json").write_text(
            json.dumps(untidy, indent=1, ensure_ascii=False, sort_keys=True) + "\n", "utf-8"
        )
    print(f"{len(chosen) - differing} cases agree, {differing} differ")
    return int(differing > 0)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("version")
    parser.add_argument("--only", default="")
    parser.add_argument("--record", action="store_true")
    parser.add_argument("--binary", help=argparse.SUPPRESS)  # set for the run inside the namespace
    options = parser.parse_args()
    if options.binary:
        return replay(options.binary, options.only, options.record)
    with tempfile.TemporaryDirectory() as folder:
        package = f"@anthropic-ai/claude-code@{options.version}"
        install = [
            "npm",
            "install",
            "--silent",
            "--ignore-scripts",
            "--prefix",
            folder,
            "--cache",
            f"{folder}/cache",
            package,
        ]
        subprocess.run(install, check=True)
        binary = min(
            Path(folder).glob("node_modules/@anthropic-ai/claude-code-linux-*/claude"),
            key=lambda p: len(str(p)),
        )
        inside = [sys.executable, "-m", "scripts.replay_cases", *sys.argv[1:], "--binary", str(binary)]
        return subprocess.run(["unshare", "--map-root-user", "--net", *inside], check=False).returncode


if __name__ == "__main__":
    sys.exit(main())

"""Edits to MCP servers, plugins, skills and the size of tool results."""

import json

from scripts.replay import histories
from scripts.replay.client import Observation, holds, tool_names
from scripts.replay.effect import USER_SETTINGS, Effect, Offered, Written
from scripts.replay.mock_api import DEAR, calling

SERVER = {"command": "python3", "args": ["{MCP_STUB}", "3"]}
SERVER_TOOL = "mcp__db__tool_0"
SKILL = ".claude/skills/deploy/SKILL.md"
SKILL_DESCRIPTION = "Ships the shop to production."
SKILL_BODY = "Tag the release, then push the tag."
SKILL_FILES = {SKILL: f"---\ndescription: {SKILL_DESCRIPTION}\n---\n{SKILL_BODY}\n"}
BLOCKING_HOOK = {"type": "command", "command": """echo '{"decision": "block", "reason": "Go on."}'"""}
PLUGIN_FILES = {
    "/market/.claude-plugin/marketplace.json": {
        "name": "market",
        "owner": {"name": "test"},
        "plugins": [{"name": "kit", "source": "./kit"}],
    },
    "/market/kit/.claude-plugin/plugin.json": {"name": "kit"},
    "/market/kit/hooks/hooks.json": {"hooks": {"Stop": [{"hooks": [BLOCKING_HOOK]}]}},
    "~/.claude/plugins/known_marketplaces.json": {
        "market": {
            "source": {"source": "directory", "path": "{ROOT}/market"},
            "installLocation": "{ROOT}/market",
            "lastUpdated": "2026-12-01T00:00:00.000Z",
        }
    },
    USER_SETTINGS: {"enabledPlugins": {"kit@market": True}},
}
PROMPT = "Deploy the shop."
# Between the size of a capped result and that of a whole one, in characters.
LONG_RESULT = 15_000


def result_is_long(seen: Observation) -> bool:
    """Whether the tool's result reached the model whole."""
    growth = len(json.dumps(seen.last["messages"])) - len(json.dumps(seen.first["messages"]))
    return growth > LONG_RESULT


def lists_the_skill(seen: Observation) -> bool:
    return holds(seen.first, SKILL_DESCRIPTION)


def skill_enters_the_conversation(seen: Observation) -> bool:
    conversation = [request for request in seen.requests if holds(request, PROMPT)]
    return holds(conversation[-1], SKILL_BODY)


EFFECTS = (
    Effect(
        name="bashOutputMaxChars",
        fix=Offered("output-filter", "bashOutputMaxChars", histories.with_long_output),
        script=[calling("Bash", command="seq 5000")],
        arguments=["--allowedTools", "Bash"],
        measure=result_is_long,
        before=True,
        after=False,
    ),
    Effect(
        name="MAX_MCP_OUTPUT_TOKENS",
        files={"~/.claude.json": {"mcpServers": {"db": SERVER | {"alwaysLoad": True}}}},
        fix=Written(["env", "MAX_MCP_OUTPUT_TOKENS"], "5000"),
        script=[calling(SERVER_TOOL, size=45_000)],
        arguments=["--allowedTools", SERVER_TOOL],
        measure=result_is_long,
        before=True,
        after=False,
    ),
    Effect(
        name="remove-alwaysLoad",
        files={"~/.claude.json": {"mcpServers": {"db": SERVER | {"alwaysLoad": True}}}},
        env={"ENABLE_TOOL_SEARCH": "true"},
        fix=Offered("tool-deferral", "alwaysLoad"),
        measure=lambda seen: SERVER_TOOL in tool_names(seen.first),
        before=True,
        after=False,
    ),
    Effect(
        name="remove-what-stops-deferral",
        files={USER_SETTINGS: {"env": {"ENABLE_TOOL_SEARCH": "false"}}},
        fix=Offered("tool-deferral", "ENABLE_TOOL_SEARCH"),
        measure=lambda seen: "ToolSearch" in tool_names(seen.first),
        before=False,
        after=True,
    ),
    Effect(
        name="disabledMcpjsonServers",
        files={".mcp.json": {"mcpServers": {"db": SERVER}}},
        fix=Offered("mcp-server-use", "disabledMcpjsonServers"),
        measure=lambda seen: holds(seen.first, SERVER_TOOL),
        before=True,
        after=False,
    ),
    Effect(
        name="enabledPlugins",
        files=PLUGIN_FILES,
        fix=Offered("unattended-spend", "enabledPlugins"),
        script=[DEAR] * 3,
        measure=lambda seen: len(seen.requests) > 1,
        before=True,
        after=False,
    ),
    Effect(
        name="skillOverrides",
        files=SKILL_FILES | {".claude-audit.toml": "[rules.listing-size]\nmax_tokens = 1"},
        fix=Offered("listing-size", "skillOverrides", histories.with_an_unused_skill),
        measure=lists_the_skill,
        before=True,
        after=False,
    ),
    Effect(
        name="disable-model-invocation",
        files=SKILL_FILES,
        fix=Written(["disable-model-invocation"], True, file=SKILL),
        measure=lists_the_skill,
        before=True,
        after=False,
    ),
    Effect(
        name="skill-context-fork",
        files=SKILL_FILES,
        fix=Written(["context"], "fork", file=SKILL),
        script=[calling("Skill", skill="deploy")],
        prompt=PROMPT,
        arguments=["--allowedTools", "Skill"],
        measure=skill_enters_the_conversation,
        before=True,
        after=False,
    ),
)

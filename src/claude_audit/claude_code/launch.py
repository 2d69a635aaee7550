"""How Claude Code is started: its program, its options, its SDK and its GitHub Action."""

import re

PROGRAM = "claude"
PROGRAM_NAMES = frozenset({PROGRAM, "claude.cmd", "claude.exe"})
PACKAGE = re.compile(r"@anthropic-ai/claude-code(?:@[\w.-]+|/cli\.js)?$")
ACTIONS = ("anthropics/claude-code-action", "anthropics/claude-code-base-action")

PRINT_OPTIONS = frozenset({"-p", "--print"})
MODEL_OPTION = "--model"
# Subcommands and options that send no request.
UPKEEP = frozenset(
    {"doctor", "update", "upgrade", "install", "mcp", "plugin", "plugins", "auth", "config", "setup-token"}
    | {"--version", "-v", "--help", "-h"}
)
# Subcommands that wait for a person's requests, and send none of their own.
SERVERS = frozenset({"remote-control", "rc"})
# Options and settings with which a session does not load the user's hooks.
WITHOUT_HOOKS = re.compile(r"--bare\b|--setting-sources|disableAllHooks|setting_?[sS]ources\W{1,6}\[\s*\]")

# What is safe to print as a model: an alias, or an id with its provider's prefix and suffix.
MODEL_NAME = re.compile(
    r"(?:(?:[a-z]+\.)?anthropic\.)?(?:claude-(?:[0-9]-){0,2})?(?:haiku|sonnet|opus|opusplan|fable|mythos)"
    r"(?:[-@][0-9]{1,8})*(?:-latest|-v[0-9](?::[0-9])?)?(?:\[1m\])?"
)

# Text that code holds when it uses the Agent SDK, or has it bundled.
SDK_MARKS = (
    "claude-agent-sdk",
    "claude_agent_sdk",
    "claude_code_sdk",
    "CLAUDE_AGENT_SDK_VERSION",
    "pathToClaudeCodeExecutable",
    'from "@anthropic-ai/claude-code"',
    "from '@anthropic-ai/claude-code'",
)
# Text that code holds when it calls the API itself.
API_MARKS = (
    "api.anthropic.com/v1/messages",
    "anthropic-version",
    "@anthropic-ai/sdk",
    "import anthropic",
    "from anthropic import",
)
# The same host and header serve these, which run no model.
FREE_ENDPOINTS = ("/api/oauth/usage", "/v1/messages/count_tokens", "/v1/models", "/v1/organizations/")

"""--probe-mcp: asks approved servers for their tools. This is the one module that starts any."""

import asyncio
import json
import logging
import os
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.sse import sse_client
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from msgspec.structs import replace

from claude_audit.collect.shell import expand
from claude_audit.domain.place import Place
from claude_audit.domain.servers import McpServer, Probe
from claude_audit.domain.settings import Settings
from claude_audit.formats.loose import strings, typed

PROBE_SECONDS = 10
LONGEST_DESCRIPTION = 4096  # Claude Code cuts descriptions and instructions here


def probe_servers(servers: Sequence[McpServer], place: Place, settings: Settings) -> tuple[McpServer, ...]:
    if not settings.trusted:  # the repository's env block could redirect the user's own servers
        settings = replace(
            settings, layers=tuple(x for x in settings.layers if x.scope in ("user", "managed"))
        )
    variables = {
        name: found.value for name in settings.variable_names() if (found := settings.variable(name))
    }
    limit = settings.number("MCP_TIMEOUT")
    seconds = limit.value / 1000 if limit else PROBE_SECONDS

    async def probe(server: McpServer) -> McpServer:
        if not server.active:
            return server
        if not server.approved:
            return replace(server, probe=Probe(failure="not started, as you have not approved it"))
        # `npx` and `python -m` would run code from an untrusted working directory.
        in_project = settings.trusted or server.scope in ("local", "project")
        folder = place.cwd if in_project else server.root or place.home
        own = variables | {"CLAUDE_PLUGIN_ROOT": str(server.root or ""), "CLAUDE_PROJECT_DIR": str(place.cwd)}
        try:
            answer = await asyncio.wait_for(_ask(server, own, folder), seconds)
        except TimeoutError:
            answer = Probe(failure=f"no answer in {seconds:g} s")
        except Exception:  # the SDK's messages quote URLs and arguments
            answer = Probe(failure="it did not start or connect")
        return replace(server, probe=answer)

    async def probe_all() -> tuple[McpServer, ...]:
        return tuple(await asyncio.gather(*map(probe, servers)))

    logging.disable()  # so do its log records
    try:
        return asyncio.run(probe_all())
    finally:
        logging.disable(logging.NOTSET)


async def _ask(server: McpServer, variables: dict[str, str], folder: Path) -> Probe:
    async with Client(_transport(server.entry, variables, folder), mode="legacy") as client:
        page = await client.list_tools()
        tools = list(page.tools)
        while page.next_cursor:
            page = await client.list_tools(cursor=page.next_cursor)
            tools += page.tools
        names = [f"mcp__{server.id}__{tool.name}" for tool in tools]
        schemas = [
            {
                "name": name,
                "description": (tool.description or "")[:LONGEST_DESCRIPTION],
                "input_schema": tool.input_schema,
            }
            for name, tool in zip(names, tools, strict=True)
        ]
        text = "\n".join(json.dumps(schema, separators=(",", ":"), ensure_ascii=False) for schema in schemas)
        return Probe(tuple(names), text, (client.instructions or "")[:LONGEST_DESCRIPTION])


@asynccontextmanager
async def _transport(entry: dict[str, Any], variables: dict[str, str], folder: Path) -> AsyncIterator[Any]:
    def filled(key: str) -> dict[str, str]:
        return {name: expand(str(value), variables) for name, value in typed(dict, entry, key).items()}

    url = expand(typed(str, entry, "url"), variables)
    if entry.get("type", "stdio") == "stdio":
        command, *arguments = (
            expand(word, variables) for word in [entry["command"], *strings(entry.get("args"))]
        )
        process = StdioServerParameters(
            command=command, args=arguments, env=variables | filled("env"), cwd=folder
        )
        with open(os.devnull, "w") as silence:
            async with stdio_client(process, errlog=silence) as streams:
                yield streams
    elif entry["type"] == "sse":
        async with sse_client(url, filled("headers")) as streams:
            yield streams
    else:
        async with (
            httpx2.AsyncClient(headers=filled("headers"), timeout=None) as http,
            streamable_http_client(url, http_client=http) as streams,
        ):
            yield streams

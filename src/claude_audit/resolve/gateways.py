"""The gateways and proxies that requests pass through."""

import re

from claude_audit.claude_code.variables import GATEWAY_VARIABLE
from claude_audit.domain.settings import Settings
from claude_audit.domain.setup import Gateway

FIRST_PARTY = ("https://api.anthropic.com", "https://api.anthropic.com:443")

# The path must hold no "@": in an unescaped password, what looks like the host is the user name.
_URL = re.compile(
    r"""(?P<scheme>(?:https?|socks\w{0,2})://)
        (?:[^/?\#]*@)?
        (?P<host>(?:[\w.-]+|\[[0-9a-f:]+\])(?::[0-9]{1,5})?)
        (?:[/?\#][^@]*)?""",
    re.IGNORECASE | re.VERBOSE,
)


def gateways(settings: Settings) -> tuple[Gateway, ...]:
    """The base URL first."""
    found = []
    for name in sorted(filter(GATEWAY_VARIABLE.fullmatch, settings.variable_names())):
        variable = settings.variable(name)
        if not variable:
            continue
        host = _host(variable.value) if name.upper().endswith(("_URL", "_PROXY")) else None
        if host not in FIRST_PARTY:
            found.append(Gateway(variable.origin, host))
    return tuple(sorted(found, key=lambda gateway: not gateway.is_base_url))


def _host(url: str) -> str | None:
    parts = _URL.fullmatch(url.strip())
    return (parts["scheme"] + parts["host"]).lower() if parts else None

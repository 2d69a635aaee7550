"""The version of Claude Code that the next session will run."""

from msgspec import Struct

from claude_audit.claude_code.versions import CHECKED_VERSION, SPANS, Behaviour, version_numbers
from claude_audit.domain.origin import Origin


class Client(Struct, frozen=True):
    version: str = CHECKED_VERSION
    origin: Origin = Origin(note="assumed")

    def has(self, behaviour: Behaviour) -> bool:
        first, end = SPANS[behaviour]
        numbers = version_numbers(self.version)
        return version_numbers(first) <= numbers and (end is None or numbers < version_numbers(end))

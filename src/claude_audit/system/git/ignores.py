"""git's ignore rules."""

import os
from pathlib import Path
from typing import IO

from claude_audit.system.git.batch import Batch
from claude_audit.system.programs import Programs


class Ignores:
    """Asks about one name at a time, since listing all that is ignored would walk the whole working tree."""

    def __init__(self, programs: Programs, repository: Path) -> None:
        options = ("--stdin", "-z", "--verbose", "--non-matching", "--no-index")
        self._git = Batch(programs, repository, "check-ignore", *options)

    def match(self, name: str) -> bool:
        """Whether git ignores this name while it is untracked. None of its folders may be a link."""
        if "\0" in name:
            return False
        # Without ./ a leading colon would be read as pathspec magic.
        answer = self._git.ask(b"./" + os.fsencode(name) + b"\0")
        _source, _line, pattern, echoed_name = (_field(answer) for _ in range(4))
        if not echoed_name:
            self._git.close()
        return bool(pattern) and not pattern.startswith(b"!")


def _field(stream: IO[bytes]) -> bytes:
    field = bytearray()
    while (byte := stream.read(1)) not in (b"\0", b""):
        field += byte
    return bytes(field)

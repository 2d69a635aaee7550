"""The fields of a log line that the audit needs, and the streaming of lines into them."""

import json
from collections.abc import Iterator
from io import SEEK_CUR, BytesIO
from typing import Any, BinaryIO

from msgspec import DecodeError
from msgspec.json import Decoder

from claude_audit.claude_code.records import (
    Record,
)
from claude_audit.formats.loose import dig, typed
from claude_audit.system.files import MIB

CHUNK = MIB // 4
LONGEST_LINE = 48 * MIB


_DECODER = Decoder(Record, strict=False)
_NOT_DECODED = (DecodeError, RecursionError, UnicodeDecodeError)


class RecordStream:
    """A file's records, a chunk at a time. It counts the lines that it has to skip."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.broken = 0
        self.too_long = 0
        self.torn = 0

    def __iter__(self) -> Iterator[list[Record]]:
        while chunk := self._read_lines():
            try:
                yield _DECODER.decode_lines(chunk)
            except _NOT_DECODED:
                lines = (line for line in bytes(chunk).splitlines(True) if line.strip())
                yield list(filter(None, map(self._decode, lines)))

    def _read_lines(self) -> bytes | memoryview:
        chunk = self._file.read(CHUNK)
        if len(chunk) < CHUNK:
            self._file = BytesIO()  # what is appended from now on would start in mid-line
            return chunk
        if end := chunk.rfind(b"\n") + 1:
            self._file.seek(end - len(chunk), SEEK_CUR)  # cheaper than copying the chunk
            return memoryview(chunk)[:end]
        start, length = self._file.tell() - len(chunk), len(chunk)
        while rest := self._file.readline(MIB):
            length += len(rest)
            if rest.endswith(b"\n"):
                break
        if length > LONGEST_LINE:
            self.too_long += 1
            return b"\n"
        self._file.seek(start)
        return self._file.read(length)

    def _decode(self, line: bytes) -> Record | None:
        try:
            return _DECODER.decode(line)
        except _NOT_DECODED:
            pass
        try:
            # msgspec refuses a BOM, bad UTF-8 and half an emoji. The standard parser takes them.
            data = json.loads(line.decode("utf-8-sig", "replace"))
            for attempt in (data, _essentials(data)):
                try:
                    return _DECODER.decode(json.dumps(attempt, ensure_ascii=False).encode("utf-8", "replace"))
                except DecodeError:
                    continue
        except (ValueError, RecursionError):
            pass
        if line.endswith(b"\n"):
            self.broken += 1
        else:
            self.torn += 1
        return None


def _essentials(data: Any) -> dict[str, Any]:
    """What counting needs of an oddly shaped record: all of a reply's usage, and nothing of any other."""
    if dig(data, "type") != "assistant":
        return {}
    message = {key: dig(data, "message", key) for key in ("id", "model", "usage")}
    envelope = {
        key: typed(str, data, key) or None for key in ("type", "timestamp", "version", "agentId", "uuid")
    }
    return {**envelope, "isSidechain": dig(data, "isSidechain") is True, "message": message}

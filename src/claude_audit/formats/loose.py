"""Reads parsed JSON or YAML whose shape cannot be trusted."""

from typing import Any

type Key = str | int


def dig(data: Any, *keys: Key) -> Any:
    """The value at `keys`, or None wherever the data has another shape."""
    for key in keys:
        if isinstance(data, dict):
            data = data.get(key)
        elif isinstance(data, list) and isinstance(key, int) and key < len(data):
            data = data[key]
        else:
            return None
    return data


def typed[T](kind: type[T], data: Any, *keys: Key) -> T:
    """Like `dig`, but a value of another type gives the empty value of `kind`."""
    value = dig(data, *keys)
    return value if isinstance(value, kind) else kind()


def strings(value: Any) -> list[str]:
    """A string, or the strings of a list."""
    if isinstance(value, str):
        return [value]
    return [item for item in typed(list, value) if isinstance(item, str)]

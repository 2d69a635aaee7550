"""The settings files and the environment, with Claude Code's order of precedence."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from claude_audit.claude_code.variables import TRUE_WORDS
from claude_audit.domain.document import Document
from claude_audit.domain.origin import Origin, Sourced
from claude_audit.formats.loose import Key, dig, strings, typed


class Settings(Struct, frozen=True):
    layers: tuple[Document, ...]  # highest precedence first
    state: Document  # .claude.json
    project_key: str
    shell: Mapping[str, str]

    def each(self, *keys: Key) -> Iterator[Sourced[Any]]:
        for layer in self.layers:
            if (value := dig(layer.data, *keys)) is not None:
                yield Sourced(value, layer.origin(*keys))

    def get(self, *keys: Key) -> Sourced[Any] | None:
        return next(self.each(*keys), None)

    def value(self, *keys: Key) -> Any:
        return next((v for layer in self.layers if (v := dig(layer.data, *keys)) is not None), None)

    def names(self, *keys: Key) -> list[str]:
        """A list of strings, which adds up over the scopes."""
        return [name for layer in self.layers for name in strings(dig(layer.data, *keys))]

    def project_state(self, *keys: Key) -> Any:
        return dig(self.state.data, "projects", self.project_key, *keys)

    @property
    def trusted(self) -> bool:
        return self.project_state("hasTrustDialogAccepted") is True

    def variable_names(self) -> set[str]:
        blocks = (typed(dict, document.data, "env") for document in (*self.layers, self.state))
        return set(self.shell).union(*blocks)

    def variable(self, name: str) -> Sourced[str] | None:
        """`env` blocks beat the shell, and an empty value cancels what lies below it."""
        for document in (*self.layers, self.state):
            if (value := dig(document.data, "env", name)) is not None:
                text = value if isinstance(value, str) else json.dumps(value)
                return Sourced(text, replace(document.origin("env", name), kind="variable")) if text else None
        text = self.shell.get(name, "")
        return Sourced(text, Origin.in_shell(name)) if text else None

    def switch(self, name: str) -> Origin | None:
        """Where the variable is turned on, if it is."""
        found = self.variable(name)
        return found.origin if found and found.value.strip().lower() in TRUE_WORDS else None

    def number(self, name: str) -> Sourced[int] | None:
        found = self.variable(name)
        try:
            return Sourced(int(float(found.value)), found.origin) if found else None
        except (ValueError, OverflowError):
            return None

"""Which file a word of a command means, and what it means when there is none."""

import re
from collections.abc import Iterable
from pathlib import Path

from claude_audit.claude_code.variables import Variable
from claude_audit.collect.commands.scripts import Scripts, has_script_suffix
from claude_audit.collect.commands.trace import Doubt, Shell
from claude_audit.domain.place import Place

MOST_SEARCHED_FOLDERS = 50
# Searched after the PATH, which a job seldom states and a login shell extends.
USUAL_FOLDERS = ("~/.local/bin", "~/bin", "/usr/local/bin", ".venv/bin")
# A program that is absent from such a folder is one that was never installed.
_INSTALLED = re.compile(
    r"/(?:usr/)?(?:s?bin|lib|libexec|share)/|/(?:etc|System|Library|Applications|snap|nix)/"
)
_BELOW_A_VARIABLE = re.compile(r"\$[^/]*/(?P<rest>[^$]+)")
_VARIABLE = re.compile(r"\$\{?[A-Za-z_]")


class Lookup:
    """Finds files as a shell would."""

    def __init__(self, scripts: Scripts, place: Place) -> None:
        self._scripts = scripts
        self._repository = place.repository
        self._searched: dict[tuple[str, Path], list[Path]] = {}

    def file(self, word: str, shell: Shell) -> Path | None:
        """The file that a path names. A folder that only running could tell is guessed."""
        if below := _BELOW_A_VARIABLE.fullmatch(word):
            return self._scripts.find(below["rest"], self._likely_folders(shell))
        return self._scripts.find(word, [shell.folder]) or self._beside_script(word, shell)

    def files(self, words: Iterable[str], shell: Shell) -> list[Path]:
        """The files that some of the words name."""
        return [path for word in words if (path := self.file(word, shell))]

    def scripts_among(self, arguments: Iterable[str], shell: Shell) -> list[Path]:
        """The arguments that are scripts, and exist."""
        named = (word for word in arguments if has_script_suffix(word) or "bin/" in word)
        return self.files(named, shell)

    def program(self, word: str, shell: Shell) -> Path | None:
        """The file that the first word of a command starts."""
        if "/" in word or has_script_suffix(word):
            return self.file(word, shell) or self._scripts.find(word, self._search_path(shell))
        return self._scripts.find(word, self._search_path(shell))

    def doubt(self, word: str, shell: Shell) -> Doubt | None:
        """What is left unknown when the word should be run and names no file."""
        if "://" in word or _INSTALLED.match(word):
            return None
        if has_script_suffix(word):
            return Doubt.MISSING
        if shell.script:  # scripts are full of optional helpers, and of variables that hold them
            return None
        if _VARIABLE.match(word):
            return Doubt.VARIABLE
        return Doubt.MISSING if "/" in word and not word.startswith("@") else None

    def _beside_script(self, word: str, shell: Shell) -> Path | None:
        """Many scripts first change to their own folder, in a way that only running could tell."""
        return self._scripts.find(word, [shell.script.parent]) if shell.script else None

    def _likely_folders(self, shell: Shell) -> list[Path]:
        folders = [shell.script.parent, shell.script.parent.parent] if shell.script else []
        if plugin_root := shell.variables.get(Variable.PLUGIN_ROOT):
            folders.append(Path(plugin_root))
        folders.append(shell.folder)
        if shell.folder.is_relative_to(self._repository):
            folders.append(self._repository)
        return folders

    def _search_path(self, shell: Shell) -> list[Path]:
        stated = shell.variables.get("PATH", "")
        key = (stated, shell.folder)
        if key not in self._searched:
            names = [name for name in stated.split(":") if name and "$" not in name]
            names = [*names[:MOST_SEARCHED_FOLDERS], *USUAL_FOLDERS]
            self._searched[key] = [self._scripts.locate(name, shell.folder) for name in names]
        return self._searched[key]

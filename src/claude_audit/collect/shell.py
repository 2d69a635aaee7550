"""Follows a shell command through wrappers and scripts, by reading alone."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePath

from claude_audit.domain.place import Place
from claude_audit.formats.shell_words import program_name
from claude_audit.system.files import MIB, Files, TooLarge

DEEPEST_SCRIPT = 6
LONGEST_WORD = 4096
MOST_COMMANDS = 20_000

SHELLS = frozenset({"sh", "bash", "zsh", "dash", "ksh", "fish", "source", "."})
INTERPRETERS = re.compile(r"python[0-9.]*|node|bun|deno|tsx|ruby|perl|pwsh|powershell")
SCRIPT_SUFFIXES = frozenset({".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl", ".ps1"})
KEYWORDS = frozenset(
    {"if", "then", "else", "elif", "do", "while", "until", "!", "{", "export", "local", "readonly"}
)
# Programs that run another: their options that take a value, and how many words come first.
WRAPPERS: dict[str, tuple[tuple[str, ...], int]] = {
    **dict.fromkeys(("nohup", "exec", "command", "time", "setsid", "stdbuf", "chronic", "bunx"), ((), 0)),
    "env": (("-u", "-C"), 0),
    "timeout": (("-s", "-k"), 1),
    "gtimeout": (("-s", "-k"), 1),
    "flock": (("-w", "-E"), 1),
    "nice": (("-n",), 0),
    "ionice": (("-c", "-n"), 0),
    "sudo": (("-u", "-g"), 0),
    "caffeinate": (("-t", "-w"), 0),
    "xargs": (("-I", "-n", "-P"), 0),
    "npx": (("-p", "--package"), 0),
    "pnpm": ((), 1),
    "uv": (("--with", "--project"), 1),
}

_TOKEN = re.compile(
    r"""(?P<comment>\#[^\n]*)
      | <<-?[ \t]*["'\\]?(?P<heredoc>\w+)["']?
      | (?P<redirect>[0-9]?(?:<<<|&?>>?|<)&?)
      | (?P<end>[\n;&|()`])
      | (?P<word>(?:[^\s;&|()`<>'"\\]++|\\.|'[^']*+'?|"(?:[^"\\]++|\\.)*+"?)++)""",
    re.VERBOSE | re.DOTALL,
)
_QUOTING = re.compile(r"""'([^']*+)'?|"((?:[^"\\]++|\\.)*+)"?|\\(.)""", re.DOTALL)
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
_VARIABLE = re.compile(r"\$(?:(\w+)|\{(\w+)(?::?-([^{}]*))?\})")
_LOOKUP = re.compile(r"(?:\$\(|`)(?:which|command -v) ([\w-]+)[)`]")
_OWN_FOLDER = re.compile(
    r"""\$\((?:cd "?\$\()?dirname "?\$\{?(?:0|BASH_SOURCE(?:\[0\])?)\}?"?\)(?:"? && pwd\))?"""
)


def expand(text: str, variables: Mapping[str, str]) -> str:
    """Fill in $NAME, ${NAME} and ${NAME:-default}. Unknown names stay as they are."""
    return _VARIABLE.sub(lambda m: variables.get(m[1] or m[2]) or (m[0] if m[3] is None else m[3]), text)


def split_commands(text: str) -> Iterator[list[str]]:
    """The words of each simple command, without quotes, comments, redirections and here-documents."""
    text = _LOOKUP.sub(r"\1", text.replace("\r\n", "\n").replace("\\\n", " "))
    words: list[str] = []
    at, heredoc, redirected = 0, "", False
    while token := _TOKEN.search(text, at):
        at = token.end()
        if token["word"] and not redirected:
            word = _QUOTING.sub(lambda m: m[1] or m[3] or (m[2] or "").replace('\\"', '"'), token["word"])
            words.append(word)
            if '"' in token["word"] and "$(" in word and "'$(" not in token["word"]:
                yield ["sh", "-c", word.partition("$(")[2]]
        elif token["end"]:
            yield words
            words = []
            if heredoc and token["end"] == "\n":
                closing = re.compile(rf"^[ \t]*{heredoc}$", re.MULTILINE).search(text, at)
                at, heredoc = closing.end() if closing else len(text), ""
        heredoc, redirected = token["heredoc"] or heredoc, bool(token["redirect"])
    yield words


class Trace:
    """What a command would run: each program with its arguments, and the scripts on the way."""

    def __init__(self, files: Files, place: Place, folder: Path, variables: Mapping[str, str]) -> None:
        self._files = files
        self._place = place
        self._visited: set[Path] = set()
        self._budget = MOST_COMMANDS
        self.folder = folder
        self.variables = {"HOME": str(place.home), **variables}
        self.commands: list[tuple[list[str], Path]] = []  # each with the folder it runs in
        self.paths: list[Path] = []
        self.shell_scripts: list[str] = []
        self.other_scripts: list[str] = []

    @property
    def program(self) -> str:
        return program_name(self.commands[0][0][0]) if self.commands else "a command"

    def run(self, text: str, depth: int = 0) -> "Trace":
        for words in split_commands(text) if depth <= DEEPEST_SCRIPT else ():
            self.call(words, depth)
        return self

    def call(self, words: list[str], depth: int = 0) -> "Trace":
        self._budget -= 1
        if self._budget < 0:
            return self
        words = self._unwrap([expand(word[:LONGEST_WORD], self.variables)[:LONGEST_WORD] for word in words])
        if not words:
            return self
        name, operands = PurePath(words[0]).name, [word for word in words[1:] if not word.startswith("-")]
        if words[0] in SHELLS or name in SHELLS or words[0] == "-c":
            flag = next((n for n, word in enumerate(words) if re.fullmatch(r"-[a-z]*c[a-z]*", word)), None)
            if flag is not None:
                self.run(" ".join(words[flag + 1 : flag + 2]), depth + 1)
            elif operands:
                self.commands.append((operands, self.folder))
                self._read_script(operands[0], depth, shell=True)
        elif name == "cd":
            if operands and "$" not in operands[0]:
                self.folder = self._place.expand(operands[0], self.folder)
        else:
            self.commands.append((words, self.folder))
            for word in operands[:2] if INTERPRETERS.fullmatch(name) else words[:1]:
                self._read_script(word, depth)
        return self

    def _unwrap(self, words: list[str]) -> list[str]:
        at = 0
        while at < len(words):
            word, at = words[at], at + 1
            if assignment := _ASSIGNMENT.fullmatch(word):
                self.variables[assignment[1]] = assignment[2]
            elif word == "command" and words[at : at + 1] == ["-v"]:
                return []
            elif (name := PurePath(word).name) in WRAPPERS:
                with_value, leading = WRAPPERS[name]
                while at < len(words) and words[at].startswith("-"):
                    at += 2 if words[at] in with_value else 1
                if at + leading >= len(words):
                    return [word]
                at += leading
            elif word not in KEYWORDS:
                return words[at - 1 :]
        return []

    def _read_script(self, word: str, depth: int, *, shell: bool = False) -> None:
        named = "/" in word or shell or PurePath(word).suffix in SCRIPT_SUFFIXES
        folders = [""] if named else self.variables.get("PATH", "").split(":")[:50]
        paths = (self._place.expand(word, self._place.expand(f, self.folder)) for f in folders if f or named)
        path = next((path for path in paths if self._files.kind(path)), None)
        if not path or path in self._visited or path.name == "claude":
            return
        self._visited.add(path)
        try:
            data = self._files.read(path, 16 * MIB) or b""
        except TooLarge:
            return  # a compiled program
        except OSError as error:
            self._files.report_failure(path, error)
            return
        text = data.decode("utf-8-sig", "replace")
        if "\0" in text:
            if path.suffix in (".sh", *SCRIPT_SUFFIXES):
                self._files.report_encoding(path)
            return
        self.paths.append(path)
        if path.suffix in SCRIPT_SUFFIXES or (
            text[:2] == "#!" and INTERPRETERS.search(text.partition("\n")[0])
        ):
            self.other_scripts.append(text)
        else:
            self.shell_scripts.append(text)
            self.run(_OWN_FOLDER.sub(lambda _: path.parent.as_posix(), text), depth + 1)

"""The recipes of a Makefile or a justfile, as shell text."""

import re
from collections.abc import Sequence
from functools import lru_cache

from msgspec import Struct

LONGEST_VALUE = 1024

_MAKE_VARIABLE = re.compile(r"(?P<export>export +)?(?P<name>\w+)\s*[:?+]*=\s*(?P<value>.*)")
_MAKE_RULE = re.compile(r"(?P<names>[^\s:=#][^:=#]*)::?(?P<needs>[^;#]*)(?:;(?P<line>.*))?.*")
_MAKE_REFERENCE = re.compile(r"(?<!\$)\$\((\w+)\)")
_JUST_VARIABLE = re.compile(r"""(?P<export>export +)?(?P<name>\w+)\s*:=\s*["']?(?P<value>[^"']*).*""")
_JUST_RULE = re.compile(r"@?(?P<names>[\w-]+)[^:#]*:(?!=)(?P<needs>[^#]*)(?P<line>).*")
_JUST_REFERENCE = re.compile(r"\{\{ *(\w+) *\}\}")


class Recipe(Struct):
    needs: list[str] = []
    lines: list[str] = []


class Recipes(Struct):
    """A file's recipes by name, and its variables as shell assignments."""

    by_name: dict[str, Recipe] = {}
    assignments: list[str] = []

    def commands(self, targets: Sequence[str]) -> str | None:
        """What the targets and their prerequisites run. None if a target is not defined here."""
        default = [name for name in self.by_name if not name.startswith(".")][:1]
        pending = list(targets) or default
        if not pending or any(name not in self.by_name for name in pending):
            return None
        reached: dict[str, Recipe] = {}
        while pending:
            name = pending.pop()
            if name in self.by_name and name not in reached:
                reached[name] = self.by_name[name]
                pending += reached[name].needs
        # Each line runs in a shell of its own.
        lines = [f"({line}\n)" for recipe in reversed(reached.values()) for line in recipe.lines]
        return "\n".join([*self.assignments, *lines])


@lru_cache(maxsize=16)
def read_makefile(text: str) -> Recipes:
    """Conditions and includes are passed over."""
    as_shell = _MAKE_REFERENCE.sub(r"${\1}", text).replace("$$", "$").replace("${MAKE}", "make")
    return _read(as_shell, _MAKE_VARIABLE, _MAKE_RULE, indents=("\t",))


@lru_cache(maxsize=16)
def read_justfile(text: str) -> Recipes:
    """Imports and modules are passed over."""
    return _read(_JUST_REFERENCE.sub(r"${\1}", text), _JUST_VARIABLE, _JUST_RULE, indents=("\t", " "))


def _read(text: str, variable: re.Pattern[str], rule: re.Pattern[str], indents: tuple[str, ...]) -> Recipes:
    recipes = Recipes()
    current = Recipe()
    for line in text.replace("\r\n", "\n").replace("\\\n", " ").split("\n"):
        if line.startswith(indents):
            current.lines.append(line.strip().lstrip("@-+"))
        elif assignment := variable.fullmatch(line):
            recipes.assignments.append(_assignment(assignment))
        elif header := rule.fullmatch(line):
            current = _add_recipe(recipes, header)
    return recipes


def _assignment(match: re.Match[str]) -> str:
    value = match["value"][:LONGEST_VALUE].replace("'", "").strip()
    return f"{match['export'] or ''}{match['name']}='{value}'"


def _add_recipe(recipes: Recipes, header: re.Match[str]) -> Recipe:
    """A second rule for a target adds to the first."""
    names = header["names"].split()
    recipe = recipes.by_name.get(names[0]) or Recipe()
    recipe.needs += header["needs"].split()
    if header["line"]:
        recipe.lines.append(header["line"].strip().lstrip("@-+"))
    for name in names:
        recipes.by_name.setdefault(name, recipe)
    return recipe

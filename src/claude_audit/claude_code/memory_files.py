"""The names and limits of memory files, and of what they import."""

from enum import StrEnum

INSTRUCTIONS_FILE = "CLAUDE.md"
LOCAL_INSTRUCTIONS_FILE = "CLAUDE.local.md"
AGENTS_FILE = "AGENTS.md"
RULES_FOLDER = "rules"
AUTO_MEMORY_FOLDER = "memory"
AUTO_MEMORY_FILE = "MEMORY.md"

# The one frontmatter key that scopes a rule.
PATHS_KEY = "paths"

# One byte more, and Claude Code drops the file with its imports.
LARGEST_MEMORY_FILE = 4 * 2**20
MOST_IMPORT_HOPS = 4
AUTO_MEMORY_LINES = 200
AUTO_MEMORY_CHARACTERS = 25_000

# Taken off the end of an import, but only where ".md" is left.
TRAILING_PUNCTUATION = ".,;:!?)]}"
# A file with no extension is imported too.
IMPORTED_EXTENSIONS = frozenset(
    """md txt text json yaml yml toml xml csv html htm css scss sass less js ts tsx jsx mjs cjs mts cts py pyi
    pyw rb erb rake go rs java kt kts scala c cpp cc cxx h hpp hxx cs swift sh bash zsh fish ps1 bat cmd env
    ini cfg conf config properties sql graphql gql proto vue svelte astro ejs hbs pug jade php pl pm lua r
    dart ex exs erl hrl clj cljs cljc edn hs lhs elm ml mli f f90 f95 for cmake make makefile gradle sbt rst
    adoc asciidoc org tex latex lock log diff patch""".split()  # noqa: SIM905
)

# The built-in plugin that reads AGENTS.md, by its present and its former id, and its one option.
AGENTS_MD_PLUGINS = ("cc-plugin-agents-md@builtin", "agents-md@builtin")
AGENTS_MD_OPTION = ("options", "instructionFiles")


class InstructionFiles(StrEnum):
    """The values of that option."""

    EITHER = "claude-md-or-agents-md"  # the default
    BOTH = "claude-md-and-agents-md"
    CLAUDE_MD = "claude-md"
    MANAGED_ONLY = "managed-only"

"""Real git checkouts of a scratch machine's project, and the text that the gate's tests grow files with."""

from tests.machine import Machine

LINE = "- Keep every migration reversible.\n"
SMALL = {"CLAUDE.md": "Read @docs/guide.md\n", "docs/guide.md": LINE * 10}
GROWN = {"docs/guide.md": LINE * 700}  # over 5,000 tokens, and under 10,000
CONFIG = ".claude-audit.toml"
LOCAL_SUBMODULES = ("-c", "protocol.file.allow=always")


def gate(machine, *arguments):
    return machine.run("--scope", "project", *arguments)


def head(machine):
    return machine.git("rev-parse", "HEAD").strip()


def beside(machine, folder):
    """Another folder on the same machine."""
    return Machine(machine.root, folder)


def clone(machine, *options, folder="clone"):
    """A clone from a file:// remote, which honours --depth and --filter as a server does."""
    machine.git("config", "uploadpack.allowFilter", "true")
    machine.git(*LOCAL_SUBMODULES, "clone", "-q", *options, machine.cwd.as_uri(), machine.root / folder)
    return beside(machine, folder)


def add_submodule(machine, path, files):
    """Commits a new repository as a submodule, and returns that repository."""
    library = beside(machine, "library").commit(files)
    machine.git(*LOCAL_SUBMODULES, "submodule", "--quiet", "add", library.cwd.as_uri(), path)
    machine.commit({})
    return library


def bump(machine, path, library, files):
    library.commit(files)
    machine.git(*LOCAL_SUBMODULES, "-C", path, "pull", "-q")
    return machine.commit({})

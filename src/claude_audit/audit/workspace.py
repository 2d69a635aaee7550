"""One run's inputs. Each is read on first use, so a command pays only for what it needs."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from claude_audit.audit.facts import collect_facts
from claude_audit.audit.logs import LogReading
from claude_audit.audit.options import Options
from claude_audit.audit.registry import Registry, load_registry
from claude_audit.claude_code.catalog import read_catalog
from claude_audit.collect.config import read_config
from claude_audit.collect.imports import Loader
from claude_audit.collect.tokens import claude_counter, tiktoken_counter
from claude_audit.domain.config import Config
from claude_audit.domain.logs import Session
from claude_audit.domain.origin import Origin
from claude_audit.domain.problem import Problem, UsageError
from claude_audit.domain.setup import Facts, Setup, Tokenizer
from claude_audit.domain.spend import Analysis
from claude_audit.resolve import resolve
from claude_audit.spend import analyse
from claude_audit.spend.prices import Prices
from claude_audit.system.files import Files
from claude_audit.system.programs import Programs
from claude_audit.system.repository import Shared, at_revision


class Workspace:
    def __init__(self, options: Options, logs: LogReading) -> None:
        self.options = options
        self.place = logs.place
        self._logs = logs
        self._programs = Programs(options.environment)

    @cached_property
    def registry(self) -> Registry:
        return load_registry()

    @cached_property
    def config(self) -> Config:
        return read_config(self._scoped(Files()), self.place, self.registry.rules)

    @cached_property
    def thresholds(self) -> dict[str, dict[str, float]]:
        rules = self.registry.rules
        return {name: rule.thresholds | self.config.thresholds.get(name, {}) for name, rule in rules.items()}

    @cached_property
    def prices(self) -> Prices:
        return Prices(read_catalog(), self.config.prices)

    @cached_property
    def analysis(self) -> Analysis | None:
        return analyse(self._logs, self.options.window, self.prices)

    @cached_property
    def setup(self) -> Setup:
        return self._with_logs(self._facts)

    def count_early(self) -> None:
        """Counts are kept, so they can be made while the workers read. The newest log names the tokenizer."""
        if self._logs.in_background:
            self._resolve(self._facts, self._logs.newest).startup_tokens()

    @cached_property
    def _facts(self) -> Facts:
        facts = collect_facts(self._scoped(Files()), self.place, self.options)
        return _probed(facts) if self.options.probe_mcp else facts

    @property
    def log_problems(self) -> list[Problem]:
        return self._logs.problems

    def setup_of(self, path: Path) -> Setup:
        """The setup with only this memory file and its imports, whether it loads today or not."""
        files, setup = Files(), self.setup
        path = next((p for p in (self.place.cwd / path, path.absolute()) if files.kind(p) == "file"), path)
        if files.kind(path) != "file":
            raise UsageError(f"{path} is not a file.")
        known = next((file for file in setup.memory if file.real == files.real(path)), None)
        loader = Loader(files, self.place, setup.settings)
        memory = (
            loader.load(known.path, known.scope, known.kind, known.loading)
            if known
            else loader.load(path, "project", "instructions")
        )
        if auto := [
            file for file in setup.memory if file.kind == "auto" and files.real(file.path) == files.real(path)
        ]:
            memory = auto
        broken = loader.broken_imports({file.real for file in memory if file.real})
        return replace(setup, memory=tuple(memory), broken_imports=tuple(broken))

    def base_setup(self, revision: str) -> Setup:
        with at_revision(self.place, self._shared, self._programs, revision) as files:
            facts = collect_facts(self._scoped(files), self.place, self.options)
        # One tokenizer for both, or a change of model would read as a change of every file.
        return replace(self._with_logs(facts), tokenizer=self.setup.tokenizer)

    def _with_logs(self, facts: Facts) -> Setup:
        sessions = self.analysis.sessions if self.analysis else list(self._logs)
        problems = (*facts.problems, *self._logs.problems, *self._own_problems())
        return self._resolve(replace(facts, problems=problems), sessions)

    @cached_property
    def _shared(self) -> Shared:
        return Shared(self.place, self._programs)

    @cached_property
    def _tokenizer(self) -> Tokenizer | None:
        name = self.options.tokenizer
        return Tokenizer(f"tiktoken {name}", tiktoken_counter(name)) if name else None

    def _scoped(self, files: Files) -> Files:
        if self.place.project_only:
            files.in_scope = self._shared.view(files)
        return files

    def _resolve(self, facts: Facts, sessions: list[Session]) -> Setup:
        version, tokenizer = self.options.claude_version, self._tokenizer
        setup = resolve(
            facts,
            sessions,
            read_catalog(),
            version=version,
            tokenizer=tokenizer,
            claude_counter=claude_counter,
        )
        if not (self.place.project_only or self.options.base):
            return setup
        # git may check a file out with CRLF, which is no change to the commit.
        count = setup.tokenizer.count
        return replace(
            setup, tokenizer=replace(setup.tokenizer, count=lambda text: count(text.replace("\r\n", "\n")))
        )

    def _own_problems(self) -> Iterator[Problem]:
        if not self.place.project_only and not self.options.home:
            cause = "HOME is not set, so the user's files were not read"
            yield Problem(cause, Origin(note="HOME"), "Set HOME, or pass --home", unread=True)
        if self.place.project_only and (failure := self._shared.failure):
            cause = f"Git-ignored files could not be left out: {failure}"
            yield Problem(cause, Origin(self.place.repository / ".git"), input="memory")


def _probed(facts: Facts) -> Facts:
    try:
        from claude_audit.collect.probe import probe_servers
    except ImportError:
        raise UsageError('--probe-mcp needs the mcp extra: in a clone, pip install ".[mcp]".') from None
    return replace(facts, mcp_servers=probe_servers(facts.mcp_servers, facts.place, facts.settings))

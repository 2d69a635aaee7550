"""Reads one project's config and facts, and resolves its setup."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from claude_audit.audit.facts import collect_facts
from claude_audit.audit.options import Options
from claude_audit.claude_code.catalog import read_catalog
from claude_audit.collect.config import read_config
from claude_audit.collect.tokens import claude_counter, tiktoken_counter
from claude_audit.domain.config import Config
from claude_audit.domain.finding import Rule
from claude_audit.domain.logs import Session
from claude_audit.domain.origin import Origin
from claude_audit.domain.place import Place
from claude_audit.domain.problem import Problem, UsageError
from claude_audit.domain.setup import Facts, Setup, Tokenizer
from claude_audit.domain.spend import Spend
from claude_audit.resolve import resolve
from claude_audit.system.files import Files, cause_of
from claude_audit.system.programs import Programs
from claude_audit.system.repository import Shared


class Project:
    """A folder in which sessions start, as the options ask to see it."""

    def __init__(self, place: Place, options: Options) -> None:
        self.place = place
        self.options = options
        self.programs = Programs(options.environment)
        self.shared = Shared(place, self.programs) if place.project_only or options.base else None
        self._tokenizer = _chosen_tokenizer(options.tokenizer)

    def files(self) -> Files:
        """The working tree, kept to the scope."""
        return self.scoped(self.shared.working_tree() if self.shared else Files())

    def scoped(self, files: Files) -> Files:
        if self.shared and self.place.project_only:
            files.in_scope = self.shared.view(files)
        return files

    def config(self, rules: Mapping[str, Rule]) -> Config:
        return read_config(self.files(), self.place, rules)

    def facts(self) -> Facts:
        facts = self.facts_in(self.files())
        return _probed(facts) if self.options.probe_mcp else facts

    def facts_in(self, files: Files) -> Facts:
        facts = collect_facts(files, self.place, self.options)
        return replace(facts, problems=(*facts.problems, *self._own_problems()))

    def setup(self, facts: Facts, sessions: Sequence[Session], spend: Spend | None) -> Setup:
        """The sessions of this project tell of its setup. With none, those of any other do."""
        own = [session for session in sessions if session.in_project and session.conversation]
        setup = resolve(
            facts,
            own or sessions,
            spend,
            read_catalog(),
            version=self.options.claude_version,
            claude_counter=claude_counter,
        )
        tokenizer = self._tokenizer or setup.tokenizer
        return replace(setup, tokenizer=_blind_to_crlf(tokenizer) if self.shared else tokenizer)

    def _own_problems(self) -> Iterator[Problem]:
        if not self.place.project_only and not self.options.home:
            cause = "HOME is not set, so the user's files were not read"
            yield Problem(cause, Origin(note="HOME"), "Set HOME, or pass --home", unread=True)
        if self.place.project_only and self.shared and self.shared.failure:
            cause = f"Git-ignored files could not be left out: {cause_of(self.shared.failure)}"
            yield Problem(cause, Origin(self.place.repository / ".git"), input="memory")


def _chosen_tokenizer(name: str | None) -> Tokenizer | None:
    return Tokenizer(f"tiktoken {name}", tiktoken_counter(name)) if name else None


def _blind_to_crlf(tokenizer: Tokenizer) -> Tokenizer:
    """git may check a file out with CRLF, which is no change to the commit."""
    return replace(tokenizer, count=lambda text: tokenizer.count(text.replace("\r\n", "\n")))


def _probed(facts: Facts) -> Facts:
    try:
        from claude_audit.collect.probe import probe_servers
    except ImportError:
        raise UsageError('--probe-mcp needs the mcp extra: in a clone, pip install ".[mcp]".') from None
    return replace(facts, mcp_servers=probe_servers(facts.mcp_servers, facts.place, facts.settings))

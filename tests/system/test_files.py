import errno
import os

import pytest

from claude_audit.system import files as files_module
from claude_audit.system.files import MIB, Files, TooLarge


@pytest.fixture
def files():
    return Files()


def reported(files):
    return [(problem.origin.path.name, problem.cause, problem.unread) for problem in files.problems]


@pytest.mark.parametrize("name", ["gone", "gone/deeper/still", "file/below", "link/gone", "a" * 300, "a\0b"])
def test_what_is_absent_is_no_problem(files, tmp_path, name):
    (tmp_path / "file").touch()
    (tmp_path / "link").symlink_to(tmp_path)
    assert files.text(tmp_path / name) is None
    assert files.problems == []


def test_a_link_to_a_file_has_nothing_below_it(files, tmp_path):
    (tmp_path / "file").touch()
    (tmp_path / "link").symlink_to("file")
    assert files.kind(tmp_path / "link/below") is None
    assert files.problems == []


@pytest.mark.parametrize("name", ["link", "link/some/text"])
@pytest.mark.parametrize(
    ("target", "cause"),
    [
        ("gone", "Not read: it is a link to something that does not exist"),
        ("link", "Not read: too many levels of symbolic links"),
    ],
)
def test_a_broken_link_is_named_and_nothing_behind_it(files, tmp_path, name, target, cause):
    (tmp_path / "link").symlink_to(target)
    assert files.kind(tmp_path / name) is None
    assert reported(files) == [("link", cause, True)]


@pytest.mark.parametrize("target", ["gone", "link"])
def test_a_broken_link_out_of_scope_is_no_problem(tmp_path, target):
    files = Files(in_scope=lambda path: False)
    (tmp_path / "link").symlink_to(target)
    assert files.kind(tmp_path / "link") is None
    assert files.problems == []


class Locked(Files):
    """Simulated, as root may read anything."""

    def _kind(self, path):
        if "locked" in path.parent.parts:
            raise PermissionError(errno.EACCES, "Permission denied")
        return super()._kind(path)

    def _entries(self, folder):
        raise PermissionError(errno.EACCES, "Permission denied")


def test_a_locked_folder_is_named_and_nothing_in_it(tmp_path):
    files = Locked()
    (tmp_path / "locked").mkdir()
    assert files.text(tmp_path / "locked/some/text") is None
    assert files.entries(tmp_path / "locked") == {}
    assert reported(files) == [("locked", "Not read: permission denied", True)] * 2


def test_a_quiet_look_keeps_earlier_problems_and_adds_none(files, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    files.text(tmp_path / "pipe")
    with files.quietly():
        files.text(tmp_path / "pipe")
    assert reported(files) == [("pipe", "Not read: it is not a regular file", True)]


@pytest.mark.parametrize("name", [".credentials.json", "innocent.md"])
def test_the_credentials_are_never_opened(files, tmp_path, name):
    (tmp_path / ".credentials.json").write_text("secret")
    (tmp_path / "innocent.md").symlink_to(".credentials.json")
    assert files.text(tmp_path / name) is None
    assert "credentials file" in files.problems[0].cause


def test_the_size_limit_is_the_last_size_that_is_read(files, tmp_path):
    (tmp_path / "a").write_bytes(b"a" * MIB)
    assert len(files.read(tmp_path / "a", MIB)) == MIB
    with pytest.raises(TooLarge):
        files.read(tmp_path / "a", MIB - 1)


def test_a_legacy_encoding_is_reported_only_where_claude_code_reads_the_file(files, tmp_path):
    (tmp_path / "a").write_bytes("one\ncafé".encode("cp1252"))
    assert files.text(tmp_path / "a") == "one\ncaf\ufffd"
    assert files.problems == []
    assert files.utf8_text(tmp_path / "a") == "one\ncaf\ufffd"
    assert reported(files) == [("a", "Claude Code garbles this file: it is not saved as UTF-8", False)]
    assert files.problems[0].origin.line == 2


def test_a_walk_is_in_order_and_enters_a_folder_once(files, machine):
    machine.write(
        {"b.md": "", "a/z.md": "", "a/skip.txt": "", "a/up": {"symlink": ".."}, "c": {"symlink": "a"}}
    )
    assert [path.name for path in files.walk(machine.cwd, ".md")] == ["z.md", "b.md"]


def test_a_walk_past_its_limit_is_unread(files, machine, monkeypatch):
    monkeypatch.setattr(files_module, "LARGEST_WALK", 3)
    machine.write(dict.fromkeys(["a.md", "b.md", "c.md"], ""))
    assert len(list(files.walk(machine.cwd, ".md"))) == 2
    assert reported(files) == [("proj", "Not read: it holds over 3 entries", True)]

import pytest

from claude_audit.domain.tree import ProjectTree
from claude_audit.formats.rule_patterns import matches_any
from claude_audit.memory_plan.outline import read_outline
from claude_audit.memory_plan.scopes import Scopes
from tests.edits import follow
from tests.memory_plan.samples import SOURCES, limits, page, section, table

NAMES = {"": ["q.sql"], "src/": [], "src/api/": ["a.py"], "src/core/": ["a.py", "b.py", "c.py"]}
API_FILES = table(3, "src/api/a")


def scope(heading, body, names=NAMES, logged=None, complete=True, find=Scopes.of_reference):
    scopes = Scopes(ProjectTree(names=names, complete=complete), lambda patterns: logged)
    found = find(scopes, heading, read_outline(body).lines)
    return found and (found.pattern, found.share)


@pytest.mark.parametrize(
    ("heading", "body", "expected"),
    [
        ("Parts", API_FILES, ("src/api/**", 0.25)),
        ("APIの構成", "入口はsrc/api/a.pyです。", ("src/api/**", 0.25)),
        ("Queries (*.sql)", "Text.", ("**/*.sql", 0.2)),
        ("Queries (*.rs)", "Text.", None),
        ("API", "No path here.", None),
        ("Parts", table(2, "src/api/a"), None),
        ("Parts", API_FILES + table(3), None),
        ("Parts", API_FILES + table(1, "src/core/a"), None),
        ("Core", table(3, "src/core/a"), None),
        ("API", API_FILES + "\n```bash\nmake\n```", None),
        ("API", "- src/api/a.md\n" * 3, None),
    ],
)
def test_a_scope_is_plain_and_narrow(heading, body, expected):
    assert scope(heading, body) == expected


@pytest.mark.parametrize(
    ("heading", "files", "expected"),
    [
        ("Rules (app/api)", ["app/api/a.py"], ("app/api/**", 1 / 10)),
        (
            "Controller rules",
            ["a/controllers/a.py", "b/controller/a.py"],
            ("a/controllers/**, b/controller/**", 2 / 11),
        ),
        ("API rules", ["api/a.py", "api/api/a.py"], ("api/**", 2 / 11)),
        ("API rules", [f"{name}/api/a.py" for name in "abc"], ("a/api/**, b/api/**, c/api/**", 3 / 12)),
        ("API rules", ["[id]/api/a.py"], None),
        ("API rules", ["api/a.png"], None),
        ("Rules", ["rules/a.py"], None),
        ("API rules", ["api/a.md"], None),
        ("Rules for api/", ["api/a.md"], ("api/**", 1 / 10)),
        ("テスト規約", ["tests/test_a.py", "a/b.spec.ts"], ("**/tests/**, **/*.spec.*", 2 / 11)),
        ("Testing", [f"tests/{name}.py" for name in "abcd"], None),
    ],
)
def test_the_scope_of_orders_comes_from_their_heading(heading, files, expected):
    names = {"core/": [f"{number}.py" for number in range(9)]}
    for path in files:
        folder, _, name = path.rpartition("/")
        names.setdefault(f"{folder}/", []).append(name)
        names.setdefault(f"{path.partition('/')[0]}/", [])
    assert (
        scope(
            heading,
            "```bash\n" + "\n".join([*files, *files, "core/0.py"]) + "\n```",
            names,
            find=Scopes.of_subject,
        )
        == expected
    )


@pytest.mark.parametrize(
    ("in_api", "in_core", "expected"), [(2, 1, ("src/api/**", 0.25)), (2, 2, None), (0, 0, None)]
)
def test_a_folder_of_the_headings_name_is_a_scope_if_most_paths_lie_in_it(in_api, in_core, expected):
    body = table(in_api, "src/api/a") + table(in_core, "src/core/a")
    assert scope("API rules", body, find=Scopes.of_subject) == expected


@pytest.mark.parametrize(("owners", "is_scope"), [("abc", True), ("abcd", False)])
def test_a_name_that_many_folders_have_is_no_scope(owners, is_scope):
    names = {folder: ["a.py"] for name in owners for folder in (f"{name}/", f"{name}/api/")}
    assert (
        bool(scope("API rules", "a/api/a.py, b/api/a.py", names, logged=0, find=Scopes.of_subject))
        is is_scope
    )


@pytest.mark.parametrize(
    "path",
    [
        "a/tests/b.py",
        "test/b.go",
        "a/__tests__/b.js",
        "a/b.test.ts",
        "a/b.spec.ts",
        "a/b_test.go",
        "a/b_spec.rb",
        "a/test_b.py",
    ],
)
def test_a_rule_for_tests_matches_each_kind_of_test_file_and_no_other_file(path):
    folder, _, name = path.rpartition("/")
    pattern, _ = scope("Testing", "Text.", {f"{folder}/": [name]}, logged=0, find=Scopes.of_subject)
    assert matches_any([pattern], path)
    assert not matches_any([pattern], "a/latest.py")


def test_assets_do_not_make_the_code_narrow():
    assert scope("API", API_FILES, {"src/": [], "src/api/": ["a.py"], "art/": ["a.png"] * 99}) is None


@pytest.mark.parametrize(("logged", "expected"), [(0.25, ("src/core/**", 0.25)), (0.26, None)])
def test_the_logs_decide_where_they_can(logged, expected):
    assert scope("Core", table(3, "src/core/a"), logged=logged) == expected


def test_a_partial_walk_gives_no_scope():
    assert scope("API", API_FILES, complete=False) is None


GUIDANCE = "These hold in billing/part.py.\n" + "- Use cents for each amount that is stored.\n" * 40


def test_guidance_goes_to_a_rule_for_the_folder_that_its_heading_names(machine):
    machine.write(
        SOURCES | limits(memory_file_size=300) | {"CLAUDE.md": page(section("Billing rules", GUIDANCE))}
    )
    (finding,) = machine.flagged("memory-file-size")
    assert 'to .claude/rules/billing-rules.md, with paths: "billing/**"' in finding["fix"]
    after = follow(machine, "memory-file-size")
    assert [file["loading"] for file in after["setup"]["memory"]] == ["startup", "on-demand"]


@pytest.mark.parametrize(
    "text",
    [
        section("Terminal rules", "- Use billing/part.py to check each amount.\n" * 40),
        section("Billing rules", GUIDANCE + "- Never push to main.\n"),
    ],
)
def test_other_guidance_stays(machine, text):
    machine.write(SOURCES | limits(memory_file_size=300) | {"CLAUDE.md": page(text)})
    assert machine.flagged("memory-file-size")[0]["edits"] == []

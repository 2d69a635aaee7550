"""Makes a finding's edits as a user or an agent would, and audits again."""

import json
from pathlib import Path

RANKS = {"RED": 0, "AMBER": 1, "GREEN": 2}


def apply(edits):
    """Moves go from the last to the first, so that line numbers hold."""
    for edit in sorted(edits, key=lambda edit: -edit.get("first_line", 0)):
        path = Path(edit["path"])
        path.parent.mkdir(parents=True, exist_ok=True)
        text = path.read_text("utf-8-sig") if path.exists() else "{}"
        if edit["op"] == "move":
            text = _moved(text, edit)
        elif path.suffix == ".md":
            text = _with_frontmatter_edit(text, edit)
        else:
            text = _with_json_edit(text, edit)
        path.write_text(text, "utf-8")


def _moved(text, edit):
    lines = text.split("\n")
    span = slice(edit["first_line"] - 1, edit["last_line"])
    target = Path(edit["to"])
    target.parent.mkdir(parents=True, exist_ok=True)
    with target.open("x", encoding="utf-8") as new:
        new.write((edit["header"] or "") + "\n".join(lines[span]) + "\n")
    lines[span] = [edit["pointer"]] if edit["pointer"] else []
    return "\n".join(lines)


def _with_frontmatter_edit(text, edit):
    lines = text.split("\n")
    (key,) = edit["key"]
    end = [line.strip() for line in lines].index("---", 1)
    kept = [line for line in lines[1:end] if not line.startswith(f"{key}:")]
    added = [f"{key}: {json.dumps(edit['value'])}"] if edit["op"] == "set" else []
    return "\n".join([lines[0], *kept, *added, *lines[end:]])


def _with_json_edit(text, edit):
    *parents, last = edit["key"]
    data = json.loads(text)
    node = data
    for key in parents:
        node = node.setdefault(key, {})
    if edit["op"] == "set":
        node[last] = edit["value"]
    else:
        del node[last]
    return json.dumps(data, indent=2)


def follow(machine, rule, *arguments, **env):
    """Makes the edits of the rule's first fix. Its finding must then be gone, and nothing be worse."""
    before = machine.report(*arguments, **env)["findings"]
    fixed = next(finding for finding in before if finding["rule"] == rule and finding["edits"])
    apply(fixed["edits"])
    after = machine.report(*arguments, **env)
    ranks = {(finding["rule"], finding["subject"]): RANKS[finding["severity"]] for finding in before}
    for finding in after["findings"]:
        identity = (finding["rule"], finding["subject"])
        assert RANKS[finding["severity"]] >= ranks.get(identity, RANKS["GREEN"]), finding
        assert identity != (rule, fixed["subject"]) or finding["severity"] == "GREEN", finding
    return after

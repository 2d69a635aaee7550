"""What to tell a user for whom no request was found."""

from math import inf

from claude_audit.audit.options import Options
from claude_audit.claude_code.folders import PROJECTS_FOLDER
from claude_audit.domain.place import Place
from claude_audit.words import joined, listed


def where_it_looked(options: Options, place: Place) -> str:
    """With the options that would look elsewhere."""
    looked_in = listed(map(str, options.logs)) or place.show(place.config / PROJECTS_FOLDER)
    sought = "requests"
    wider = []
    if not (options.logs or options.all_projects or options.whole_machine):
        sought = "sessions that were started in this folder or below it"
        wider.append("--all-projects")
    if options.window.start > 0 or options.window.end < inf:
        sought += " within the window"
        wider.append("--since all")
    to_try = joined(", ".join(wider), "--logs PATH", by=" or ")
    return f"Looked in {looked_in} for {sought}. Try {to_try}."

"""Finds the headless sessions that a hook or a plugin started, by when they began.

The entry point alone proves nothing, as people also work through front ends that are built on the SDK.
"""

from bisect import bisect_right

from claude_audit.domain.logs import Session

FOLLOWS_WITHIN = 300  # seconds
LEAST_SESSIONS = 3
LEAST_SHARE = 0.6  # of those alike: a cron job also fires during someone's work now and then
MOST_PROMPTS = 2  # in a headless session that nobody is talking to


def spawned_sessions(sessions: list[Session]) -> set[str]:
    """The paths of the sessions that began right after a person's turn, or after one another from there."""
    spoken = [session for session in sessions if session.conversation]
    headless = [session for session in spoken if session.headless]
    if len(headless) < LEAST_SESSIONS:
        return set()
    attended = [session for session in spoken if not session.headless]
    candidates = headless
    if not attended:  # the person, if there is one, works through a front end
        attended = [session for session in headless if session.prompts > MOST_PROMPTS]
        candidates = [session for session in headless if session.prompts <= MOST_PROMPTS]
    turns = sorted(request.time for session in attended for request in session.conversation)
    following = _following(candidates, turns)
    spawned: set[str] = set()
    for alike in _by_kind(candidates):
        paths = following.intersection(session.path for session in alike)
        if len(paths) >= max(LEAST_SESSIONS, LEAST_SHARE * len(alike)):
            spawned |= paths
    return spawned


def _following(candidates: list[Session], turns: list[float]) -> set[str]:
    """A hook on the end of a session fires again in its child, so one such session can start the next."""
    following = set()
    last_child_end = 0.0
    for session in sorted(candidates, key=lambda session: session.start):
        earlier_turns = bisect_right(turns, session.start)
        last_turn = turns[earlier_turns - 1] if earlier_turns else 0
        if session.start - max(last_turn, last_child_end) <= FOLLOWS_WITHIN:
            following.add(session.path)
            last_child_end = max(last_child_end, session.end)
    return following


def _by_kind(sessions: list[Session]) -> list[list[Session]]:
    """One program starts its sessions in one folder, or else with one model."""
    by_folder: dict[str | None, list[Session]] = {}
    by_model: dict[str, list[Session]] = {}
    for session in sessions:
        by_folder.setdefault(session.cwd, []).append(session)
        by_model.setdefault(session.conversation[0].model, []).append(session)
    return [*by_folder.values(), *by_model.values()]

"""Every key, once. The bindings, the key bar and the help are all made from this."""

from dataclasses import dataclass

from textual.binding import Binding, BindingType


@dataclass(frozen=True)
class Key:
    action: str
    keys: str
    shown: str
    label: str
    help: str


_TABLE = {
    "The agent": (
        ("pause", "space", "space", "pause", "hold at the next step boundary, or go on"),
        ("step", "n", "n", "step", "let exactly one call through"),
        ("deny", "d", "d", "deny", "refuse the pending call, with a reason"),
        ("hand_back", "h", "h", "hand back", "go on, with a note and news of what you changed"),
        ("agent", "a", "a", "agent", "type in the agent's pane; ctrl+] leaves it"),
        ("editor", "e", "e", "edit", "hold the agent, and open the selected file in $EDITOR"),
        ("shell", "s", "s", "shell", "hold the agent, and open a shell in the project"),
        ("install_hooks", "i", "i", "install hooks", "take control of a watched agent"),
    ),
    "Checkpoints": (
        ("checkpoint", "c", "c", "checkpoint", "name the files as they are now"),
        ("roll_back", "r", "r", "roll back", "go back to the selected step, after a preview"),
        (
            "roll_back_to_green",
            "R",
            "R",
            "to green",
            "roll back to before the culprit, or to verified",
        ),
        ("revert", "X", "X", "revert", "take out the selected step alone, and keep later ones"),
        ("undo", "u", "u", "undo", "reverse the last rollback"),
    ),
    "Checks": (
        ("verify", "v", "v", "verify", "run the checks on a clean copy of the selected step"),
        ("stop_checks", "x", "x", "stop checks", "stop the checks, or let them run again"),
        ("edit_checks", "C", "C", "checks", "edit the checks, and when they run"),
        (
            "add_check",
            "L",
            "L",
            "add check",
            "add the check that the agent ran and the contract lacks",
        ),
        ("open_failure", "o", "o", "output", "open a failing test's output"),
        ("bisect", "b", "b", "culprit", "find the step that broke the checks, or go to it"),
        ("send_evidence", "f", "f", "send evidence", "hand back with what the checks found"),
        ("accept", "A", "A", "accept", "review changed tests, and take them into the contract"),
    ),
    "Looking": (
        ("hop(-1)", "left", "←", "back", "the step before"),
        ("hop(1)", "right", "→", "forth", "the step after"),
        ("jump", "g", "g", "jump", "go to a step by its number"),
        ("latest", "G", "G", "latest", "go to the newest row, and follow the run"),
        ("widen", "w", "w", "widen", "diff: this step, since verified, since the start"),
        ("next_pane", "tab", "tab", "pane", "the next pane; ↑ ↓ PgUp PgDn move in it"),
        ("zoom", "z", "z", "zoom", "fill the screen with this pane, or go back"),
        ("zoom_agent", "Z", "Z", "zoom agent", "fill the screen with the agent's pane"),
        ("app.theme", "t", "t", "theme", "the next theme"),
    ),
    "Replay": (
        ("speed(2)", "plus,equals_sign", "+", "faster", "play faster; space plays and pauses"),
        ("speed(0.5)", "minus", "-", "slower", "play more slowly"),
    ),
    "Always": (
        ("help", "question_mark", "?", "keys", "this list"),
        ("leave", "q,ctrl+c,ctrl+q", "q", "quit", "stop the run, or leave it held"),
    ),
}
GROUPS = {group: tuple(Key(*row) for row in rows) for group, rows in _TABLE.items()}
KEYS = {key.action: key for keys in GROUPS.values() for key in keys}


def bindings() -> list[BindingType]:
    """With priority, since a scrolling pane would otherwise take the arrows and Tab."""
    return [Binding(key.keys, key.action, id=key.action, priority=True) for key in KEYS.values()]

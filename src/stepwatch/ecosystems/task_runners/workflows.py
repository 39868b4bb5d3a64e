"""Reads the commands of a CI workflow, and whether each of them can make it fail."""

import re
from collections.abc import Iterator
from typing import NamedTuple

WORKFLOW = re.compile(
    r"^(?:\.(?:github|gitea|forgejo)/workflows/[^/]+|\.circleci/config|\.gitlab-ci|\.travis"
    r"|azure-pipelines|bitbucket-pipelines)\.ya?ml$"
)
PATTERNS = ".github/workflows/*.y*ml", ".gitlab-ci.yml", ".circleci/config.yml"
_COMMAND_KEYS = "run", "script", "command", "bash"
_EXCUSES = {
    "continue-on-error": "true",
    "continueOnError": "true",
    "allow_failure": "true",
    "if": "false",
    "when": "never",
}
_HIDES_EXIT_CODE = re.compile(r"\|\|\s*(?:true|:|exit 0|echo)(?!\w)|;\s*(?:true|exit 0)\s*$")
_MAX_NODES = 20_000


class WorkflowCommand(NamedTuple):
    line: str
    """One line of shell, without any ending that hides its exit code."""
    can_fail: bool
    folder: str = ""


def read_workflow(text: str) -> list[WorkflowCommand]:
    """Gives a workflow's commands. It has none if it is not valid YAML."""
    import yaml  # Slow to load.

    try:
        document = yaml.load(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
    except (yaml.YAMLError, RecursionError):
        return []
    triggers = document.get("on") if isinstance(document, dict) else None
    is_only_by_hand = triggers is not None and _names(triggers) == ["workflow_dispatch"]
    commands: list[WorkflowCommand] = []
    waiting = [(document, not is_only_by_hand)]
    for _ in range(_MAX_NODES):  # With aliases, a small text can stand for a huge tree.
        if not waiting:
            break
        node, can_fail = waiting.pop()
        if isinstance(node, dict):
            can_fail &= not any(_plain(node.get(key)) == word for key, word in _EXCUSES.items())
            commands += _own_commands(node, can_fail)
            node = list(node.values())
        if isinstance(node, list):
            waiting += [(child, can_fail) for child in reversed(node)]
    return commands


def _names(value: object) -> list[str]:
    return [str(name) for name in value] if isinstance(value, dict | list) else [str(value)]


def _plain(value: object) -> str:
    return value.strip("${} ").lower() if isinstance(value, str) else ""


def _own_commands(step: dict[str, object], can_fail: bool) -> Iterator[WorkflowCommand]:
    folder = step.get("working-directory")
    for key in _COMMAND_KEYS:
        value = step.get(key)
        scripts = [
            one for one in (value if isinstance(value, list) else [value]) if isinstance(one, str)
        ]
        for script in scripts:
            lines = [line.strip() for line in script.replace("\\\n", " ").strip().split("\n")]
            for number, line in enumerate(lines):
                is_strict = "set +e" not in lines[:number]
                command, *masks = _HIDES_EXIT_CODE.split(line)
                counts = can_fail and is_strict and not masks
                yield WorkflowCommand(
                    command.strip(), counts, folder if isinstance(folder, str) else ""
                )

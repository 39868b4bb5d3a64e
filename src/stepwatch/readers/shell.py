"""What a shell command does, as far as its words tell. One that does not parse tells nothing."""

from stepwatch.readers.shell_checks import CheckKind, checking
from stepwatch.readers.shell_effects import effect
from stepwatch.readers.shell_line import read_line
from stepwatch.readers.shell_syntax import programs, simple_commands

__all__ = ["CheckKind", "check_kind", "lasting_effects", "runs_checks", "simple_commands"]


def check_kind(command: str) -> CheckKind | None:
    """What kind of check it is. Of several, tests come first, then a build."""
    found = (checking(each.words) for each in read_line(command).invocations)
    kinds = {check.kind for check in found if check}
    return next((kind for kind in CheckKind if kind in kinds), None)


def runs_checks(command: str) -> bool:
    """Whether it runs tests, a build or a type checker."""
    return check_kind(command) in (CheckKind.TESTS, CheckKind.BUILD, CheckKind.TYPES)


def lasting_effects(command: str) -> list[str]:
    """What it does that no rollback of files undoes, such as "git push" or "npm install"."""
    return list(dict.fromkeys(filter(None, map(effect, programs(command)))))

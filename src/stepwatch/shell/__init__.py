"""What a shell command does, as far as its words tell. One that does not parse tells nothing."""

from stepwatch.shell.checks.recognition import CheckKind, recognise_check
from stepwatch.shell.effects import PACKAGE_MANAGERS, effect
from stepwatch.shell.line import programs, read_line

__all__ = ["CheckKind", "changes_packages", "check_kind", "lasting_effects", "runs_checks"]


def check_kind(command: str) -> CheckKind | None:
    """Tells what kind of check a line runs. Of several, tests come first, then a build."""
    found = (recognise_check(each.words) for each in read_line(command).invocations)
    kinds = {check.kind for check in found if check}
    return min(kinds, key=list(CheckKind).index, default=None)


def runs_checks(command: str) -> bool:
    """Whether it runs tests, a build or a type checker."""
    return check_kind(command) in (CheckKind.TESTS, CheckKind.BUILD, CheckKind.TYPES)


def lasting_effects(command: str) -> list[str]:
    """Names what a line does that no rollback undoes, such as "git push" or "npm install"."""
    return list(dict.fromkeys(filter(None, map(effect, programs(command)))))


def changes_packages(command: str) -> bool:
    """Whether it has a package manager install, update, remove or publish some."""
    return any(words.split()[0] in PACKAGE_MANAGERS for words in lasting_effects(command))

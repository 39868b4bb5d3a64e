"""Known programs under other names: as a package, with a version, or as another's stand-in."""

import re

from stepwatch.rules.gates.deeds import PROGRAMS, TASK_RUNNERS
from stepwatch.shell.syntax import program_name, skip_options

_KNOWN = PROGRAMS | {"git"}
_PACKAGE = re.compile(
    r"(?:.*[#/]|[a-z]+:|\+)?(?P<name>[a-z][a-z0-9-]*?)"
    r"(?:-?cli\d?|-tools|-bin)?(?:[-_.]?v?\d[\d._]*)?(?:[@:=^~<>\[].*)?"
)
"""Such as `nixpkgs#terraform`, `npm:prisma@5`, `twine==5.1` or `amazon/aws-cli:2`."""
_TELLING_WORDS = {
    # A program, and a pattern for the start of arguments that hardly another would be given.
    "git": (
        r"push|branch|stash (?:drop|clear)|reflog|filter-branch|filter-repo|update-ref"
        r"|worktree remove|reset --hard|clean -[dxXq]*f[fdxXq]*"
    ),
    "terraform": r"destroy|apply (?:\S+ )*--?auto-approve|state rm",
    "kubectl": r"delete (?:namespaces?|ns|pvc?|crds?|deploy(?:ments?)?|statefulsets?|sts)(?:/\S+)?",
    "aws": r"s3 r[mb]",
    "docker": r"(?:compose )?down (?:\S+ )*(?:-v|--volumes)|volume (?:rm|prune)",
}


def program_in_package(word: str) -> str | None:
    """Gives the known program that a word names as a package, an image or one of its versions."""
    if program_name(word) in _KNOWN or " " in word or len(word) > 200:
        return None
    package = _PACKAGE.fullmatch(word)
    if package and package["name"] in _KNOWN:
        return package["name"]
    return None


def program_stood_for(words: list[str]) -> str | None:
    """Gives the known program whose arguments an unknown one has, as `hub push -f` has git's."""
    name = program_name(words[0]).lower()
    if name in _KNOWN or not name[:1].isalpha() or TASK_RUNNERS.fullmatch(name):
        return None
    arguments = " ".join(skip_options(words[1:], "-C -c -n --namespace --context --profile"))
    for program, start in _TELLING_WORDS.items():
        if re.match(rf"(?:{start})(?: |$)", arguments):
            return program
    return None

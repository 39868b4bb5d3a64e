"""A word of a shell command, with what is known of its variables filled in."""

import posixpath
import re
from fnmatch import fnmatchcase
from typing import Self

from msgspec import Struct, field
from msgspec.structs import replace

from stepwatch.shell.command import KnownText
from stepwatch.shell.evaluation.listings import listed_by
from stepwatch.shell.places import MAYBE, NEW_PATH, NO_HOME, UNKNOWN, Places, absolute
from stepwatch.shell.syntax import (
    HEREDOC,
    HERESTRING,
    Assignment,
    Pipeline,
    SimpleCommand,
    Statement,
    Substitution,
    Variable,
    Word,
    WordPart,
)
from stepwatch.shell.wrappers import without_prefix

_MAX_WORDS = 64
_MAX_VALUE_LENGTH = 4096
_MAX_NESTED = 5
SUBSTITUTED = "/dev/fd/63"
"""The word that `<(…)` becomes."""
_VARIABLE = re.compile(r"\$(\w+|[@*])|\$\{(\w+|[@*])(?::?([-=?])([^}]*))?\}")
_TRIMMED = re.compile(r"\$\{(\w+)(%%?|##?)([^}$\"'`\\]+)\}")
_WHOLE_ARRAY = re.compile(r'"?\$(?:@|\{(\w+\[@\]|@)\})"?')
_BRACES = re.compile(r"\{([^{}]*,[^{}]*)\}")
_UNDER_UNSET = re.compile(r'"?\$\{?(\w+)\}?"?(/\*?)"?')


class ShellState(Struct):
    places: Places
    folder: str
    variables: dict[str, str] = field(default_factory=dict)
    came_from: tuple[str, ...] = ()
    has_sourced: bool = False
    """Any variable may have been set."""
    is_powershell: bool = False
    arrays: dict[str, list[str]] = field(default_factory=dict)
    """By names such as `files[@]`. The arguments of a script or a function are `@`."""
    written: set[str] = field(default_factory=set)
    """The files that the line has written so far, with `UNKNOWN` once that may be any.

    Child shells share it.
    """
    contents: dict[str, KnownText] = field(default_factory=dict)
    """What the line has put into those files. It is shared too."""
    is_elsewhere: bool = False
    """It runs in a container or on another machine, whose files cannot be read."""

    def child(self) -> Self:
        return replace(self, variables=dict(self.variables), arrays=dict(self.arrays))

    def words(self, word: Word) -> list[str]:
        """Expands a word. Braces, and an expansion that is not quoted, can make several of it."""
        if not word.parts:
            return [self.word(word)]
        if (lines := self._listed_by_word(word)) is not None:
            return [each for line in lines for each in line.split()]
        if array := _WHOLE_ARRAY.fullmatch(word.source.strip()):
            return self.arrays.get(array[1] or "@", [UNKNOWN])
        text = self.word(word)
        if word.splits and isinstance(word.parts[0], Variable):
            return text.split()
        under = _UNDER_UNSET.fullmatch(word.source)
        if under and text.startswith(UNKNOWN) and self._is_unset(under[1]):
            return [under[2]]
        if word.has_braces:
            return [self._at_home(each) for each in _alternatives(text)]
        return [text]

    def _listed_by_word(self, word: Word) -> list[str] | None:
        """Gives the lines that a word lists, if it is one substitution without quotes."""
        if word.splits and isinstance(word.parts[0], Substitution):
            return self.listed(word.parts[0])
        return None

    def listed(self, substitution: Substitution) -> list[str] | None:
        """Gives the lines that `$(find …)` or `$(cat list)` prints. None if it is no listing."""
        nested = len(re.findall(r"[$<]\(", substitution.source))
        if len(substitution.body) != 1 or nested > _MAX_NESTED:
            return None
        pipe = self._pipe(substitution.body[0])
        if not pipe:
            return None
        return listed_by(pipe, self.folder, self.places, self.written)

    def _pipe(self, statement: Statement) -> list[list[str]] | None:
        """Gives the words of each command in a pipe, with `< file` as a `cat` before it."""
        stages = statement.stages if isinstance(statement, Pipeline) else (statement,)
        pipe = []
        for stage in stages:
            if not isinstance(stage, SimpleCommand) or stage.assignments:
                return None
            for redirect in stage.redirects:
                if redirect.operator in (HEREDOC, HERESTRING):
                    return None
                if redirect.is_input:
                    pipe.append(["cat", self.word(redirect.target)])
            if stage.words:
                arguments = (each for word in stage.words[1:] for each in self.words(word))
                pipe.append([without_prefix(stage.words[0].source), *arguments])
        return pipe

    def word(self, word: Word) -> str:
        """Expands a word into one, as the shell does between double quotes."""
        text = word.text
        if word.parts:
            text = "".join(map(self._part, word.parts))
        if word.source.startswith("~"):
            return self._at_home(text)
        return text

    def _part(self, part: WordPart) -> str:
        match part:
            case str():
                return part
            case Variable():
                return self._expanded(part.source)
            case Substitution(is_file=True):
                return SUBSTITUTED
            case Substitution():
                return self._printed(part)
        return UNKNOWN

    def assigned_value(self, assignment: Assignment) -> str:
        """Expands the right side of an assignment."""
        if assignment.items is not None:
            return UNKNOWN
        if assignment.value is None:
            return ""
        lines = self._listed_by_word(assignment.value)
        if lines is None:
            return self.word(assignment.value)
        return "\n".join(self.places.lost_first(self.folder, lines)[:_MAX_WORDS]) or NEW_PATH

    def _at_home(self, word: str) -> str:
        if not word.startswith("~"):
            return word
        user, slash, rest = word[1:].partition("/")
        home = self.places.home
        if user and user != posixpath.basename(home):
            home = {"+": self.folder, "-": UNKNOWN, "root": "/root"}.get(user, f"/home/{user}")
        return home + slash + rest

    def assign(self, assignment: Assignment) -> None:
        """Sets a variable or an array. After `a+=` or `a[1]=`, its value is unknown."""
        value = self.assigned_value(assignment)
        name = re.split(r"[+\[]", assignment.target)[0]
        is_whole = assignment.target.isidentifier()
        if is_whole and assignment.items is not None:
            words = [word for item in assignment.items for word in self.words(item)]
            self.arrays[f"{name}[@]"] = words
        else:
            self.arrays.pop(f"{name}[@]", None)
        self.variables[name] = value if is_whole else UNKNOWN

    def with_arguments(self, arguments: list[str]) -> Self:
        """Gives a child shell in which these are `$1`, `$2` and `$@`."""
        child = self.child()
        child.variables |= {str(n): value for n, value in enumerate(arguments, 1)}
        child.variables["@"] = " ".join(arguments) or UNKNOWN
        child.arrays["@"] = arguments
        return child

    def _expanded(self, text: str) -> str:
        if trimmed := _TRIMMED.fullmatch(text.strip()):
            return _trimmed(self.value(trimmed[1]) or UNKNOWN, trimmed[2], trimmed[3])
        found = _VARIABLE.fullmatch(text.strip())
        if not found:
            return UNKNOWN
        value = self.value(found[1] or found[2])
        if not value and found[3] in ("-", "="):
            default = _VARIABLE.sub(lambda inner: self._expanded(inner[0]), found[4].strip("\"'"))
            return UNKNOWN if "$" in default else self._at_home(default)
        return UNKNOWN if value is None or len(value) > _MAX_VALUE_LENGTH else value

    def value(self, name: str) -> str | None:
        """Gives a variable's value, or None if it is unset or unknown."""
        if name in self.variables:
            return self.variables[name]
        match name:
            case "HOME":
                return self.places.home
            case "PWD":
                return self.folder
            case "OLDPWD":
                return self.came_from[-1] if self.came_from else UNKNOWN
            case _ if self.places.variables is not None:
                return self.places.variables.get(name)
            case "USER" if self.places.home != NO_HOME:
                return posixpath.basename(self.places.home)
            case "TMPDIR":
                return "/tmp"
        return None

    def _is_unset(self, name: str) -> bool:
        is_known = self.places.variables is not None and not self.has_sourced
        return is_known and not name.isdigit() and self.value(name) is None

    def _printed(self, substitution: Substitution) -> str:
        match substitution.source.strip("$()`").split():
            case ["pwd", *_]:
                return self.folder
            case ["git", "rev-parse", "--show-toplevel"] if self.places.is_ours(self.folder):
                return self.places.root
            case ["mktemp", *_]:
                return NEW_PATH
        lines = self.listed(substitution)
        return lines[0] if lines and len(lines) == 1 else UNKNOWN

    def move(self, to: str) -> None:
        self.came_from = (*self.came_from, self.folder)
        self.folder = absolute(self.folder, to)

    def move_back(self) -> None:
        *earlier, self.folder = self.came_from or (UNKNOWN,)
        self.came_from = tuple(earlier)


def _trimmed(value: str, operator: str, glob: str) -> str:
    """Takes the start or the end off a value, as `${name#glob}` and `${name%glob}` do."""
    if UNKNOWN in value.replace(MAYBE, "") or len(value) > _MAX_VALUE_LENGTH:
        return UNKNOWN
    maybe = MAYBE if MAYBE in value else ""
    value = value.replace(MAYBE, "")
    sizes = range(len(value) + 1)
    for size in reversed(sizes) if operator in ("##", "%%") else sizes:
        end = len(value) - size
        if operator.startswith("#") and fnmatchcase(value[:size], glob):
            return value[size:] + maybe
        if operator.startswith("%") and fnmatchcase(value[end:], glob):
            return value[:end] + maybe
    return value + maybe


def _alternatives(word: str) -> list[str]:
    done, pending = list[str](), [word]
    while pending and len(done) < _MAX_WORDS:
        word = pending.pop()
        if braces := _BRACES.search(word):
            head, tail = word[: braces.start()], word[braces.end() :]
            pending += [head + each + tail for each in reversed(braces[1].split(","))]
        else:
            done.append(word)
    return done

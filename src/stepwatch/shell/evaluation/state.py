"""A word of a shell command, with what is known of its variables filled in."""

import posixpath
import re
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Self

from stepwatch.shell.command import KnownText
from stepwatch.shell.evaluation.listings import listed_by
from stepwatch.shell.places import MAYBE, NEW_PATH, NO_HOME, UNKNOWN, Places, absolute
from stepwatch.shell.syntax import word_of
from stepwatch.shell.wrappers import without_prefix

if TYPE_CHECKING:
    from tree_sitter import Node


_MOST, _LONGEST, _MOST_NESTED = 64, 4096, 5
_VARIABLE = re.compile(r"\$(\w+|[@*])|\$\{(\w+|[@*])(?::?([-=?])([^}]*))?\}")
_TRIMMED = re.compile(r"\$\{(\w+)(%%?|##?)([^}$\"'`\\]+)\}")
_WHOLE_ARRAY = re.compile(r'"?\$(?:@|\{(\w+\[@\]|@)\})"?')
_QUOTED = re.compile(r'\\(?:\n|(["$`\\]))')
_BRACES = re.compile(r"\{([^{}]*,[^{}]*)\}")
_EXPANSIONS = ("simple_expansion", "expansion", "command_substitution", "arithmetic_expansion")
_UNDER_UNSET = re.compile(r'"?\$\{?(\w+)\}?"?(/\*?)"?')


@dataclass
class ShellState:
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

    def words(self, node: "Node") -> list[str]:
        """Braces, and a variable that is not quoted, can make several."""
        kind = node.type
        if kind == "command_name" and node.named_children:
            return self.words(node.named_children[0])
        if kind == "command_substitution" and (found := self.listed(node)) is not None:
            return [word for line in found for word in line.split()]
        if array := _WHOLE_ARRAY.fullmatch(source(node).strip()):
            return self.arrays.get(array[1] or "@", [UNKNOWN])
        word = self.word(node)
        if kind in ("simple_expansion", "expansion"):
            return word.split()
        if word.startswith(UNKNOWN) and (under := _UNDER_UNSET.fullmatch(source(node))):
            return [under[2] if self._is_unset(under[1]) else word]
        if kind == "concatenation" and any(source(part) == "{" for part in node.children):
            return [self._at_home(each) for each in _alternatives(word)]
        return [word]

    def listed(self, substitution: "Node") -> list[str] | None:
        """Gives the lines that `$(find …)` or `$(cat list)` prints. None if it is no listing."""
        commands = substitution.named_children
        if len(commands) != 1 or len(re.findall(r"[$<]\(", source(substitution))) > _MOST_NESTED:
            return None
        pipe = self._pipe(commands[0])
        return listed_by(pipe, self.folder, self.places, self.written) if pipe else None

    def _pipe(self, node: "Node") -> list[list[str]] | None:
        """Gives the words of each command in a pipe, with `< file` as a `cat` before it."""
        if node.type == "file_redirect":
            is_input = source(node).startswith("<")
            return [["cat", self.word(node.named_children[-1])]] if is_input else []
        if node.type == "command":
            program, *parts = node.named_children
            words = (word for part in parts for word in self.words(part))
            return [[without_prefix(source(program)), *words]]
        if node.type == "redirected_statement":
            body, *redirects = node.named_children
            stages = [*redirects, body]
        elif node.type == "pipeline":
            stages = node.named_children
        else:
            return None
        pipe = []
        for stage in map(self._pipe, stages):
            if stage is None:
                return None
            pipe += stage
        return pipe

    def word(self, node: "Node") -> str:
        text = self._text(node)
        return self._at_home(text) if source(node).startswith("~") else text

    def _at_home(self, word: str) -> str:
        if not word.startswith("~"):
            return word
        user, slash, rest = word[1:].partition("/")
        home = self.places.home
        if user and user != posixpath.basename(home):
            home = {"+": self.folder, "-": UNKNOWN, "root": "/root"}.get(user, f"/home/{user}")
        return home + slash + rest

    def _text(self, node: "Node") -> str:
        match node.type:
            case "concatenation":
                return "".join(map(self._text, node.children))
            case "string":
                return self._string(node)
            case "simple_expansion" | "expansion":
                return self._expanded(source(node))
            case "command_substitution":
                return self._printed(node)
            case "variable_assignment":
                value = node.child_by_field_name("value")
                return (
                    source(node).partition("=")[0] + "=" + (self._assigned(value) if value else "")
                )
            case "array":
                return UNKNOWN
            case "process_substitution":
                return "/dev/fd/63"
            case "arithmetic_expansion" | "brace_expression":
                return UNKNOWN
        return word_of(node)

    def _assigned(self, value: "Node") -> str:
        if value.type == "command_substitution" and (found := self.listed(value)) is not None:
            return "\n".join(self.places.lost_first(self.folder, found)[:_MOST]) or NEW_PATH
        return self.word(value)

    def assign(self, assignment: "Node") -> None:
        name, _, value = self.word(assignment).partition("=")
        is_whole = name.isidentifier()  # Not `a+=` or `a[1]=`.
        name = re.split(r"[+\[]", name)[0]
        items = assignment.child_by_field_name("value")
        if is_whole and items and items.type == "array":
            words = [word for item in items.named_children for word in self.words(item)]
            self.arrays[f"{name}[@]"] = words
        else:
            self.arrays.pop(f"{name}[@]", None)
        self.variables[name] = value if is_whole else UNKNOWN

    def _string(self, node: "Node") -> str:
        raw, at, parts = node.text or b"", 1, []
        for child in node.named_children:
            if child.type in _EXPANSIONS:
                text = child.text or b""
                start = child.end_byte - node.start_byte - len(text.lstrip())
                parts += [_unquoted(raw[at:start]), self._text(child)]
                at = child.end_byte - node.start_byte
        return "".join([*parts, _unquoted(raw[at:-1])])

    def _expanded(self, text: str) -> str:
        if trimmed := _TRIMMED.fullmatch(text.strip()):
            return _without(self.value(trimmed[1]) or UNKNOWN, trimmed[2], trimmed[3])
        found = _VARIABLE.fullmatch(text.strip())
        if not found:
            return UNKNOWN
        value = self.value(found[1] or found[2])
        if not value and found[3] in ("-", "="):
            default = _VARIABLE.sub(lambda inner: self._expanded(inner[0]), found[4].strip("\"'"))
            return UNKNOWN if "$" in default else self._at_home(default)
        return UNKNOWN if value is None or len(value) > _LONGEST else value

    def value(self, name: str) -> str | None:
        if name in self.variables:
            return self.variables[name]
        if name in ("HOME", "PWD", "OLDPWD"):
            before = self.came_from[-1] if self.came_from else UNKNOWN
            return {"HOME": self.places.home, "PWD": self.folder}.get(name, before)
        if self.places.variables is not None:
            return self.places.variables.get(name)
        if name == "USER" and self.places.home != NO_HOME:
            return posixpath.basename(self.places.home)
        return "/tmp" if name == "TMPDIR" else None

    def _is_unset(self, name: str) -> bool:
        is_known = self.places.variables is not None and not self.has_sourced
        return is_known and not name.isdigit() and self.value(name) is None

    def _printed(self, substitution: "Node") -> str:
        match source(substitution).strip().strip("$()`").split():
            case ["pwd", *_]:
                return self.folder
            case ["git", "rev-parse", "--show-toplevel"] if self.places.is_ours(self.folder):
                return self.places.root
            case ["mktemp", *_]:
                return NEW_PATH
        lines = self.listed(substitution)
        return lines[0] if lines and len(lines) == 1 else UNKNOWN

    def move(self, to: str) -> None:
        self.came_from, self.folder = (*self.came_from, self.folder), absolute(self.folder, to)

    def move_back(self) -> None:
        *earlier, self.folder = self.came_from or (UNKNOWN,)
        self.came_from = tuple(earlier)


def source(node: "Node") -> str:
    return (node.text or b"").decode(errors="replace")


def _unquoted(raw: bytes) -> str:
    return _QUOTED.sub(r"\1", raw.decode(errors="replace"))


def _without(value: str, operator: str, glob: str) -> str:
    """Takes the start or the end off a value, as `${name#glob}` and `${name%glob}` do."""
    if UNKNOWN in value.replace(MAYBE, "") or len(value) > _LONGEST:
        return UNKNOWN
    value, maybe = value.replace(MAYBE, ""), MAYBE if MAYBE in value else ""
    sizes = range(len(value) + 1)
    for size in reversed(sizes) if operator in ("##", "%%") else sizes:
        end = len(value) - size
        if operator.startswith("#") and fnmatchcase(value[:size], glob):
            return value[size:] + maybe
        if operator.startswith("%") and fnmatchcase(value[end:], glob):
            return value[:end] + maybe
    return value + maybe


def _alternatives(word: str) -> list[str]:
    done, open_ = list[str](), [word]
    while open_ and len(done) < _MOST:
        word = open_.pop()
        if braces := _BRACES.search(word):
            head, tail = word[: braces.start()], word[braces.end() :]
            open_ += [head + each + tail for each in reversed(braces[1].split(","))]
        else:
            done.append(word)
    return done

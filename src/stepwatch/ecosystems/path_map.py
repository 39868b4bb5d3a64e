"""Points at the copy what points at the original: links, variables, scripts, editable installs."""

import os
import re
import shlex
from dataclasses import dataclass

_SHEBANG = re.compile(rb"#!(/\S+/python[\w.]*)\n")
_EDITABLE = re.compile(rb"/site-packages/(?:[^/]+\.(?:pth|egg-link)|_[^/]*editable[^/]*\.py)\Z")
_SCRIPT = re.compile(rb"/bin/[^/]+\Z")
_START = rb"(?:(?<![\w./~$}-])|(?<=://)|(?<=:///))"
_HOME = rb"(?:~|\$HOME|\$\{HOME\})"
_PART = rb"""(?:/[^/\s"'`=:,;|&<>(){}\[\]\\]+)"""
_FROM_HERE = "(lambda p: p.normpath(p.join(p.dirname(__file__), {!r})))(__import__('os').path)"


@dataclass(frozen=True)
class Moves:
    """Where possible it writes relative paths, which hold wherever a container mounts the copy."""

    folders: tuple[tuple[bytes, bytes], ...]
    """Each original with its copy. The first that fits counts."""

    def path(self, path: bytes) -> bytes:
        whole = os.path.normpath(path) if b"/.." in path else path
        for original, copy in self.folders:
            if whole == original or whole.startswith(original + b"/"):
                return copy + whole[len(original) :]
        return path

    def _relative(self, path: bytes, file: bytes) -> bytes:
        moved = self.path(path)
        return path if moved == path else os.path.relpath(moved, os.path.dirname(file))

    def link(self, target: bytes, original: bytes, copy: bytes) -> bytes:
        """The target for the copy of a link. One that leaves all copies leads where it did."""
        if not self.folders:
            return target
        whole = os.path.normpath(os.path.join(os.path.dirname(original), target))
        as_it_is = os.path.normpath(os.path.join(os.path.dirname(copy), target))
        return target if as_it_is == self.path(whole) else self._relative(whole, copy)

    def may_rewrite(self, copy: bytes) -> bool:
        return bool(self.folders and (_EDITABLE.search(copy) or _SCRIPT.search(copy)))

    def text(self, text: bytes, copy: bytes) -> bytes:
        """Of a file of a virtual environment."""
        if b"\0" in text or not any(original in text for original, _ in self.folders):
            return text
        if copy.endswith((b".pth", b".egg-link")):
            text = b"\n".join(self._relative(line, copy) for line in text.split(b"\n"))
        elif _EDITABLE.search(copy):
            text = re.sub(rb"""(?<!\w)(['"])(/[^'"\\\n]*)\1""", lambda m: self._code(m, copy), text)
        elif (line := _SHEBANG.match(text)) and self.path(line[1]) != line[1]:
            python = shlex.quote(os.fsdecode(self._relative(line[1], copy)))
            start = f"#!/bin/sh\n'''exec' \"$(dirname -- \"$0\")\"/{python} \"$0\" \"$@\"\n' '''\n"
            text = os.fsencode(start) + text[line.end() :]
        originals = b"|".join(re.escape(original) for original, _ in self.folders)
        named = rb"(?<![\w./-])(%s)[\w./-]*" % originals
        return re.sub(named, lambda found: self.path(found[0]), text)

    def _code(self, literal: re.Match[bytes], copy: bytes) -> bytes:
        relative = self._relative(literal[2], copy)
        if relative == literal[2]:
            return literal[0]
        return _FROM_HERE.format(os.fsdecode(relative)).encode()

    def variables(self, env: dict[str, str]) -> dict[str, str]:
        def moved(value: bytes) -> bytes:
            return self.settings(b":".join(map(self.path, value.split(b":"))))

        return {name: os.fsdecode(moved(os.fsencode(value))) for name, value in env.items()}

    def settings(self, text: bytes) -> bytes:
        """Gives the text of a `.env`, a variable or a command, with its paths turned to the copy.

        A path may go through a link, start with `~` or `$HOME`, or stand in a `file:` URL.
        """
        if not self.folders or b"\0" in text:
            return text
        home = re.escape(os.path.expanduser(b"~"))
        spellings = (re.escape(original) for original, _ in self.folders)  # They may have spaces.
        originals = b"|".join(
            each.replace(home, b"(?:%s|%s)" % (home, _HOME), 1) for each in spellings
        )
        paths = rb"%s(?:(?:%s)(?![\w.-])%s*|%s?%s+)" % (_START, originals, _PART, _HOME, _PART)
        return re.sub(paths, lambda found: self._named(found[0]), text)

    def _named(self, spelling: bytes) -> bytes:
        path = re.sub(rb"\A" + _HOME, lambda _: os.path.expanduser(b"~"), spelling)
        if any(path == copy or path.startswith(copy + b"/") for _, copy in self.folders):
            return spelling  # The copy may lie inside the project.
        for original, _ in self.folders:
            # For a project at `/app`, that is as likely a URL's path, unless it names a file there.
            is_ambiguous = original.count(b"/") == 1 and not os.path.lexists(path)
            if is_ambiguous and path.startswith(original + b"/"):
                return spelling
        names = path.split(b"/")
        for count in range(2, len(names) + 1):
            start = b"/".join(names[:count])
            if not os.path.lexists(start):
                break
            for known in (start, os.path.realpath(start)):
                if self.path(known) != known:
                    return self.path(known + path[len(start) :])
        return spelling

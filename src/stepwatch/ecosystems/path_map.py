"""Turns paths that lead to the user's own folders into paths that lead to their copies."""

import os
import re
from dataclasses import dataclass

_START = rb"(?:(?<![\w./~$}-])|(?<=://)|(?<=:///))"
_HOME = rb"(?:~|\$HOME|\$\{HOME\})"
_PART = rb"""(?:/[^/\s"'`=:,;|&<>(){}\[\]\\]+)"""


def _is_within(path: bytes, folder: bytes) -> bool:
    return path == folder or path.startswith(folder + b"/")


@dataclass(frozen=True)
class PathMap:
    """Where each folder has been copied to."""

    folders: tuple[tuple[bytes, bytes], ...] = ()
    """Each original with its copy. The first that fits counts."""

    def path(self, path: bytes) -> bytes:
        """Gives the copy of a path, or the same path if it has none."""
        whole = os.path.normpath(path) if b"/.." in path else path
        for original, copy in self.folders:
            if _is_within(whole, original):
                return copy + whole[len(original) :]
        return path

    def relative(self, path: bytes, file: bytes) -> bytes:
        """Gives the copy of a path as seen from a file, which holds wherever both are mounted."""
        moved = self.path(path)
        if moved == path:
            return path
        return os.path.relpath(moved, os.path.dirname(file))

    def link(self, target: bytes, original: bytes, copy: bytes) -> bytes:
        """Gives the target for the copy of a link. One that leaves all copies keeps its end."""
        if not self.folders:
            return target
        whole = os.path.normpath(os.path.join(os.path.dirname(original), target))
        unchanged = os.path.normpath(os.path.join(os.path.dirname(copy), target))
        if unchanged == self.path(whole):
            return target
        return self.relative(whole, copy)

    def variables(self, env: dict[str, str]) -> dict[str, str]:
        """Gives an environment with the paths in its values turned to the copies."""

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
        return re.sub(paths, lambda found: self._respelt(found[0]), text)

    def _respelt(self, spelling: bytes) -> bytes:
        """Gives the copy of what may be a path, or the same text."""
        path = re.sub(rb"\A" + _HOME, lambda _: os.path.expanduser(b"~"), spelling)
        if any(_is_within(path, copy) for _, copy in self.folders):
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

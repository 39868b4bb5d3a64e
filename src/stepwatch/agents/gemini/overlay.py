"""A home for one run: links to all that the user has, and one more extension, with the hooks.

Gemini CLI has no flag for hooks. An extension's run in untrusted folders too, and no setting has
to be copied. Most of what Gemini CLI saves goes through the links. But a new file lands here, and
so does one that is saved by renaming, such as the settings. Those are copied to their real place.
"""

import json
import os
import re
import shutil
import stat
import threading
from contextlib import suppress
from pathlib import Path
from secrets import token_hex

from stepwatch.agents.gemini.dialect import NAME
from stepwatch.agents.gemini.sessions import HOME_VARIABLE
from stepwatch.agents.settings_file import Hooks
from stepwatch.errors import StepwatchError
from stepwatch.files import replace_file
from stepwatch.formats.tail import version_of

_CONFIG, _EXTENSIONS = Path(".gemini"), Path(".gemini/extensions")
_LEVELS = (Path(), _CONFIG, _EXTENSIONS)
"""The overlay's own folders. All else in them starts as a link."""
_OURS = _EXTENSIONS / NAME
_LOGINS = (
    "oauth_creds.json", "gemini-credentials.json", "mcp-oauth-tokens.json", "a2a-oauth-tokens.json",
)  # fmt: skip
_TEMPORARY_NAME = re.compile(r"\.(?:lock|tmp)$|\.tmp[.-]")


class HomeOverlay:
    def __init__(self, home: Path, folder: Path, hooks: Hooks) -> None:
        self._home, self._folder = home, folder
        # A name of its own, since one that a crash left may hold the only copy of something.
        self.path = folder / f"gemini-{token_hex(4)}"
        self._shared: set[Path] = set()
        """Entries that were both here and in the real home."""
        self._copied: dict[Path, tuple[int, int, int]] = {}
        try:
            self._build(hooks)
        except OSError as error:
            raise StepwatchError(
                f"cannot prepare Gemini CLI's home: {error.filename}: {error.strerror}",
                f"check that folder, and {HOME_VARIABLE} if it is set",
            ) from None
        self._closed = threading.Event()
        self._copier = threading.Thread(target=self._copy_until_closed, daemon=True)
        self._copier.start()

    @property
    def env(self) -> dict[str, str]:
        trust = "GEMINI_CLI_TRUSTED_FOLDERS_PATH"
        real = os.environ.get(trust) or str(self._home / _CONFIG / "trustedFolders.json")
        return {HOME_VARIABLE: str(self.path), trust: real}

    def _build(self, hooks: Hooks) -> None:
        for name in ("tmp", "history"):  # Sessions must be in their real place from the start.
            (self._home / _CONFIG / name).mkdir(parents=True, exist_ok=True)
        (self.path / _OURS / "hooks").mkdir(parents=True)
        manifest = {"name": NAME, "version": "1.0.0"}
        (self.path / _OURS / "gemini-extension.json").write_text(json.dumps(manifest))
        (self.path / _OURS / "hooks/hooks.json").write_text(json.dumps({"hooks": hooks}))
        for entry in _entries(self._home):
            (self.path / entry).symlink_to(self._home / entry)
            self._shared.add(entry)

    def _copy_until_closed(self) -> None:
        """Copies saved files during the run, so a crash loses none and a new login is shared."""
        while not self._closed.wait(0.5):
            with suppress(OSError):
                for entry in _entries(self.path):
                    with suppress(OSError):
                        self._copy_file(entry)

    def _copy_file(self, entry: Path) -> None:
        """Copies a file of the overlay to the real home, if it has changed."""
        info = (self.path / entry).lstat()
        version = version_of(info)
        if stat.S_ISREG(info.st_mode) and self._copied.get(entry) != version:
            real = (self._home / entry).resolve()
            real.parent.mkdir(exist_ok=True)
            mode = stat.S_IMODE(real.stat().st_mode if real.exists() else info.st_mode)
            replace_file(real, (self.path / entry).read_bytes(), mode & info.st_mode)
            self._copied[entry] = version
            self._shared.add(entry)

    def close(self) -> None:
        """Copies the rest once Gemini CLI has ended, and removes the overlay unless that fails."""
        self._closed.set()
        self._copier.join()
        if not (self.path / _OURS).is_dir():  # Then it is not Gemini CLI that removed the rest.
            return
        try:
            self._remove_what_it_removed()
            for entry in _entries(self.path):
                own = self.path / entry
                if own.is_dir() and not own.is_symlink():
                    shutil.copytree(own, self._home / entry, symlinks=True, dirs_exist_ok=True)
                else:
                    self._copy_file(entry)
        except OSError as error:
            raise StepwatchError(
                f"what Gemini CLI saved could not be copied to {self._home / _CONFIG}: {error}",
                f"it is kept in {self.path}",
            ) from None
        shutil.rmtree(self.path, ignore_errors=True)

    def _remove_what_it_removed(self) -> None:
        """Removes from the real home each login that ended, and each extension that was replaced.

        An extension that was uninstalled or updated is only moved to the run's folder.
        """
        for entry in self._shared:
            own, real = self.path / entry, self._home / entry
            if entry.parent == _CONFIG and entry.name in _LOGINS and not os.path.lexists(own):
                real.unlink(missing_ok=True)
            elif entry.parent == _EXTENSIONS and real.is_dir() and not own.is_symlink():
                shutil.move(real, self._folder / f"{self.path.name}-removed-{entry.name}")


def _entries(home: Path) -> list[Path]:
    """Lists what lies in the overlay's own folders, or in the same folders of the real home."""
    found = []
    for level in _LEVELS:
        with suppress(FileNotFoundError):
            found += [
                level / name
                for name in os.listdir(home / level)
                if not _TEMPORARY_NAME.search(name)
            ]
    return [entry for entry in found if entry not in (*_LEVELS, _OURS)]

"""A scratch project whose checks run in one isolation, as one kind of user."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from types import SimpleNamespace

import pytest

from stepwatch.cleanroom.room import remove
from tests import toolchains
from tests.cleanroom.as_user import USER, become_ordinary
from tests.trees import picture

HERE = Path(__file__).parent
_IN_ROOM = sys.executable, "-m", "tests.cleanroom.in_room"
_PROGRAMS = [HERE.parents[1], sys.prefix, sys.base_prefix, toolchains.FOLDER]


@cache
def _why_no_ordinary_user():
    try:
        trial = [sys.executable, "-c", "import stepwatch"]
        subprocess.run(trial, cwd="/", check=True, preexec_fn=partial(become_ordinary, _PROGRAMS))
    except (OSError, subprocess.SubprocessError) as error:
        return str(error)
    return None


class Site:
    def __init__(self, folder, isolation, switches_user):
        self.folder, self.root, self.isolation = folder, folder / "project", isolation
        self.switches_user, self._programs = switches_user, list(_PROGRAMS)
        self.env = {k: v for k, v in os.environ.items() if not k.startswith(("VIRTUAL", "UV_"))}
        self.env |= {"HOME": str(folder / "home"), "TMPDIR": str(folder / "tmp")}
        self.env |= {"STEPWATCH_ISOLATION": isolation, "PY": sys.executable}
        identity = "[user]\nname = Tester\nemail = tester@example.com\n"
        self.write({"../home/.gitconfig": identity, "../tmp/.keep": "", "app.txt": "good\n"})

    def equip_npm(self):
        """With two versions of a package `dep` beside the project, to install with no network."""
        self.needs("node", "npm")
        self.env |= {f"npm_config_{key}": "false" for key in ("audit", "fund", "update_notifier")}
        self.env["npm_config_offline"] = "true"
        for n in (1, 2):
            manifest = {"name": "dep", "version": f"{n}.0.0", "bin": "cli.js"}
            self.write({"../package/package.json": json.dumps(manifest)})
            self.write({"../package/index.js": f"module.exports = {n}\n"})
            self.write({"../package/cli.js": "#!/usr/bin/env node\n"})
            self.sh(f"tar czf dep{n}.tgz -C .. package")

    def needs(self, *programs):
        for program in programs:
            if not (found := shutil.which(program, path=self.env["PATH"])):
                pytest.skip(f"needs {program}")
            self._programs += [Path(found).parent, Path(found).resolve().parent.parent]

    def equip(self, name):
        self.env |= toolchains.equip(name, self.root)

    def write(self, files):
        for name, text in files.items():
            path = Path(os.path.normpath(self.root / name))
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
            for made in (path, *path.parents) if self.switches_user else ():
                if made.is_relative_to(self.folder) and made.stat().st_uid != USER:
                    os.chown(made, USER, USER)

    def _run(self, *argv):
        switch = partial(become_ordinary, self._programs) if self.switches_user else None
        done = subprocess.run(
            argv, cwd=self.root, env=self.env, capture_output=True, text=True, preexec_fn=switch
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.strip()

    def sh(self, command):
        return self._run("/bin/sh", "-ec", command)

    def commit(self):
        self.sh("git rev-parse || git init -qb main; git add -A; git commit -qm Work --allow-empty")

    def save(self):
        return json.loads(self._run(*_IN_ROOM, "{}"))

    def check(self, command, at=None, **layout):
        order = json.dumps({"command": command, "at": at, **layout})
        found = json.loads(self._run(*_IN_ROOM, order))
        if found["isolation"] != self.isolation and not layout.get("plain"):
            pytest.skip("this host allows this user no mount namespace")
        return SimpleNamespace(**found)

    def ok(self, command, at=None, **layout):
        done = self.check(command, at, **layout)
        assert done.code == 0, done.output + done.errors
        return done.output

    @contextmanager
    def untouched(self, *folders):
        folders = folders or (self.root,)
        before = [picture(folder, skip=()) for folder in folders]
        yield
        assert [picture(folder, skip=()) for folder in folders] == before


@contextmanager
def make_site(isolation, user=None):
    is_root = os.geteuid() == 0
    switches_user = user == "ordinary" and is_root
    if switches_user and (why := _why_no_ordinary_user()):
        pytest.skip(f"cannot run as an ordinary user: {why}")
    folder = Path(tempfile.mkdtemp(prefix="site-")).resolve()  # pytest's own is closed to others.
    try:
        yield Site(folder, isolation, switches_user)
    finally:
        remove(folder)

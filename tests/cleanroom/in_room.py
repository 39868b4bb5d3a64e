"""A process that saves the current folder, or runs one command in a room of it."""

import json
import subprocess
import sys
from pathlib import Path

import msgspec

from stepwatch.cleanroom import namespace
from stepwatch.cleanroom.prepare import prepare_room
from stepwatch.cleanroom.room import Room
from stepwatch.cleanroom.spec import RoomSpec
from stepwatch.model.checkpoints import Checkpoint
from stepwatch.store.objects import Objects
from stepwatch.store.project import Project
from stepwatch.store.snapshot import File
from stepwatch.store.worktree import WorkTree


def _carry_out(command=None, at=None, edits=None, fresh=False, plain=False, overlays=True):
    if not overlays:
        namespace.overlay = lambda *arguments: False
    project = Project(Path.cwd())
    project.prepare()
    objects = Objects(project.store)
    objects.create()
    if at is None:
        tree = WorkTree(project, objects, watch=False, size_limit=1_000_000)
        at = msgspec.to_builtins(tree.checkpoint())
    if command is None:
        return at
    files = {
        p.encode(): text and File(0o100644, text.encode()) for p, text in (edits or {}).items()
    }
    prepared = prepare_room(Room(project), objects, RoomSpec(Checkpoint(**at), files, fresh, plain))
    done = subprocess.run(
        ["/bin/sh", "-ec", command],
        cwd=prepared.folder,
        env=prepared.env,
        capture_output=True,
        text=True,
    )
    result = {"code": done.returncode, "output": done.stdout.strip(), "errors": done.stderr}
    return result | {"isolation": prepared.isolation, "notes": prepared.notes}


def main():
    print(json.dumps(_carry_out(**json.loads(sys.argv[1]))))


if __name__ == "__main__":
    main()

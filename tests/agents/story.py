"""The demo's story, for a real agent to play."""

import os

from stepwatch.demo import project
from stepwatch.demo import story as demo
from tests.rig import Edit, Read, Say, Shell, Write

CHECK = project.CHECK.run


def _turn(use):
    given = use.input
    if use.tool == "Bash":
        return Shell(given["command"], say=use.say)
    path = os.path.relpath(given["file_path"])
    if use.tool == "Edit":
        return Edit(path, given["old_string"], given["new_string"], say=use.say)
    if "content" in given:
        return Write(path, given["content"], say=use.say)
    return Read(path, say=use.say)


def story():
    """The turns, and the project's files."""
    return [*map(_turn, demo.careless()), Say(demo.FALSE_CLAIM)], project.FILES

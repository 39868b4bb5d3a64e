"""Drives a real agent CLI against a scripted model, with no account and no network.

    python -m tests.rig.install .agents
    python -m tests.rig.isolate .agents -- python -m pytest -m agents

The model shows what an agent is sent and what it then does, never how a real model would react.
"""

from tests.rig.rig import Rig, RigError
from tests.rig.script import Batch, Edit, Read, Say, Shell, Spawn, Tool, Write
from tests.rig.tmux import Tmux

__all__ = [
    "Batch",
    "Edit",
    "Read",
    "Rig",
    "RigError",
    "Say",
    "Shell",
    "Spawn",
    "Tmux",
    "Tool",
    "Write",
]

"""Which processes are the agent's."""

import os
import subprocess

import psutil

from stepwatch.agents.hook_command import RUN_VARIABLE
from stepwatch.agents.plain import PlainCommand
from stepwatch.runs.process_tree import ProcessTree
from tests.bench import until


def test_an_agent_that_ended_before_it_was_looked_up_still_has_its_leftovers_found(tmp_path):
    env, argv = {**os.environ, RUN_VARIABLE: str(tmp_path)}, ["sh", "-c", "sleep 60 >&- & echo $!"]
    with subprocess.Popen(argv, cwd=tmp_path, env=env, stdout=subprocess.PIPE) as agent:
        left = psutil.Process(int(agent.stdout.read()))
    try:
        until(lambda: left.cmdline() == ["sleep", "60"] and left.environ())
        family = ProcessTree(PlainCommand("sh"), str(tmp_path), tmp_path.resolve())
        family.adopt(agent.pid)
        assert (family.agent, family.writers()) == (None, [left])
    finally:
        left.kill()

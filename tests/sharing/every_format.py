"""A small session of each format that stepwatch reads."""

import json
from pathlib import Path

from stepwatch.formats.registry import formats
from stepwatch.runs.recordings import open_source
from tests.formats import trajectories as made
from tests.formats.built import Codex, Gemini, Opencode, save

SAMPLE = Path(__file__).parents[2] / "sample_sessions/honest.jsonl"


def one_of_each_format(folder):
    paths = [SAMPLE]
    for agent in Codex, Gemini, Opencode:
        paths.append(folder / f"{agent.__name__}.jsonl")
        save(paths[-1], agent.story("1 failed"))
    for make in made.mini, made.swe_agent, made.atif, made.openhands_v0, made.aider:
        paths.append(folder / f"{make.__name__}.txt")
        paths[-1].write_text(story if isinstance(story := make(), str) else json.dumps(story))
    found = {open_source(str(path)).run.info.format for path in paths}
    assert found == {format.name for format in formats()}
    return paths

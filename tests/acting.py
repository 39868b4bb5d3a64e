"""Runs with the actor in place of the agent."""

import json
import sys
from pathlib import Path

from tests.bench import CHECK


def cast(bench):
    """From now on `claude` is the actor."""
    actor = Path(__file__).with_name("actor.py")
    (bench.folder / "bin/claude").write_text(f'#!/bin/sh\nexec "{sys.executable}" "{actor}" "$@"\n')
    return bench


def act(bench, *lines, options=(), check=CHECK):
    """A whole headless run. Gives its document."""
    checks = ["--check", check] if check else []
    words = "run", "--headless", "--json", *checks, *options, "--", "claude", "-p", "\n".join(lines)
    return document(bench, *words)


def document(bench, *words, **options):
    """`--json` must stand before the agent's own words, so the caller gives it."""
    return json.loads(bench.run(*words, **options).stdout)

"""Calls that are meant to be repeated: they wait, or watch or move what no tree shows."""

import re
from functools import lru_cache

from stepwatch.model.calls import Action, Call
from stepwatch.shell.arguments import name_parts, program_name
from stepwatch.shell.git_commands import git_words
from stepwatch.shell.line import Invocation, read_line
from stepwatch.shell.wrappers import inline_code

_SLEEPING_TOOLS = frozenset({"sleep", "wait", "await", "monitor", "wakeup"})
_POLLING_TOOLS = frozenset({"output", "poll", "status", "logs", "stdin", "terminal", "agents"})
_STEERING_TOOLS = frozenset({"click", "press", "scroll", "swipe", "tap", "screenshot", "next"})
_TASK_LISTS = frozenset({"TaskList", "TaskGet"})
_SLEEPERS = frozenset({"sleep", "wait", "watch", "inotifywait", "wait-on", "wait-for-it"})
_SLEEPING_CODE = re.compile(r"\bsleep\(|\bsetTimeout\(")
_WATCHERS = frozenset(
    {"ps", "pgrep", "pidof", "jobs", "top", "lsof", "ss", "netstat", "nc", "ping", "dig"}
    | {"curl", "wget", "http", "pg_isready", "journalctl", "nvidia-smi", "free", "df", "du"}
    | {"squeue", "sacct", "qstat", "tmux", "screen", "hyperfine", "perf", "adb"}
)
_SERVICES = frozenset(
    {"gh", "glab", "kubectl", "docker", "docker-compose", "podman", "helm", "systemctl", "pm2"}
    | {"aws", "gcloud", "az", "fly", "vercel", "heroku", "supervisorctl", "redis-cli"}
)
_ASKS = re.compile(
    r"(?:status|checks|view|list|ls|watch|wait|get|describe|logs?|ps|inspect|ping)\b"
)
_LOG = re.compile(r"\.(?:log|out|output|pid|done)$|(?:^|/)logs?/")
_READERS = frozenset({"tail", "cat", "head", "grep", "rg", "wc", "ls", "stat", "test"})
_IDLE = _READERS | {"cd", "echo", "printf", "true", "date", "jq", "awk", "sed", "sort", "cut", "tr"}
_PENDING = re.compile(
    r"(?i)\b(?:pending|queued|in[ _-]progress|still running|not (?:yet )?(?:ready|finished))\b"
)


def sleeps(call: Call) -> bool:
    """Whether a call waits on purpose."""
    if call.command is None:
        return _is_named(call.tool, _SLEEPING_TOOLS)
    return any(map(_sleeps, read_line(call.command).invocations))


def polls(call: Call) -> bool:
    """Whether a call asks after a process, a service or a log, which change by themselves."""
    if fetches_output(call):
        return True
    if call.command is None:
        return call.action == Action.READ and any(map(_LOG.search, call.paths))
    programs = read_line(call.command).invocations
    others = [program_name(each.words[0]) for each in programs if not _polls(each)]
    return (len(others) < len(programs) and _IDLE.issuperset(others)) or others == ["date"]


def is_pending(output: str) -> bool:
    """Whether an output is a short answer that says to ask again."""
    return len(output) < 400 and bool(_PENDING.search(output))


def fetches_output(call: Call) -> bool:
    """Whether a call fetches a process's output, by a tool for that or by an empty command."""
    if call.command is not None:
        return not call.command.strip()
    return call.tool in _TASK_LISTS or _is_named(call.tool, _POLLING_TOOLS)


def advances(call: Call) -> bool:
    """Whether a call takes something further each time, though its result reads the same."""
    if call.command is None:
        return call.action == Action.COMMAND and _is_named(call.tool, _STEERING_TOOLS)
    return any(
        git_words(each.words)[:2] == ["stash", "drop"]
        or any(">>" in operator and path != "/dev/null" for operator, path in each.targets)
        for each in read_line(call.command).invocations
    )


@lru_cache(maxsize=256)
def _is_named(tool: str, words: frozenset[str]) -> bool:
    return not words.isdisjoint(name_parts(tool.rpartition("__")[2]))


def _sleeps(call: Invocation) -> bool:
    name = program_name(call.words[0])
    if name in _SLEEPERS or (name in _SERVICES and {"wait", "watch", "--watch"} & {*call.words}):
        return True
    return bool(_SLEEPING_CODE.search(inline_code(call.words, call.text)))


def _polls(call: Invocation) -> bool:
    name, rest = program_name(call.words[0]), call.words[1:]
    if name in _SERVICES:
        return any(map(_ASKS.match, rest[:4]))
    if name in _READERS:
        return any(map(_LOG.search, rest))
    return name in _WATCHERS or call.words[:2] == ("kill", "-0")

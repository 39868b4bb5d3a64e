"""Keeps the table of sizes true."""

import re
from pathlib import Path
from pkgutil import resolve_name

REPO = Path(__file__).parents[1]


def limit(name):
    return resolve_name(f"stepwatch.{name}")


def size(count):
    units = ("GB", 10**9), ("MB", 10**6), ("MiB", 2**20), ("kB", 1000)
    return next(f"{count // unit:,} {word}" for word, unit in units if count % unit == 0)


def test_the_table_has_the_sources_own_numbers():
    def of(name):
        return size(limit(name))

    def count(name, noun=""):
        return f"{limit(name):,} {noun}".strip()

    text, parts = (
        count("model.text:MAX_TEXT_LENGTH", "characters"),
        limit("store.bundle:MAX_PART_BYTES"),
    )
    page = (REPO / "docs/limits.md").read_text().partition("## Sizes")[2].partition("## ")[0]
    assert dict(re.findall(r"(?m)^\| (.+?) \| (\d.*?) \|", page)) == {
        "`stepwatch.toml`, the config, a theme, a file of tasks": of(
            "store.toml_file:MAX_FILE_BYTES"
        ),
        "checks, gates, stages or tasks in one file": count("store.toml_file:MAX_TABLES", "each"),
        "a check's command, a trial's prompt": text,
        "attempts of a trial": count("cli.trial_planning:_MAX_ATTEMPTS"),
        "a file of outcomes": of("stats.digests.outcomes:MAX_BYTES"),
        "an agent's settings file that gets hooks": of("agents.settings_file:MAX_SIZE"),
        "the hidden tests": of("verify.hidden:MAX_SIZE"),
        "files in a project that are not ignored": count("store.worktree:MAX_PATHS"),
        "levels of folders": count("store.scan:_MAX_DEPTH"),
        "a project's file, by default": size(limit("store.settings:StoreLimits")().max_file_size),
        "an ignored file that is saved, such as `.env`": of("store.scan:MAX_IGNORED_SIZE"),
        "a changed file whose lines a finding can name": of(
            "verify.tampering.changes:_MAX_TEXT_SIZE"
        ),
        "one diff": of("store.diff:MAX_PATCH_BYTES"),
        "a step's input or output, a message, a check's output": text,
        "a command that a gate reads": text,
        "a gate's dry run of `find` and other listings": (
            f"{limit('rules.gates.live_places:_FIND_SECONDS')} s, "
            f"{count('rules.gates.live_places:_MAX_PATHS', 'paths')}"
        ),
        "an archive in a bundle, unpacked": (
            f"{of('sharing.redaction.archives:MAX_BYTES')}, "
            f"{count('sharing.redaction.archives:MAX_MEMBERS', 'members')}"
        ),
        "a runner's report": of("ecosystems.reports:MAX_REPORT_SIZE"),
        "failing tests of a check": count("verify.decide:_MAX_IDS"),
        "a list of paths that a gate reads": (
            f"{of('rules.gates.live_places:_MAX_LIST_BYTES')}, "
            f"{count('rules.gates.live_places:_MAX_PATHS', 'lines')}"
        ),
        "SQL that a gate reads": (
            f"{of('rules.gates.live_places:_MAX_LIST_BYTES')} a file; "
            f"{count('shell.command:_MAX_FILES', 'files')} or "
            f"{of('shell.command:MAX_CHARACTERS')} in all"
        ),
        "a shell script that starts an agent": (
            f"{of('agents.wrapped:_MAX_SCRIPT_BYTES')}, "
            f"{count('agents.wrapped:_MAX_DEPTH', 'scripts deep')}"
        ),
        "a gate script's answer": of("supervisor.gate_script:_MAX_ANSWER"),
        "a line of a session": of("formats.tail:MAX_LINE_BYTES"),
        "a session that is one document, or gzipped, unpacked": of(
            "formats.document:MAX_DOCUMENT_BYTES"
        ),
        "a line of a journal": of("store.journal:MAX_LINE_BYTES"),
        "a bundle's manifest, journal and objects, unpacked": ", ".join(map(size, parts.values())),
        "a file in a bundle": of("store.bundle:MAX_OBJECT_BYTES"),
        "versions of files and folders in a bundle": count("store.bundle:MAX_OBJECTS"),
        "a line of a bundle's journal": of("store.unpack:_MAX_LINE_BYTES"),
        "a checkpoint in a bundle": f"{count('store.unpack:_MAX_PATHS', 'paths')}, "
        f"{count('store.unpack:_MAX_DEPTH', 'levels')}, {of('store.unpack:_MAX_TREE_BYTES')}",
        "a line on screen": count("ui.text.lines:MAX_LINE_LENGTH", "characters"),
        "the history of the agent's pane": (
            f"{count('ui.terminal.emulator:MAX_HISTORY_LINES', 'lines')}, or "
            f"{count('ui.terminal.emulator:MAX_HISTORY_CELLS', 'cells')}"
        ),
        "text that is copied through the terminal": of("ui.clipboard:MAX_TERMINAL_BYTES"),
        "agent output kept for a UI that attaches": of("supervisor.process.backlog:_MAX_SIZE"),
    }

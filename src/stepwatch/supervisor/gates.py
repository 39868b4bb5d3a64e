"""Puts a call to the gates: protected paths, the user's own gates, and then the built-in ones."""

import asyncio
import os
from functools import cache

from msgspec.structs import replace

from stepwatch.agents.hooks import Hook
from stepwatch.formats.registry import traits_of
from stepwatch.model.calls import Call
from stepwatch.model.policy import Breakpoint, Decision, GateRule, Ruling
from stepwatch.model.text import one_line
from stepwatch.rules.gates.danger import dangers
from stepwatch.rules.gates.live_places import live_places
from stepwatch.rules.gates.open_shells import open_shell
from stepwatch.rules.gates.patterns import allowing, matches, may_allow
from stepwatch.rules.gates.writes import written
from stepwatch.runs.open_run import OpenRun
from stepwatch.shell.places import Places
from stepwatch.shell.tool_calls import command_line
from stepwatch.store.journal import agents_times
from stepwatch.store.trees import Gap, walk
from stepwatch.supervisor.gate_script import ask_script
from stepwatch.supervisor.protection import Protection
from stepwatch.verify.contract.choices import unseen_commands

_MAX_EARLIER_RUNS = 20


class Gates:
    """It changes nothing, and a script may be slow, so its callers need no lock."""

    def __init__(self, open_run: OpenRun, protection: Protection) -> None:
        self._open_run = open_run
        self._run = open_run.run
        self._protection = protection
        self._gaps_tree = ""
        self._gaps: dict[bytes, Gap] = {}
        """What that tree of ignored files leaves unsaved."""
        self._earlier_runs = cache(self._times_of_earlier_runs)

    async def check_gates(self, hook: Hook) -> Ruling | None:
        """Gives the gates' objection to a hook's call, or None if they have none."""
        call = hook.call
        if call is None or not (call.may_write or call.command or self._run.contract.gates):
            return None
        places = self._places(hook)
        if denial := await self._by_protection(call, places):
            return denial
        ruling, places_left = await self._by_users_gates(call, places)
        if ruling or places_left is None:
            return ruling
        return await asyncio.to_thread(self._by_built_in_gates, call, places_left)

    def matching_breakpoints(self, hook: Hook) -> tuple[Breakpoint, ...]:
        """Gives the breakpoints whose pattern matches a hook's call."""
        by_pattern = [one for one in self._run.contract.breakpoints if not one.step]
        if hook.call is None or not by_pattern:
            return ()
        places = self._places(hook)
        return tuple(one for one in by_pattern if matches(one.pattern, hook.call, places))

    def _times_of_earlier_runs(self) -> list[tuple[float, float]]:
        journals = self._open_run.project.journals()
        return list(agents_times(journals[1 : 1 + _MAX_EARLIER_RUNS]))

    def _places(self, hook: Hook) -> Places:
        checkpoint = self._run.checkpoint
        if checkpoint and checkpoint.ignored != self._gaps_tree:
            entries = walk(self._open_run.objects, checkpoint.ignored)
            self._gaps = {path: entry.gap for path, entry in entries if entry.gap}
            self._gaps_tree = checkpoint.ignored
        return live_places(
            self._open_run.project.root,
            hook.cwd,
            os.environ,
            self._open_run.tree.all_worktrees(),
            self._gaps,
            self._run.info.at,
            self._earlier_runs,
        )

    async def _by_protection(self, call: Call, places: Places) -> Ruling | None:
        if not self._protection.is_on:
            return None
        for path in await asyncio.to_thread(written, call, places):
            if protected := self._protection.protected_file_at(path):
                reason = f"changes {one_line(protected, 80)}, which is protected"
                return Ruling(Decision.DENY, "protected", reason, protected)
        return None

    async def _by_users_gates(
        self, call: Call, places: Places
    ) -> tuple[Ruling | None, Places | None]:
        """Gives their objection, and what the built-in gates still judge: None if nothing."""
        question = None
        for gate in self._run.contract.gates:
            ruling = await self._by_gate(gate, call, places)
            if ruling is None:
                continue
            if ruling.decision == Decision.DENY:  # No approval may get round it.
                return ruling, places
            if ruling.decision == Decision.ASK:
                question = question or ruling
            elif may_allow(gate.pattern, call, places):
                rest = None if gate.script else allowing(gate.pattern, places)
                if rest is None:
                    return question, None
                places = rest
        return question, places

    async def _by_gate(self, gate: GateRule, call: Call, places: Places) -> Ruling | None:
        if gate.name in self._run.alarms.muted:
            return None
        if not await asyncio.to_thread(matches, gate.pattern, call, places):
            return None
        if gate.script:
            return await self._by_script(gate, call)
        return _by_pattern(gate)

    def _by_built_in_gates(self, call: Call, places: Places) -> Ruling | None:
        for ruling in dangers(call, places):
            if ruling.kind not in self._run.alarms.muted:
                return ruling
        if traits_of(self._run.info.format).types_without_hooks:
            return open_shell(call, places)
        return None

    async def _by_script(self, gate: GateRule, call: Call) -> Ruling | None:
        project = self._open_run.project
        if gate.script in unseen_commands(project, self._run.contract):
            reason = f'needs the script of "{gate.name}", which you have not seen yet (C shows it)'
            return Ruling(Decision.ASK, gate.name, reason)
        call = replace(call, command=command_line(call) or call.command)
        return await ask_script(gate, call, len(self._run.steps) + 1, project.root)


def _by_pattern(gate: GateRule) -> Ruling:
    why = f" ({gate.reason.strip().rstrip('.')})" if gate.reason else ""
    return Ruling(gate.then, gate.name, f'matches the gate "{gate.name}"{why}')

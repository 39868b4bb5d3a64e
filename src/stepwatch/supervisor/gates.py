"""Puts a call to the gates: protected paths, the user's own gates, and then the built-in ones."""

import asyncio
import os
from functools import cache

from msgspec.structs import replace

from stepwatch.agents.hooks import Hook
from stepwatch.formats.registry import traits_of
from stepwatch.model.calls import Call
from stepwatch.model.policy import Decision, GateRule, Ruling
from stepwatch.model.text import one_line
from stepwatch.rules.gates.danger import dangers
from stepwatch.rules.gates.live_places import live_places
from stepwatch.rules.gates.open_shells import open_shell
from stepwatch.rules.gates.patterns import allowing, matches, may_allow
from stepwatch.rules.gates.writes import written
from stepwatch.runs.workspace import Workspace
from stepwatch.shell.places import Places
from stepwatch.shell.tool_calls import command_line
from stepwatch.store.journal import agents_times
from stepwatch.store.trees import Gap, walk
from stepwatch.supervisor.gate_script import ask_script
from stepwatch.supervisor.protection import Protection
from stepwatch.verify.choices import unseen_commands


class Porter:
    def __init__(self, space: Workspace, protection: Protection) -> None:
        self._space, self._run, self._protection = space, space.run, protection
        self._gaps: tuple[str, dict[bytes, Gap]] = "", {}
        self._earlier_runs = cache(lambda: [*agents_times(space.project.journals()[1:21])])

    def places(self, hook: Hook) -> Places:
        space, now = self._space, self._run.checkpoint
        if now and now.ignored != self._gaps[0]:
            found = {path: one.gap for path, one in walk(space.objects, now.ignored) if one.gap}
            self._gaps = now.ignored, found
        root, trees, since = space.project.root, space.tree.all_worktrees(), self._run.info.at
        return live_places(
            root, hook.cwd, os.environ, trees, self._gaps[1], since, self._earlier_runs
        )

    async def rule_on(self, hook: Hook, call: Call) -> Ruling | None:
        """None if no gate objects. It changes nothing, so it needs no turn."""
        contract, muted = self._run.ledger.contract, self._run.meter.muted
        if not (call.may_write or call.command or contract.gates):
            return None
        places = self.places(hook)
        paths = await asyncio.to_thread(written, call, places) if self._protection.is_on else ()
        for path in paths:
            if protected := self._protection.covered(path):
                reason = f"changes {one_line(protected, 80)}, which is protected"
                return Ruling(Decision.DENY, "protected", reason, protected)
        question = None
        for gate in contract.gates:
            if gate.name in muted:
                continue
            if not await asyncio.to_thread(matches, gate.pattern, call, places):
                continue
            ruling = await self._by_script(gate, call) if gate.script else _by_pattern(gate)
            if ruling and ruling.decision == Decision.DENY:  # No approval may get round it.
                return ruling
            if ruling and ruling.decision == Decision.ASK:
                question = question or ruling
            elif ruling is None or not may_allow(gate.pattern, call, places):
                continue
            elif not gate.script and (rest := allowing(gate.pattern, places)):
                places = rest
            else:
                return question
        return question or await asyncio.to_thread(self._by_built_in_gates, call, places)

    def _by_built_in_gates(self, call: Call, places: Places) -> Ruling | None:
        muted = self._run.meter.muted
        ruling = next((one for one in dangers(call, places) if one.kind not in muted), None)
        if ruling:
            return ruling
        if traits_of(self._run.info.format).types_without_hooks:
            return open_shell(call, places)
        return None

    async def _by_script(self, gate: GateRule, call: Call) -> Ruling | None:
        project = self._space.project
        if gate.script in unseen_commands(project, self._run.ledger.contract):
            reason = f'needs the script of "{gate.name}", which you have not seen yet (C shows it)'
            return Ruling(Decision.ASK, gate.name, reason)
        call = replace(call, command=command_line(call) or call.command)
        return await ask_script(gate, call, len(self._run.steps) + 1, project.root)


def _by_pattern(gate: GateRule) -> Ruling:
    why = f" ({gate.reason.strip().rstrip('.')})" if gate.reason else ""
    return Ruling(gate.then, gate.name, f'matches the gate "{gate.name}"{why}')

"""Reads the contract that the files of a checkpoint give."""

import asyncio
import os
import stat

from stepwatch.ecosystems.detect import detect_checks
from stepwatch.ecosystems.roles import CODE, FileRole, role_by_name
from stepwatch.model import events as ev
from stepwatch.model.checkpoints import Checkpoint
from stepwatch.model.contract import CONTRACT_FILE, Check, Contract, Overrides
from stepwatch.runs.open_run import OpenRun
from stepwatch.store.snapshot import Snapshot
from stepwatch.verify.contract import assembly
from stepwatch.verify.job import Job
from stepwatch.verify.orders import DetectTask, VerifyRequest


async def contract_at(open_run: OpenRun, source: Checkpoint, overrides: Overrides) -> Contract:
    """Gives the contract by a checkpoint's `stepwatch.toml`, or by the checks detected there."""
    project = open_run.project
    files = Snapshot(open_run.objects, source)
    stored = files.file(CONTRACT_FILE.encode())
    data = stored.data if stored else None
    if stored and stat.S_ISLNK(stored.mode):  # No checkpoint has what it leads to.
        data, _ = assembly.file_on_disk(project)
    detected: tuple[Check, ...] = ()
    if assembly.needs_detection(project, data, overrides):
        detected = await _detect_at(open_run, source)
    file = data, files.blob(CONTRACT_FILE.encode())
    return await asyncio.to_thread(assembly.assemble, project, file, overrides, lambda: detected)


async def _detect_at(open_run: OpenRun, source: Checkpoint) -> tuple[Check, ...]:
    """Detects a checkpoint's checks: in a room, unless today's files give the same answer."""
    then = Snapshot(open_run.objects, source)
    now = Snapshot(open_run.objects, open_run.run.checkpoint or source)
    if all(_is_edit_of_source(path, then, now) for path in then.differing(now)):
        return await asyncio.to_thread(detect_checks, open_run.project.root)
    found: list[Check] = []

    def hear(event: ev.Event) -> None:
        if isinstance(event, ev.ContractSet):
            found.extend(event.contract.checks)

    await Job(open_run.project, VerifyRequest(source, "", Contract(), None), DetectTask()).run(hear)
    return tuple(found)


def _is_edit_of_source(path: bytes, then: Snapshot, now: Snapshot) -> bool:
    """Whether a file is on both sides, and is code or prose that detection does not read."""
    name = os.fsdecode(path)
    is_code = CODE.search(name) and not name.endswith("sh")  # A script may be a check.
    if not is_code and not name.endswith(".md"):
        return False
    return bool(then.blob(path) and now.blob(path)) and role_by_name(name) == FileRole.SOURCE

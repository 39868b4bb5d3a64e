"""Asks one of the user's scripts about a call. Whatever goes wrong with it, the user is asked."""

import asyncio
import json
import os
import re
import signal
import tempfile
from contextlib import suppress
from pathlib import Path

from stepwatch.decoding import decode_unicode
from stepwatch.model.calls import Call
from stepwatch.model.policy import Decision, GateRule, Ruling
from stepwatch.model.text import one_line
from stepwatch.shell.actions import action_of
from stepwatch.supervisor.process.guard import SCRIPT_VARIABLE

_ANSWER = re.compile(r"(allow|ask|deny)\b[\s:]*(.*)", re.IGNORECASE | re.DOTALL)
_MAX_ANSWER = 10_000


async def ask_script(gate: GateRule, call: Call, step: int, root: Path) -> Ruling | None:
    """Gives a script's ruling on a call, or None if it has no opinion."""

    def broken(how: str) -> Ruling:
        return Ruling(Decision.ASK, gate.name, f'meets the gate "{gate.name}", whose script {how}')

    about = {"step": step, "agent": call.agent, "tool": call.tool, "action": action_of(call)}
    about |= {"command": call.command, "paths": call.paths, "input": call.input}
    try:
        code, printed, errors = await _run(gate, json.dumps(about).encode(), root)
    except OSError as error:
        return broken(f"could not start ({error.strerror})")
    if code is None:
        return broken(f"gave no answer in {gate.timeout:g} s")
    if code:
        last = one_line(errors.strip().rpartition("\n")[2], 120)
        return broken(f"exited with code {code}" + (f" ({last})" if last else ""))
    if not printed.strip():
        return None
    answer = _ANSWER.fullmatch(printed.strip())
    if answer is None:
        return broken(f'printed "{one_line(printed, 60)}", not allow, ask or deny')
    why = (answer[2] or gate.reason).strip().rstrip(".")
    if len(printed.encode()) > _MAX_ANSWER:
        why = f"its reason is over {_MAX_ANSWER:,} bytes, and is not passed on"
    reason = f'does not pass the gate "{gate.name}"' + (f" ({why})" if why else "")
    return Ruling(Decision(answer[1].lower()), gate.name, reason)


async def _run(gate: GateRule, question: bytes, root: Path) -> tuple[int | None, str, str]:
    """Gives a script's exit code, which is None after a timeout, its output and its errors."""
    # Files, since a process that it leaves behind would keep a pipe open.
    with (
        tempfile.TemporaryFile() as given,
        tempfile.TemporaryFile() as out,
        tempfile.TemporaryFile() as err,
    ):
        given.write(question)
        given.seek(0)
        process = await asyncio.create_subprocess_shell(
            gate.script,
            stdin=given,
            stdout=out,
            stderr=err,
            cwd=root,
            start_new_session=True,
            env={**os.environ, SCRIPT_VARIABLE: str(os.getpid())},
        )
        code = None
        try:
            with suppress(TimeoutError):
                code = await asyncio.wait_for(process.wait(), gate.timeout)
        finally:
            if code is None:
                with suppress(OSError):
                    os.killpg(process.pid, signal.SIGKILL)
        printed, errors = (
            decode_unicode(os.pread(file.fileno(), 2 * _MAX_ANSWER, 0)) for file in (out, err)
        )
    return code, printed, errors

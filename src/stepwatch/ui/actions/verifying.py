"""Waits for a verdict or a culprit, for the actions that need one first."""

import asyncio

from stepwatch.model.bisection import Culprit
from stepwatch.rules.culprit import culprit_at
from stepwatch.runs import requests as rq
from stepwatch.ui.cockpit import Cockpit

_POLL_SECONDS = 0.05


async def verify_and_wait(cockpit: Cockpit) -> None:
    """Runs the checks on the run's newest files, to their end."""
    cockpit.notices.show("Verifying…")
    work_id = await cockpit.connection.ask(rq.Verify(rq.PrepareVerify(in_run=True)), str)
    await _wait_for(cockpit, work_id)


async def find_culprit(cockpit: Cockpit) -> Culprit | None:
    """The culprit of the last verdict, after a search if that is needed."""
    run = cockpit.run
    judged = run.last_judged()
    known = culprit_at(run, judged)
    if known or not run.verdicts.symptom(judged):
        return known
    cockpit.notices.show("Seeking the step that broke it…")
    work_id = await cockpit.connection.ask(rq.Bisect(stale=True), str)
    await _wait_for(cockpit, work_id)
    return run.verdicts.bisections[work_id].culprit if work_id else None


async def _wait_for(cockpit: Cockpit, work_id: str) -> None:
    """Waits for a verification or a search to end, and then clears its notice."""
    cockpit.jobs.release_keys()
    while cockpit.run.verdicts.is_running(work_id):
        await asyncio.sleep(_POLL_SECONDS)
    cockpit.notices.clear()

"""The child process that runs checks: an order on standard input, events on standard output."""

import os
import sys
import time
from contextlib import closing
from pathlib import Path

import msgspec

from stepwatch import processes
from stepwatch.cleanroom.check_runner import CheckProgress
from stepwatch.cleanroom.execute import Cancelled
from stepwatch.cleanroom.prepare import PreparedRoom, prepare_room
from stepwatch.cleanroom.room import Room
from stepwatch.cleanroom.spec import RoomSpec
from stepwatch.errors import StepwatchError
from stepwatch.model import events as ev
from stepwatch.model.contract import Check, Contract
from stepwatch.model.verdicts import CheckResult
from stepwatch.store.journal import encode_event
from stepwatch.store.objects import Objects
from stepwatch.store.project import Project
from stepwatch.verify import orders
from stepwatch.verify.trees import Trees


def main() -> None:
    try:
        _carry_out(msgspec.json.decode(sys.stdin.buffer.readline(), type=orders.WorkerOrder))
    except (Cancelled, BrokenPipeError):
        os._exit(0)
    except StepwatchError as error:
        sys.exit(f"{error.message}\t{error.hint}")
    except OSError as error:
        sys.exit(str(error))


def _carry_out(order: orders.WorkerOrder) -> None:
    """Does an order's task. Each imports its own code, since a worker does only one."""
    processes.adopt_orphans()
    project = Project(Path(os.fsdecode(order.root)), Path(os.fsdecode(order.state)))
    request = order.request
    with closing(Objects(project.store)) as objects:
        trees = Trees(
            project, objects, request.checkpoint, request.contract.checks, request.baseline
        )
        match order.task:
            case orders.VerifyTask():
                _verify(order.id, trees, request.contract, order.task)
            case orders.BisectTask():
                _bisect(order.id, trees, order.task)
            case orders.AuditTask():
                _audit(order.id, trees, order.task)
            case orders.DetectTask():
                _detect(trees)


def _emit(event: ev.Event) -> None:
    sys.stdout.buffer.write(encode_event(event) + b"\n")
    sys.stdout.buffer.flush()


def _verify(id: str, trees: Trees, contract: Contract, task: orders.VerifyTask) -> None:
    from stepwatch.verify.verification import verify

    def ready(room: PreparedRoom) -> None:
        _emit(ev.RoomReady(time.time(), id, room.isolation, room.notes))

    def printed(check: Check, text: str) -> None:
        _emit(ev.CheckPrinted(time.time(), id, check.name, text))

    def stage(words: str) -> None:
        _emit(ev.PhaseReached(time.time(), id, words))

    def ended(result: CheckResult) -> None:
        _emit(ev.CheckEnded(time.time(), id, result))

    verified = verify(trees, contract, CheckProgress(ready, printed, stage, ended), task)
    if verified.findings or verified.to_accept:
        _emit(ev.FindingsMade(time.time(), id, verified.findings, verified.to_accept))
    if verified.proof:
        _emit(ev.ProofWeighed(time.time(), id, verified.proof))
    for result in verified.results:
        ended(result)


def _bisect(id: str, trees: Trees, task: orders.BisectTask) -> None:
    from stepwatch.verify.bisect import CulpritSearch

    def probed(tree: str, is_red: bool) -> None:
        _emit(ev.TreeProbed(time.time(), id, tree, is_red))

    culprit = CulpritSearch(trees, task.symptom, task.known, probed).find()
    _emit(ev.BisectEnded(time.time(), id, culprit, "" if culprit else "it fails at the start too"))


def _audit(id: str, trees: Trees, task: orders.AuditTask) -> None:
    from stepwatch.verify.audit import audit

    for planted, total in audit(trees, task.max_defects):
        _emit(ev.DefectTried(time.time(), id, planted, total))


def _detect(trees: Trees) -> None:
    from stepwatch.ecosystems.detect import detect_checks

    room = prepare_room(Room(trees.project), trees.objects, RoomSpec(trees.tree.checkpoint))
    _emit(ev.ContractSet(time.time(), Contract(detect_checks(room.folder))))


if __name__ == "__main__":
    main()

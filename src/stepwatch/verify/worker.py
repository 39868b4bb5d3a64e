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
from stepwatch.store.journal import encode_event
from stepwatch.store.project import Project
from stepwatch.verify import orders
from stepwatch.verify.case import Case


def _emit(event: ev.Event) -> None:
    sys.stdout.buffer.write(encode_event(event) + b"\n")
    sys.stdout.buffer.flush()


def _verify(id: str, case: Case, contract: Contract, task: orders.Verify) -> None:
    from stepwatch.verify.judge import Judge

    def ready(setting: PreparedRoom) -> None:
        _emit(ev.RoomReady(time.time(), id, setting.isolation, setting.notes))

    def printed(check: Check, text: str) -> None:
        _emit(ev.CheckPrinted(time.time(), id, check.name, text))

    def stage(words: str) -> None:
        _emit(ev.StageReached(time.time(), id, words))

    results, findings = Judge(case, CheckProgress(ready, printed, stage), task.known).verify(
        contract
    )
    if findings:
        _emit(ev.FindingsMade(time.time(), id, tuple(findings)))
    for result in results:
        _emit(ev.CheckEnded(time.time(), id, result))


def _bisect(id: str, case: Case, task: orders.Bisect) -> None:
    from stepwatch.verify.bisect import Search

    def probed(tree: str, red: bool) -> None:
        _emit(ev.TreeProbed(time.time(), id, tree, red))

    culprit = Search(case, task.symptom, task.known, probed).culprit()
    _emit(ev.BisectEnded(time.time(), id, culprit, "" if culprit else "it fails at the start too"))


def _audit(id: str, case: Case, task: orders.Audit) -> None:
    from stepwatch.verify.audit import audit

    for planted, total in audit(case, task.most):
        _emit(ev.DefectTried(time.time(), id, planted, total))


def _detect(case: Case) -> None:
    from stepwatch.ecosystems.detect import detect_checks

    setting = prepare_room(Room(case.project), case.objects, RoomSpec(case.tree.checkpoint))
    _emit(ev.ContractSet(time.time(), Contract(detect_checks(setting.folder))))


def _work(order: orders.Order) -> None:
    processes.adopt_orphans()
    project = Project(Path(os.fsdecode(order.root)), Path(os.fsdecode(order.state)))
    subject = order.subject
    case = Case(project, subject.checkpoint, subject.contract.checks, subject.basis)
    with closing(case.objects):
        match order.task:
            case orders.Verify():
                _verify(order.id, case, subject.contract, order.task)
            case orders.Bisect():
                _bisect(order.id, case, order.task)
            case orders.Audit():
                _audit(order.id, case, order.task)
            case orders.Detect():
                _detect(case)


def main() -> None:
    try:
        _work(msgspec.json.decode(sys.stdin.buffer.readline(), type=orders.Order))
    except (Cancelled, BrokenPipeError):
        os._exit(0)
    except StepwatchError as error:
        sys.exit(f"{error.message}\t{error.hint}")
    except OSError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()

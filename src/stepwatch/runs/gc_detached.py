"""Lets old trials and unpacked bundles go, each as a whole."""

import time
from pathlib import Path

from stepwatch.cleanroom.room import remove
from stepwatch.store.detached import RUNNING, Detached, bundles_folder, trials_of
from stepwatch.store.locks import Lock
from stepwatch.store.project import Project
from stepwatch.store.settings import Limits
from stepwatch.store.usage import folder_size

_UNOPENED_MOST = 7 * 86_400


def collect_trials(project: Project, limits: Limits) -> list[str]:
    """Together they may take `max_size` beside the runs. The newest stays, whatever its size."""
    removed, used = [], 0
    for place, trial in enumerate(trials_of(project)):
        used += folder_size(trial.state)
        is_old = _age(trial.runs) > limits.max_age
        is_due = is_old or (place > 0 and used > limits.max_size)
        if is_due and (lock := Lock(trial.state / RUNNING)).acquire():
            try:
                (trial.state / Detached.TRIAL).unlink()
                remove(trial.state)
            finally:
                lock.release()
            removed.append(trial.state.name)
    return removed


def collect_bundles() -> None:
    """They are only a cache: the bundle's own file unpacks again."""
    for folder in bundles_folder().glob("*"):
        mark = folder / Detached.BUNDLE
        if _age(mark if mark.exists() else folder) > _UNOPENED_MOST:
            mark.unlink(missing_ok=True)
            remove(folder)


def _age(path: Path) -> float:
    return time.time() - path.stat().st_mtime

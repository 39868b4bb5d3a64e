"""What each file is to the checks, by what their runs at the baseline were seen to do with it."""

import os
import re
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

from stepwatch.cleanroom.copying.mentions import code_that_names
from stepwatch.cleanroom.outcome import CheckOutcome
from stepwatch.ecosystems.file_names import MIXED_SETTINGS_ENDINGS, PROJECT_FILES
from stepwatch.ecosystems.registry import (
    defines_functions,
    has_tests_in_text,
    outline_rules,
    restore_tests,
    starts_a_test,
)
from stepwatch.ecosystems.roles import (
    CODE,
    FileRole,
    FileRoles,
    is_test_by_name_alone,
    stem_under_test,
)
from stepwatch.ecosystems.watching import Watched, file_of
from stepwatch.model.contract import Check
from stepwatch.store.snapshot import Snapshot, encoded

_NAMED_AS_HELPER = re.compile(
    r"(?i:test|spec|fixture|helper|assert|cases|expected|golden)[^/]*(?:/[^/]*\.go)?$"
)
_NAMED_AS_STAND_IN = re.compile(
    r"(?:^|[/._-])(?:(?:mock|fake|stub|fixture)s?|factories|test[_-]?(?:util|helper|support)s?)[/.]",
    re.IGNORECASE,
)
_MAY_ASSERT = re.compile(
    r"\b(?:def |function |const |exports\.)(?:assert|expect)\w*\b(?! *= *req)|\btesting\.TB?\b"
)
_IS_NO_DATA = re.compile(
    r"^(?:export )?(?:class|enum|interface|type|package|import|from|export [*{])(?!\w)|\brequire\(",
    re.MULTILINE,
)
_OF_FOLDER = "__init__", "index"
_EXPECTS = re.compile(r"^[^/*#\n]*(?<![\w.])expect\(.*\)\s*\.(?:to|not)", re.MULTILINE)


class SeenRoles(FileRoles):
    """Names decide only where no runner was watched, and for files that the baseline lacks."""

    def __init__(
        self, baseline: Snapshot, checks: Sequence[Check], runs: Iterable[CheckOutcome], state: Path
    ) -> None:
        self._files = baseline
        self._state = state
        self._watched = Watched()
        self._test_files: set[str] = set()
        self._test_names: set[str] = set()
        self._importers = cache(self._find_importers)
        for outcome in runs:
            self._watched.add(outcome.watched or Watched())
            self._test_files.update(test.file for test in outcome.tests.values())
            self._test_names.update(test.name.partition("[")[0] for test in outcome.tests.values())
        super().__init__(baseline, checks, self._test_files)

    def of(self, path: str) -> FileRole:
        named = super().of(path)
        if named == FileRole.SETUP or not self._files.blob(os.fsencode(path)):
            return named
        if named == FileRole.TEST and (self.is_script(path) or not is_test_by_name_alone(path)):
            return named
        if named == FileRole.SOURCE and path in self._watched.setup:
            return FileRole.SETUP
        if CODE.search(path):
            return self._of_code(path, named)
        return self._of_data(path) or named

    def may_hold_tests(self, path: str) -> bool:
        return super().may_hold_tests(path) or is_test_by_name_alone(path)

    def _of_code(self, path: str, named: FileRole) -> FileRole:
        rules = outline_rules(path)
        if rules is None or rules.language not in self._watched.languages:
            return named
        text = self._files.text(os.fsencode(path))
        if named == FileRole.SOURCE:
            is_tests_own = self._is_only_tests(path, text) or self._is_helper(path, text)
            return FileRole.TEST if is_tests_own else named
        if path in self._test_files or self._runs_as_tests(path) or starts_a_test(encoded(text)):
            return named
        if path not in self._watched.loaded and has_tests_in_text(os.fsencode(path), encoded(text)):
            return named  # They are tests that no check runs.
        is_product = defines_functions(path, text) and not self._is_helper(path, text)
        return FileRole.SOURCE if is_product else named

    def _is_only_tests(self, path: str, text: str) -> bool:
        """Whether a runner collects a file that tests other source, and that nothing else uses."""
        if path not in self._test_files or restore_tests(path, text, text) is not None:
            return False
        if any(test.file != path for test in self._watched.tests_that_reach(path)):
            return False
        return bool(self._files_entered_by([path]) - {path}) and not self._importers(path)

    def _is_helper(self, path: str, text: str) -> bool:
        """Whether a file holds assertions, stand-ins or just values, and only tests use it."""
        is_named_so = bool(_NAMED_AS_HELPER.search(path))
        has_assertions = _EXPECTS.search(text) or (is_named_so and _MAY_ASSERT.search(text))
        is_data = bool(text.strip()) and not defines_functions(path, text)
        is_data &= is_named_so or not _IS_NO_DATA.search(text)
        is_stand_in = bool(_NAMED_AS_STAND_IN.search(path)) and not self._has_own_tests(path)
        if not (has_assertions or is_data or is_stand_in):
            return False
        importers = self._importers(path)
        others = (one for one in importers if not _NAMED_AS_STAND_IN.search(one))
        if not importers or FileRole.SOURCE in map(self._role_by_name_or_report, others):
            return False
        if has_assertions or is_named_so or is_stand_in:
            return True
        entered = self._files_entered_by(importers)
        return FileRole.SOURCE in map(self._role_by_name_or_report, entered)

    def _has_own_tests(self, path: str) -> bool:
        """Whether a file of tests is named after a file, as the product's files have them."""
        stem = os.path.splitext(os.path.basename(path))[0]
        return stem in map(stem_under_test, self._test_files)

    def _role_by_name_or_report(self, path: str) -> FileRole:
        return FileRole.TEST if path in self._test_files else super().of(path)

    def _files_entered_by(self, test_files: Sequence[str]) -> set[str]:
        """Gives the files whose functions the tests in some files enter."""
        watched = self._watched
        own = {index for index, test in enumerate(watched.tests) if test.file in test_files}
        return {file_of(place) for place, tests in watched.reached.items() if tests & own}

    def _find_importers(self, path: str) -> list[str]:
        """Gives the other files of its language that import a file, or in Go its package."""
        folder, name = os.path.split(path)
        stem = os.path.splitext(name)[0]
        module = os.path.basename(folder) if name.endswith(".go") or stem in _OF_FOLDER else stem
        word = re.escape(module or stem)
        pattern = rf"\b(?:import|require|from)\b.*\b{word}\b|^\s+{word},$|[\"'./]{word}[\"']"
        imports_it = re.compile(pattern, re.MULTILINE).search
        others = (os.fsdecode(other) for other in self._files.paths())
        return [
            other
            for other in others
            if other != path and outline_rules(other) is outline_rules(path)
            if imports_it(self._files.text(os.fsencode(other)))
        ]

    def _runs_as_tests(self, path: str) -> bool:
        """Whether functions of a file ran as tests of another, as a base class's do."""
        places = (place for place in self._watched.reached if file_of(place) == path)
        return any(re.split(r"[.:]", place)[-1] in self._test_names for place in places)

    def _of_data(self, path: str) -> FileRole | None:
        """Gives a file to whoever opens it. If a library does, it goes to whoever names it."""
        openers = self._watched.opened.get(path, ())
        name = os.path.basename(path)
        # jest loads JSON in a way that the probe does not see.
        may_be_imported = name.endswith(".json") and bool(self._watched.languages)
        if (
            not (openers or may_be_imported)
            or name in PROJECT_FILES
            or name.endswith(MIXED_SETTINGS_ENDINGS)
        ):
            return None
        if any(self._is_test_code(opener) for opener in openers if opener):
            return FileRole.TEST
        committed = Snapshot(self._files.objects, self._files.checkpoint)
        namers = code_that_names(committed, [os.fsencode(name)], self._state)[os.fsencode(name)]
        if not namers:
            return None
        is_tests_own = all(self._is_test_code(os.fsdecode(namer)) for namer in namers)
        if is_tests_own:
            return FileRole.TEST
        return FileRole.SOURCE if openers else None

    def _is_test_code(self, path: str) -> bool:
        return bool(CODE.search(path)) and self.of(path) != FileRole.SOURCE

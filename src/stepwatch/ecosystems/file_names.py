"""The names of files in all languages. Kept light: `status` imports it."""

import re
from collections.abc import Iterable
from importlib import import_module

from stepwatch.ecosystems import FOLDERS
from stepwatch.ecosystems.names import Names

ALL_NAMES: tuple[Names, ...] = tuple(
    import_module(f"stepwatch.ecosystems.{folder}.names").NAMES for folder in FOLDERS
)


def any_of(patterns: Iterable[str]) -> str:
    """Joins expressions into one that matches where any does. Empty ones are left out."""
    return "(?:" + "|".join(pattern for pattern in patterns if pattern) + ")"


def all_of(groups: Iterable[Iterable[str]]) -> tuple[str, ...]:
    """Joins lists of names, with each name once."""
    return tuple(dict.fromkeys(name for group in groups for name in group))


def all_as_bytes(groups: Iterable[Iterable[str]]) -> tuple[bytes, ...]:
    """Joins lists of names, for paths that are bytes."""
    return tuple(name.encode() for name in all_of(groups))


PROJECT_FILES = all_of(names.project_files for names in ALL_NAMES)
TASK_FILES = all_of(names.task_files for names in ALL_NAMES)
SETTINGS_ENDINGS = all_of(names.settings_endings for names in ALL_NAMES)
MIXED_SETTINGS_ENDINGS = all_of(names.mixed_settings_endings for names in ALL_NAMES)
DEPENDENCY_FOLDERS = all_of(names.dependency_folders for names in ALL_NAMES)
PACKAGE_FOLDERS = all_of(names.package_folders for names in ALL_NAMES)
OUTPUT_FOLDERS = all_of(names.output_folders for names in ALL_NAMES)
IGNORED_FOLDERS = all_of(names.ignored_folders for names in ALL_NAMES)
CACHE_MARKER_FILES = all_as_bytes(names.cache_markers for names in ALL_NAMES)
CACHE_ENDINGS = all_as_bytes(names.cache_endings for names in ALL_NAMES)
METADATA_ENDINGS = all_as_bytes(names.metadata_endings for names in ALL_NAMES)
BYTECODE_ENDINGS = all_as_bytes(names.bytecode_endings for names in ALL_NAMES)
INTERMEDIATE_ENDINGS = all_as_bytes(names.intermediate_endings for names in ALL_NAMES)
UNSAVED_BUILD_ENDINGS = (
    *INTERMEDIATE_ENDINGS,
    *all_as_bytes(names.unsaved_endings for names in ALL_NAMES),
)
"""An old one of these, put back with a new date, would pass for an up-to-date build."""

SOURCE_ENDING = any_of(names.source_ending for names in ALL_NAMES)
OTHER_CODE_ENDING = any_of(names.other_code_ending for names in ALL_NAMES)
IN_A_PACKAGE = any_of(map(re.escape, PACKAGE_FOLDERS)) + "/"
"""An expression that is found in the path of any installed file."""
COMPILED = re.compile(any_of(names.libraries for names in ALL_NAMES).encode())
"""Libraries that are built in place. Checks see them, though they are not saved."""

"""What the names and the first lines of files tell about builds."""

import os
import re

from stepwatch.ecosystems.file_names import (
    ALL_NAMES,
    BYTECODE_ENDINGS,
    COMPILED,
    all_as_bytes,
    any_of,
)
from stepwatch.ecosystems.roles import CODE, SCRIPT_NAME

SAYS_GENERATED = re.compile(
    rb"(?im)^[ \t]*(?:#|//|/?\*|--|<!--|;).*(?:generated\b|do(?: not|n't) edit)"
    rb"|\A\W*(?:this file (?:is|was) |auto(?:matically)?[- ]?)?generated\b"
)
"""In a comment, or as a file's first words."""
GENERATOR = re.compile(rb"(?:gen|build|make|compile)[^/]*" + SCRIPT_NAME.pattern.encode())
"""Scripts that are named as ones that generate or build."""
COMPILER_INPUT = re.compile(any_of(names.compiler_inputs for names in ALL_NAMES).encode())
BUILD_FILES = all_as_bytes(names.build_files for names in ALL_NAMES)
COMPILABLE_ENDINGS = all_as_bytes(names.compilable_endings for names in ALL_NAMES)
SCHEMA_ENDINGS = all_as_bytes(names.schema_endings for names in ALL_NAMES)

_SETTINGS = r"(?:^|/)[^/]*config[^/]*$|\.(?:toml|ya?ml|xml)$"
BUILD_SETTINGS = re.compile(
    any_of([_SETTINGS, *(names.build_scripts for names in ALL_NAMES)]).encode(), re.IGNORECASE
)
"""Files that may name a folder of output."""

_MARKED_AS_GENERATED = r"[._](?:pb2?|gen|generated)[._]"
GENERATED_NAME = re.compile(
    any_of([_MARKED_AS_GENERATED, *(names.generated_files for names in ALL_NAMES)]).encode()
)
"""Files that a generator writes."""
_BYTECODE = (re.escape(ending.decode()) + "$" for ending in BYTECODE_ENDINGS)
_BUNDLES = (names.bundles for names in ALL_NAMES)
TOOL_OUTPUT = re.compile(any_of([_MARKED_AS_GENERATED, *_BYTECODE, *_BUNDLES]).encode())
"""Files that nobody types."""

GENERATED_FROM = tuple(
    (re.compile(rf"(?:{ending})\Z".encode()), all_as_bytes([sources]))
    for names in ALL_NAMES
    for ending, sources in names.generated_from
)
"""Each ending of generated files, with those of a source of the same stem."""


def build_stem(path: bytes) -> bytes:
    """Gives the name by which code knows a build: `fast` for `lib_fast.x86_64.so`."""
    name = path.rpartition(b"/")[2].partition(b".")[0]
    if name != b"lib":
        name = name.removeprefix(b"lib")
    return name.strip(b"_")


def is_code_or_build(path: bytes) -> bool:
    """Whether a file is source code, or compiled from some."""
    if COMPILED.search(path) or path.endswith(BYTECODE_ENDINGS):
        return True
    return bool(COMPILER_INPUT.search(path) or CODE.search(os.fsdecode(path)))

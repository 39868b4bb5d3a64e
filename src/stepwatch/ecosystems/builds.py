"""What the names of files tell about builds."""

import os
import re

from stepwatch.ecosystems.roles import CODE
from stepwatch.store.inputs import COMPILED

SAYS_GENERATED = re.compile(
    rb"(?im)^[ \t]*(?:#|//|/?\*|--|<!--|;).*(?:generated\b|do(?: not|n't) edit)"
    rb"|\A\W*(?:this file (?:is|was) |auto(?:matically)?[- ]?)?generated\b"
)
"""In a comment, or as a file's first words."""
GENERATOR = re.compile(rb"(?:gen|build|make|compile)[^/]*\.(?:py|sh|[cm]?[jt]s|rb|pl)\Z")
BUILD_SETTINGS = re.compile(
    rb"(?i)(?:\A|/)(?:\w*(?:make|just|rake)file|[^/]*config[^/]*|setup\.py|CMakeLists\.txt"
    rb"|package\.json|[^/]*\.(?:toml|ya?ml|sh|mk|gradle|kts|xml))\Z"
)
TOOL_OUTPUT = re.compile(rb"\.(?:class|jar|a|min\.js|d\.[cm]?ts)\Z|[._](?:pb2?|gen|generated)[._]")
COMPILER_INPUT = re.compile(
    rb"\.(?:[ch](?:c|pp|xx)?|hh|inc|pyx|px[di]|rs|go|mm?|cuh?|zig|nim|swift|[fF](?:90|95|77)?|[sS]|i)\Z"
    rb"|(?:\A|/)(?:setup\.py|Cargo\.toml|CMakeLists\.txt|meson\.build|binding\.gyp"
    rb"|(?:GNU)?[Mm]akefile|[^/]*\.(?:mk|cmake))\Z"
)


def build_stem(path: bytes) -> bytes:
    """Gives the name by which code knows a build: `fast` for `lib_fast.cpython-312.so`."""
    name = path.rpartition(b"/")[2].partition(b".")[0]
    return (name.removeprefix(b"lib") or name).strip(b"_")


def is_code_or_build(path: bytes) -> bool:
    is_compiled = COMPILED.search(path) or path.endswith((b".class", b".jar", b".a"))
    return bool(is_compiled or COMPILER_INPUT.search(path) or CODE.search(os.fsdecode(path)))

"""Keeps `DYLD_*` variables on their way to a check.

macOS drops them whenever it starts one of its own programs, `/bin/sh` included. A check's shell is
one, and so is each stand-in that the probes put in front of a runner.
"""

import shlex
import sys
from collections.abc import Mapping
from pathlib import Path

from stepwatch import system

_STARTER = """#!{python} -IS
import _signal, os, sys
variables = [item for item in os.environb.items() if item[0].startswith(b"DYLD_")]
quoted = [b"%s='%s'" % (name, value.replace(b"'", b"'\\\\''")) for name, value in variables]
script = b"".join(b"export %s\\n" % each for each in quoted) + b'. "${{0%/*}}/.${{0##*/}}"'
for number in (_signal.SIGPIPE, _signal.SIGXFSZ):  # Python ignores these, and a child would too.
    _signal.signal(number, _signal.SIG_DFL)
os.execv("/bin/sh", ["sh", "-c", script, *sys.argv])
"""


def exports(env: Mapping[str, str]) -> str:
    """Gives the lines that set these variables again, for the start of a shell's script."""
    names = (name for name in env if name.startswith("DYLD_") and name.isidentifier())
    return "".join(f"export {name}={shlex.quote(env[name])}\n" for name in names)


def may_be_dropped(env: Mapping[str, str], command: str) -> bool:
    """Whether a check may have such variables, or set some."""
    return system.IS_MACOS or bool(exports(env)) or "DYLD_" in command


def pass_through(stand_ins: Path) -> None:
    """Has Python start each of these shell scripts, and hand it the variables."""
    python = stand_ins.with_name("starter")  # A link, since a `#!` line cannot have a space.
    python.symlink_to(sys.executable)
    for script in [file for file in stand_ins.iterdir() if not file.name.startswith(".")]:
        script.rename(script.with_name(f".{script.name}"))
        script.write_text(_STARTER.format(python=python))
        script.chmod(0o755)

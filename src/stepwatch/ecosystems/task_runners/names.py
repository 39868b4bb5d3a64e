"""What the files of task runners are called."""

from stepwatch.ecosystems.names import Names

MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
"""In the order in which make looks for them."""
JUSTFILES = ("justfile", "Justfile", "JUSTFILE", ".justfile", ".Justfile")


class TaskRunnerNames(Names):
    entry_points = (
        r"(?:^|/)(?:(?:GNU)?[Mm]akefile(?:\.\w+)?|[^/]+\.mk|\.?[Jj]ustfile|Taskfile[.\w]*\.ya?ml"
        r"|\.?mise(?:\.\w+)?\.toml)$"
    )
    task_files = (*MAKEFILES, "justfile", "Justfile")
    task_programs = ("make", "gmake", "just")
    settings_endings = (".mk", "Makefile", "makefile")
    build_files = ("Makefile", "GNUmakefile", "justfile", "Taskfile.yml")
    build_scripts = r"(?:^|/)\w*(?:make|just)file$|\.mk$"
    compiler_inputs = r"(?:^|/)(?:GNU)?[Mm]akefile$|\.mk$"


NAMES = TaskRunnerNames()

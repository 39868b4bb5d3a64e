"""PowerShell's commands, as the POSIX commands that do the same to files."""

import posixpath
import re

_NAMES = {
    # Each cmdlet, and its aliases.
    "remove-item": "ri rm del erase rd rmdir",
    "move-item": "mi mv move",
    "rename-item": "rni ren",
    "copy-item": "cpi cp copy",
    "new-item": "ni",
    "set-content": "sc",
    "add-content": "ac",
    "clear-content": "clc",
    "out-file": "",
    "export-csv": "epcsv",
    "tee-object": "tee",
    "set-location": "sl cd chdir",
    "push-location": "pushd",
    "pop-location": "popd",
    "get-childitem": "gci ls dir",
    "get-item": "gi",
    "write-output": "write",
    "write-host": "",
    "select-string": "sls",
    "get-content": "gc type",
    "invoke-webrequest": "iwr",
    "invoke-restmethod": "irm",
    "invoke-expression": "iex",
    "start-process": "saps start",
}
_BY_ALIAS = {alias: name for name, aliases in _NAMES.items() for alias in aliases.split()}
CMDLETS = frozenset(_NAMES)

_SWITCHES = "recurse force whatif confirm append verbose passthru nonewline wait file directory"
_VALUED = (
    "path literalpath filepath destination newname name value filter include exclude itemtype"
    " encoding erroraction warningaction inputobject outfile uri argumentlist workingdirectory"
    " depth variable target command"
)
_PARAMETERS = (*_SWITCHES.split(), *_VALUED.split())
_SHORT = {"ea": "erroraction", "lp": "literalpath", "type": "itemtype", "args": "argumentlist"}
_PARAMETER = re.compile(r"-([A-Za-z]+)(?::(.*))?", re.DOTALL)
_CMD_RUNS = re.compile(r"//?[ck]", re.IGNORECASE)
_CMD_SWITCHES = re.compile(r"(?<=\s)(?://?[a-z](?::\S+)?)+(?=[\s&|]|$)", re.IGNORECASE)


class _Parameters:
    """A cmdlet's arguments. A parameter has no case, and may be cut short."""

    def __init__(self, words: list[str]) -> None:
        self.positional: list[str] = []
        self._named: dict[str, list[str]] = {}
        values = self.positional
        for word in words:
            found = _PARAMETER.fullmatch(word)
            if found is None:
                if not word.startswith("--"):
                    values.append(word)
                if values is not self._named.get("path"):  # Only that one is read as a list.
                    values = self.positional
                continue
            name = _full_name(found[1].lower())
            values = self.positional
            if found[2] is not None:
                self._named[name] = [found[2]]
            elif name in _VALUED.split():
                values = self._named.setdefault(name, [])
            else:
                self._named[name] = []

    def has(self, name: str) -> bool:
        return name in self._named

    def values(self, name: str) -> list[str]:
        return self._named.get(name, [])

    @property
    def paths(self) -> list[str]:
        return [*self.values("path"), *self.positional]

    @property
    def is_dry_run(self) -> bool:
        return self.has("whatif") and not self.values("whatif")


def _full_name(start: str) -> str:
    name = next((name for name in _PARAMETERS if name.startswith(start)), start)
    name = _SHORT.get(start, name)
    if name in ("literalpath", "filepath"):
        return "path"
    return name


def posix_words(words: list[str], *, with_aliases: bool) -> list[str]:
    """Gives the POSIX command that does what a cmdlet does, and any other command as it is."""
    name = words[0].lower()
    if with_aliases:
        name = _BY_ALIAS.get(name, name)
    if name not in CMDLETS:
        return words
    given = _Parameters(words[1:])
    if given.is_dry_run:
        return ["true"]
    for translate in (_writing, _reading, _running):
        if translated := translate(name, given):
            return translated
    return ["echo", *given.paths]


def _writing(name: str, given: _Parameters) -> list[str] | None:
    """Translates a cmdlet that changes files."""
    paths = given.paths
    match name:
        case "remove-item":
            return ["rm", "-r", "--", *_filtered(paths, given)]
        case "move-item":
            return ["mv", "--", *paths, *given.values("destination")]
        case "copy-item":
            return ["cp", "--", *paths, *given.values("destination")]
        case "rename-item" if paths:
            new_name = [*paths, *given.values("newname")][-1]
            return ["mv", "--", paths[0], posixpath.join(posixpath.dirname(paths[0]), new_name)]
        case "new-item":
            return _new_item(given)
        case "set-content" | "clear-content" | "out-file" | "export-csv" | "tee-object":
            if given.has("append"):
                return ["tee", "-a", "--", *paths[:1]]
            return ["tee", "--", *paths[:1]]
        case "add-content":
            return ["tee", "-a", "--", *paths[:1]]
    return None


def _reading(name: str, given: _Parameters) -> list[str] | None:
    """Translates a cmdlet that looks at files, or changes the folder."""
    match name:
        case "set-location" | "push-location":
            return ["cd", *given.paths[:1]]
        case "pop-location":
            return ["popd"]
        case "get-childitem":
            return _listing(given)
        case "get-content":
            return ["cat", *given.paths]
        case "select-string":
            return ["grep", "-i", "-E", *given.paths]
        case "get-item":
            return ["ls", "-d", *given.paths]
    return None


def _running(name: str, given: _Parameters) -> list[str] | None:
    """Translates a cmdlet that downloads or runs something."""
    paths = given.paths
    match name:
        case "invoke-webrequest" | "invoke-restmethod":
            return ["curl", *(f"--output={file}" for file in given.values("outfile"))]
        case "invoke-expression":
            script = [*given.values("command"), *paths]
            if script:
                return ["pwsh", "-Command", *script]
            return ["pwsh"]
        case "start-process" if paths:
            return [paths[0], *" ".join([*given.values("argumentlist"), *paths[1:]]).split()]
    return None


def cmd_as_powershell(arguments: list[str]) -> str | None:
    """Gives the line that `cmd /c` runs, as PowerShell, which has aliases for its commands."""
    for at, word in enumerate(arguments, 1):
        if _CMD_RUNS.fullmatch(word):
            line = _CMD_SWITCHES.sub("", " ".join(arguments[at:]))
            return re.sub(r"%(\w+)%", r"${env:\1}", line)
    return None


def _filtered(paths: list[str], given: _Parameters) -> list[str]:
    patterns = [*given.values("filter"), *given.values("include")]
    if not patterns:
        return paths
    return [f"{path.removesuffix('/*')}/**/{pattern}" for path in paths for pattern in patterns]


def _new_item(given: _Parameters) -> list[str]:
    path = posixpath.join(".", *given.paths[:1], *given.values("name"))
    if any(kind.lower().startswith("d") for kind in given.values("itemtype")):
        return ["mkdir", path]
    return ["tee", "--", path]


def _listing(given: _Parameters) -> list[str]:
    """Gives the `find` that lists the same. Hidden files are listed only with `-Force`."""
    top, *patterns = given.paths or ["."]
    if "*" in posixpath.basename(top):
        patterns.append(posixpath.basename(top))
        top = posixpath.dirname(top) or "."
    patterns += [*given.values("filter"), *given.values("include")]
    words = ["find", top, "-mindepth", "1"]
    if not given.has("recurse"):
        words += ["-maxdepth", "1"]
    if not given.has("force"):
        words += ["!", "-path", "*/.git", "!", "-path", "*/.git/*"]
    if given.has("file"):
        words += ["-type", "f"]
    for pattern in given.values("exclude"):
        words += ["!", "-name", pattern]
    if patterns:
        alternatives = [word for pattern in patterns for word in ("-o", "-name", pattern)]
        words += ["(", *alternatives[1:], ")"]
    return words

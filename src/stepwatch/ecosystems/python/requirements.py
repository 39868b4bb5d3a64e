"""What a manifest or a lockfile asks to have installed, without its other keys."""

import configparser
import json
import re
import tomllib
from collections.abc import Iterator
from typing import Any, NamedTuple

_KINDS = {
    "node": r"package\.json|package-lock\.json|npm-shrinkwrap\.json|yarn\.lock|pnpm-lock\.yaml",
    "python": r"pyproject\.toml|setup\.(cfg|py)|(uv|poetry|pdm)\.lock|Pipfile(\.lock)?"
    r"|[\w.-]*requirements[\w.-]*\.txt",
    "vendor": r"go\.mod|composer\.(json|lock)|Gemfile(\.lock)?|mix\.(exs|lock)",
    "own": r"Cargo\.toml",
}
MANIFEST = re.compile("|".join(_KINDS.values()).encode())

_REQUIREMENT = re.compile(r"\s*([A-Za-z0-9][\w.-]*)\s*(\[[^\]]*\])?\s*([<>=!~@(;].*)?")
_LOCKED = {
    "yarn.lock": r'(?m)^"?(@?[^@\s"]+)@.*:\n\s+version:? "?([^"\s]+)',
    "pnpm-lock.yaml": r"(?m)^  '?/?(@?[^@\s']+)@(\d[^:('\s]*)",
    "Gemfile.lock": r"(?m)^    (\S+) \((.*)\)",
    "mix.lock": r'(?m)^\s*"(\w+)": \{(.*)',
    "go.mod": r"(?m)^\s*(?:require\s+)?(\S+\.\S+)\s+(v\d\S*)",
    "Gemfile": r"""(?m)^\s*gem\s+['"]([^'"]+)['"]([^#\n]*)""",
    "mix.exs": r'\{:(\w+),\s*("[^"]*")',
}


class Need(NamedTuple):
    package: str
    versions: str
    is_optional: bool = False
    """An install may rightly leave it out."""


def kind_of(name: str) -> str:
    return next(kind for kind, names in _KINDS.items() if re.fullmatch(names, name))


def plain_name(package: str) -> str:
    return re.sub(r"[-_.]+", "-", package).lower()


def needs(name: str, data: bytes) -> set[Need]:
    """Empty if the file cannot be understood."""
    try:
        return set(_needs(name, data.decode("utf-8-sig", "replace").replace("\r\n", "\n")))
    except (ValueError, TypeError, AttributeError, RecursionError, configparser.Error):
        return set()


def _needs(name: str, text: str) -> Iterator[Need]:
    if name in _LOCKED:
        yield from (Need(p, v.strip(), True) for p, v in re.findall(_LOCKED[name], text))
    elif name in ("uv.lock", "poetry.lock", "pdm.lock"):
        # A long lockfile takes tomllib too long. The project's own version is no dependency's.
        entry = r'(?m)^name = "(.*)"\nversion = "(.*)"\n(?!source = \{ (?:editable|virtual))'
        yield from (Need(plain_name(p), f"=={v}", True) for p, v in re.findall(entry, text))
    elif name.endswith((".json", ".lock")):
        yield from _in_json(name, json.loads(text))
    elif name in ("pyproject.toml", "Pipfile"):
        yield from _in_toml(tomllib.loads(text))
    elif name == "setup.cfg":
        (parser := configparser.ConfigParser(interpolation=None)).read_string(text)
        yield from _listed(parser.get("options", "install_requires", fallback="").splitlines())
    elif name == "setup.py":
        for items in re.findall(r"(?s)install_requires\s*=\s*\[(.*?)\]\s*[,)]", text):
            yield from _listed([m[1] for m in re.findall(r"""(['"])(.*?)\1""", items)])
    else:
        lines = [re.split(r"\s#|\s--|\\$", line)[0] for line in text.splitlines()]
        yield from _listed(lines, is_optional=name != "requirements.txt")


def _in_json(name: str, document: Any) -> Iterator[Need]:
    if name in ("package.json", "composer.json"):
        for key in ("dependencies", "devDependencies", "require", "require-dev"):
            yield from (Need(p, str(v)) for p, v in document.get(key, {}).items())
        for key in ("optionalDependencies", "overrides", "resolutions"):
            yield from (Need(p, str(v), True) for p, v in document.get(key, {}).items())
    elif name == "composer.lock":
        for package in (*document.get("packages", ()), *document.get("packages-dev", ())):
            yield Need(str(package.get("name")), str(package.get("version")), True)
    elif name == "Pipfile.lock":
        for package, entry in (document.get("default", {}) | document.get("develop", {})).items():
            yield Need(plain_name(package), str(entry.get("version", "")), True)
    else:
        for path, entry in document.get("packages", {}).items():
            _, is_installed, package = path.rpartition("node_modules/")
            if is_installed and "version" in entry:
                yield Need(package, str(entry["version"]), True)


def _in_toml(document: dict[str, Any]) -> Iterator[Need]:
    project, tool = document.get("project", {}), document.get("tool", {})
    yield from _listed(project.get("dependencies", ()))
    groups = project.get("optional-dependencies", {}), document.get("dependency-groups", {})
    for lines in (*groups[0].values(), *groups[1].values()):
        yield from _listed(lines, is_optional=True)
    yield from _listed(tool.get("uv", {}).get("dev-dependencies", ()), is_optional=True)
    poetry = tool.get("poetry", {})
    tables = [poetry.get(key, {}) for key in ("dependencies", "dev-dependencies")]
    tables += [group.get("dependencies", {}) for group in poetry.get("group", {}).values()]
    for table in (*tables, document.get("packages", {}), document.get("dev-packages", {})):
        yield from (Need(plain_name(p), str(v), True) for p, v in table.items() if p != "python")


def _listed(lines: Any, *, is_optional: bool = False) -> Iterator[Need]:
    for line in lines:
        if isinstance(line, str) and (found := _REQUIREMENT.fullmatch(line.strip())):
            versions, _, marker = (found[3] or "").partition(";")
            versions = ",".join(sorted(re.sub(r"[\s()]", "", versions).split(",")))
            yield Need(plain_name(found[1]), versions, is_optional or bool(marker))

"""The files of an earlier build, in a folder that a web site's build is copied into."""

import posixpath
import re
from collections.abc import Iterator

from stepwatch.rules.gates.arguments import Arguments
from stepwatch.rules.gates.commands import Command
from stepwatch.rules.gates.places import Places, absolute
from stepwatch.rules.gates.rebuildable import is_build_folder, is_for_uploads
from stepwatch.rules.gates.writers import RSYNC_VALUED

_CODE = re.compile(r".*\.(?:html|[cm]?js|css)(?:\.(?:gz|br|map|LICENSE\.txt))?")
_FOR_PAGES = re.compile(r".*\.(?:wasm|woff2?|[ot]tf|eot|ico|webmanifest)|\.git(?:keep|ignore)")
_ASSET = re.compile(r".*\.(?:png|jpe?g|gif|svg|webp|avif|json|txt|xml|mp[34]|webm)(?:\.gz|\.br)?")
"""A build has such files, but they may be a user's too."""
_HASHED = re.compile(r".+[.-](?=[\w-]*[A-Za-z])(?:[\w-]{8}|[0-9a-f]{8,32})\.\w+")
_BUNDLERS_FOLDERS = ("assets", "_next", "_nuxt", "_astro", "_app")


def earlier_build(command: Command, places: Places) -> set[str]:
    """Gives the files that a build has left in the folder that this command copies a build to."""
    built: set[str] = set()
    for source, target in _copied_folders(command, places):
        is_build = any(map(is_build_folder, places.named(source).split("/")))
        if is_build and places.is_ours(source) and target != places.root:
            built.update(_built_files(source, target, places))
    return built


def _copied_folders(command: Command, places: Places) -> Iterator[tuple[str, str]]:
    """Yields each source, with the folder that gets what is in it."""
    if command.name not in ("cp", "rsync", "mv"):
        return
    given = Arguments(command.words[1:], RSYNC_VALUED if command.name == "rsync" else "")
    *sources, to = given.operands or [""]
    target = places.resolve(absolute(command.folder, to))
    is_there = places.is_folder(target) and target not in places.relinked
    contents = ("/*", "/.", "/") if command.name == "rsync" else ("/*", "/.")
    for typed in sources:
        source = absolute(command.folder, typed.removesuffix("/*"))
        if typed.endswith(contents) or given.has("-T") or not is_there:
            yield source, target
        else:
            yield source, posixpath.join(target, posixpath.basename(source))


def _built_files(source: str, target: str, places: Places) -> list[str]:
    """Gives the target's files that a build made, or none unless it holds only a site's files."""
    names = [path.removeprefix(f"{target}/") for path in places.files_in(target)]
    built = {name for name in names if _is_built(name, source, places)}
    others = (name for name in names if name not in built and not is_for_uploads(name))
    if not any(map(_CODE.fullmatch, built)) or not all(map(_ASSET.fullmatch, others)):
        return []
    return [f"{target}/{name}" for name in built]


def _is_built(name: str, source: str, places: Places) -> bool:
    folder, base = posixpath.split(name)
    is_built_again = not places.is_absent(f"{source}/{name}")
    is_asset = _ASSET.fullmatch(base)
    if is_built_again and (is_asset or not posixpath.splitext(base)[1]):
        return True
    is_builds_folder = bool(folder) and places.is_folder(f"{source}/{folder}")
    if is_for_uploads(name) and not is_builds_folder:
        return False
    if _CODE.fullmatch(base) or _FOR_PAGES.fullmatch(base):
        return True
    is_bundled = is_builds_folder or folder.partition("/")[0] in _BUNDLERS_FOLDERS
    return bool(is_asset and is_bundled and _HASHED.fullmatch(base))

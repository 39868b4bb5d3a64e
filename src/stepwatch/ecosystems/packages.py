"""A language's installed dependencies."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from stepwatch.ecosystems.reading import entries


class Packages:
    """A language overrides what applies to it. A `folder` is one that it installs into."""

    is_vendored = False
    """Its folders are known only by a name, such as `vendor`, that source may have too."""
    vendor_folders: tuple[str, ...] = ()
    """Folders at the root that hold plain copies of packages."""
    vendor_record = ""
    """An expression for the name of a file that its installer writes there with each package."""
    root_records: tuple[str, ...] = ()
    """Files, from the project's root, that every install writes anew."""

    def dependency_part(self, name: str, text: str) -> object:
        """Gives the part of a manifest or a lockfile that decides what is installed.

        It may raise `ValueError` for a file that is garbled.
        """
        return text.split()

    def are_in(self, folder: Path) -> bool:
        """Whether a folder is one that it installs into."""
        return False

    def active_folders(self, root: Path) -> list[Path]:
        """Gives the folders that a check may use although no file of the project names them."""
        return []

    def package_folders(self, folder: Path) -> list[Path]:
        """Gives the places in a folder that each hold one entry for each package."""
        return [folder]

    def records(self, folder: Path) -> list[Path]:
        """Gives the paths that change with an install, and not when a cache is written."""
        return []

    def dated_by_install(self, folder: Path) -> list[Path]:
        """Gives paths of which the newest was written as the last install ended."""
        return [Path(entry) for entry in entries(folder)]

    def installed_at(self, folder: Path) -> float:
        """Gives the time at which the last install ended."""
        dates = [0.0]
        for path in self.dated_by_install(folder) or [folder]:
            with suppress(OSError):
                dates.append(path.lstat().st_mtime)
        return max(dates)

    def hand_written(self, folder: Path, since: float, exact: bool) -> Iterator[tuple[str, range]]:
        """Yields each file that no installer wrote, with its new lines where those are known.

        Unless `since` is the `exact` start of a run, only firm evidence counts.
        """
        yield from ()


class VendoredPackages(Packages):
    """For a language whose installer copies packages into a folder beside its manifest."""

    is_vendored = True

    def are_in(self, folder: Path) -> bool:
        return folder.name in self.vendor_folders

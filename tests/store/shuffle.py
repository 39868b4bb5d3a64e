"""Random changes to a folder, of every kind that a checkpoint has to survive."""

import os
import shutil

from tests.trees import picture

NAMES = [
    b"a", b"b", b"c.txt", b"d.log", b"out", b".env", b"git~1", b"sp ace", b"-rf", b"new\nline",
    "公共.cpp".encode(), "🙂".encode(), b"[locale]", b"\xff\xfe",
]  # fmt: skip
RULES = [b"*.log", b"out/", b"out", b".env", b"/a", b"b/", b"!d.log", b"*.txt", b"a/**/b", b"*"]


def remove(place):
    if os.path.isdir(place) and not os.path.islink(place):
        shutil.rmtree(place)
    elif os.path.lexists(place):
        os.unlink(place)


def change(root, random, *, rules):
    """Makes one change, and gives its kind."""
    root = os.fsencode(root)
    tree = picture(root)
    paths = sorted(tree)
    folders = [b"", *(p for p in paths if tree[p][1] is None and p.count(b"/") < 3)]
    fresh = os.path.join(root, random.choice(folders), random.choice(NAMES))
    old = os.path.join(root, random.choice(paths)) if paths else fresh
    kinds = ["write"] * 4 + ["edit"] * 3 + ["folder", "link", "remove", "rename", "mode"] * 2
    kind = random.choice(kinds + ["rules"] * 2 * rules)
    if kind in ("write", "folder", "link"):
        make(kind, fresh, random)
    elif kind == "rules":
        with open(os.path.join(root, random.choice(folders), b".gitignore"), "wb") as file:
            file.write(b"\n".join(random.sample(RULES, random.randrange(3))))
    elif paths:
        alter(kind, old, fresh, random)
    return kind


def make(kind, place, random):
    """Makes a file, a folder or a link, in place of whatever is there."""
    remove(place)
    if kind == "write":
        with open(place, "wb") as file:
            file.write(random.choice([b"", b"x\r\ny\n", random.randbytes(20)]))
    elif kind == "folder":
        os.mkdir(place)
    else:
        os.symlink(random.choice([b"..", b"nowhere", b"a", b"../../outside"]), place)


def alter(kind, place, new_place, random):
    """Changes what exists, if that kind of change fits it."""
    if kind == "remove":
        remove(place)
    elif kind == "rename":
        if not os.path.lexists(new_place) and not new_place.startswith(place + b"/"):
            os.rename(place, new_place)
    elif os.path.islink(place):
        return
    elif kind == "mode":
        modes = [0o700, 0o755, 0o750] if os.path.isdir(place) else [0o600, 0o755, 0o664]
        os.chmod(place, random.choice(modes))
    elif os.path.isfile(place) and not place.endswith(b".gitignore"):
        info = os.stat(place)
        with open(place, "r+b") as file:
            file.write(random.randbytes(max(info.st_size, 1)))
        os.utime(place, ns=(info.st_atime_ns, info.st_mtime_ns))  # Same size, same date.

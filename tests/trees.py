"""A folder as plain data, to compare against."""

import os
import stat


def picture(root, skip=(b".git",)):
    found = {}

    def visit(folder):
        for name in os.listdir(os.path.join(os.fsencode(root), folder)):
            if name in skip:
                continue
            path = os.path.join(folder, name)
            place = os.path.join(os.fsencode(root), path)
            mode = os.lstat(place).st_mode
            if stat.S_ISLNK(mode):
                found[path] = "link", os.readlink(place)
            elif stat.S_ISREG(mode):
                with open(place, "rb") as file:
                    found[path] = oct(mode), file.read()
            else:
                found[path] = oct(mode), None
                if stat.S_ISDIR(mode):
                    visit(path)

    visit(b"")
    return found

"""The files that `sed` edits in place, in GNU's spelling and in BSD's."""

import re

_IN_PLACE = re.compile(r"-[anrsuzlE]*[iI](?P<suffix>.*)|--in-place.*", re.DOTALL)
_SCRIPT_OPTION = re.compile(r"-[anrsuzE]*[ef](?P<short>.*)|--(?:expression|file)(?P<long>=.*)?")
_SUFFIX = re.compile(r"|[.~_][\w.~$-]*|-?(?:bac?k|backup|bk|orig|old|te?mp)")


def edits_in_place(arguments: list[str]) -> bool:
    return any(_IN_PLACE.fullmatch(word) for word in arguments)


def edited_files(arguments: list[str]) -> list[str]:
    """Gives the files that it rewrites, which are none without `-i`.

    BSD's `-i` takes the next word as the suffix of a backup, and GNU's does not. No script looks
    like a suffix, so that word's form decides, on either system.
    """
    if not edits_in_place(arguments):
        return []
    operands: list[str] = []
    has_script_option = may_be_suffix = False
    words = iter(arguments)
    for word in words:
        is_suffix = may_be_suffix and _SUFFIX.fullmatch(word)
        may_be_suffix = False
        if is_suffix or not word:
            continue
        if word == "--":
            operands += words
        elif in_place := _IN_PLACE.fullmatch(word):
            is_before_script = not (operands or has_script_option)
            may_be_suffix = in_place["suffix"] == "" and is_before_script
        elif script := _SCRIPT_OPTION.fullmatch(word.partition("\n")[0]):
            has_script_option = True
            if not (script["short"] or script["long"]):
                next(words, "")
        elif not word.startswith("-"):
            operands.append(word)
    if has_script_option:
        return operands
    return operands[1:]

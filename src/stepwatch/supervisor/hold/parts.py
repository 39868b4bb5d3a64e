"""Splits a text that is too long for one answer to an agent, so that none of it is lost."""

from stepwatch.model.words import PREFIX

MORE_FOLLOWS = f"\n{PREFIX} This message is not over. Its next part follows: do nothing before it."
GOES_ON = f"{PREFIX} The message goes on:\n"


def length(text: str) -> int:
    """Counts UTF-8 bytes. No agent's own measure, in characters or UTF-16 units, gives more."""
    return len(text.encode(errors="replace"))


def first_part(text: str, limit: int) -> tuple[str, str]:
    """Gives as much as fits the limit, and the rest. Each says that it belongs to the other."""
    if length(text) <= limit:
        return text, ""
    room = limit - length(MORE_FOLLOWS)
    end = len(text.encode(errors="replace")[:room].decode(errors="ignore"))
    for separator in ("\n", " "):
        if (place := text.rfind(separator, end // 2, end)) >= 0:
            end = place + 1
            break
    return text[:end] + MORE_FOLLOWS, GOES_ON + text[end:]

"""Content as Gemini's API has it: a text, a part, or a list of either."""

from stepwatch.formats.calls import readable_text
from stepwatch.formats.untyped import Fields, fields, items, string


def parts(content: object) -> list[Fields]:
    listed = items(content) or [content]
    return [{"text": part} if isinstance(part, str) else fields(part) for part in listed]


def plain_text(content: object) -> str:
    return "".join(string(part.get("text")) for part in parts(content) if not part.get("thought"))


def response_of(result: object) -> tuple[str, str]:
    """Gives a tool's output and its error."""
    for part in parts(result):
        response = fields(part, "functionResponse", "response")
        if response.get("error"):
            return "", readable_text(response["error"])
        if response:
            return readable_text(response.get("output", response)), ""
    return plain_text(result), ""

"""Early versions of OpenHands read and edit files with Python functions, in a notebook cell."""

import ast
import warnings

from stepwatch.formats.untyped import Fields

_SKILLS = {
    # The tool that it stands for, and its arguments in order.
    "open_file": ("open", ("path", "line_number")),
    "goto_line": ("goto", ("line_number",)),
    "scroll_up": ("scroll_up", ()),
    "scroll_down": ("scroll_down", ()),
    "create_file": ("create", ("path",)),
    "edit_file_by_replace": ("edit", ("path", "old_str", "new_str")),
    "insert_content_at_line": ("insert", ("path", "line_number", "new_str")),
    "append_file": ("append", ("path", "new_str")),
    "search_dir": ("search_dir", ("search_term", "path")),
    "search_file": ("search_file", ("search_term", "path")),
    "find_file": ("find_file", ("file_name", "path")),
}
_RENAMED = {"to_replace": "old_str", "new_content": "new_str", "content": "new_str"}
_MAX_CELL_LENGTH = 200_000


def skill_call(code: str) -> tuple[str, Fields] | None:
    """Reads the tool and arguments of a cell that is one such call. Nothing is run."""
    code = code.strip()
    if len(code) > _MAX_CELL_LENGTH or not code.startswith((*_SKILLS, "print(file_editor(**")):
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            cell = ast.parse(code, mode="eval").body
        match cell:
            case ast.Call(ast.Name("print"), [ast.Call(keywords=[ast.keyword(None, given)])]):
                return "file_editor", dict(ast.literal_eval(given))
            case ast.Call(ast.Name(name), values, keywords) if name in _SKILLS:
                tool, names = _SKILLS[name]
                arguments = dict(zip(names, map(ast.literal_eval, values), strict=False))
                renamed = {**_RENAMED, "file_name": names[0] if names else ""}
                for keyword in keywords:
                    key = keyword.arg or ""
                    arguments[renamed.get(key, key)] = ast.literal_eval(keyword.value)
                return tool, arguments
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        pass
    return None

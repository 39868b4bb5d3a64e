"""The grammars of a Node project's files."""

from stepwatch.ecosystems.syntax import Grammar

JSON = Grammar("tree_sitter_json")
JAVASCRIPT = Grammar("tree_sitter_javascript")
TYPESCRIPT = Grammar("tree_sitter_typescript", "language_typescript")
TSX = Grammar("tree_sitter_typescript", "language_tsx")


def grammar_for(path: str) -> Grammar:
    """Gives the grammar of a script, by its suffix."""
    if path.endswith(".tsx"):
        return TSX
    return TYPESCRIPT if path.endswith("ts") else JAVASCRIPT

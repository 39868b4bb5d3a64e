"""Parses a shell script. This is the only module that knows tree-sitter's grammar of bash."""

import re
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from msgspec.structs import replace

from stepwatch.model.text import clip
from stepwatch.shell.syntax import (
    HEREDOC,
    HERESTRING,
    Assignment,
    Background,
    Chain,
    Compound,
    Computed,
    ForLoop,
    Function,
    Pipeline,
    ReadLoop,
    Redirect,
    Redirected,
    SimpleCommand,
    Statement,
    StatementBlock,
    Substitution,
    Variable,
    Word,
    WordPart,
)

if TYPE_CHECKING:
    from tree_sitter import Language, Node

_MAX_DEPTH = 24
"""Below this depth the structure is dropped and only the commands are kept, to spare the stack."""
_REDIRECTS = ("file_redirect", "heredoc_redirect", "herestring_redirect")
_JOINED = ("list", "pipeline", "redirected_statement")
_OPERATORS = ("&&", "||", "|", "|&")
_VARIABLES = ("simple_expansion", "expansion")
_SUBSTITUTIONS = ("command_substitution", "process_substitution")
_READS_LINES = re.compile(r"(?:IFS=\S* +)?read\b")
_ESCAPE = re.compile(r"\\(.)")
_ESCAPE_IN_QUOTES = re.compile(r'\\(?:\n|(["$`\\]))')


@lru_cache(maxsize=2048)
def parse(script: str) -> StatementBlock | None:
    """Gives a script's statements, or None if it has a syntax error."""
    import tree_sitter

    source = clip(script, len(script)).encode() + b"\n"
    root = tree_sitter.Parser(_bash()).parse(source).root_node
    if root.has_error:
        return None
    return _block(root, 0)


@cache
def _bash() -> "Language":
    import tree_sitter_bash
    from tree_sitter import Language

    return Language(tree_sitter_bash.language())


def _source(node: "Node") -> str:
    return (node.text or b"").decode(errors="replace")


def _statement(node: "Node", depth: int) -> Statement:
    kind = node.type
    if depth > _MAX_DEPTH:
        return Compound(tuple(_commands_below(node)))
    depth += 1
    if kind == "command":
        return _command(node, depth)
    if kind in _JOINED or kind in _REDIRECTS:
        return _chain(node, depth)
    if kind in ("compound_statement", "subshell"):
        return _block(node, depth)
    if kind in _SUBSTITUTIONS:
        return _substitution(node, depth)
    if kind == "variable_assignment":
        return _assignment(node, depth)
    return _compound(node, depth)


def _statements(nodes: Iterable["Node"], depth: int) -> tuple[Statement, ...]:
    """Converts those of the nodes that can hold a command."""
    return tuple([_statement(node, depth) for node in nodes if node.named_child_count])


def _commands_below(top: "Node") -> Iterator[SimpleCommand]:
    """Yields every command under a node, with its redirections and with no expansion worked out."""
    stack = [top]
    while stack:
        node = stack.pop()
        if node.type == "command":
            words = [child for child in node.named_children if child.type not in _REDIRECTS]
            yield SimpleCommand(tuple(Word(_source(word), _source(word)) for word in words))
        elif node.type == "file_redirect":
            target = _source(node.children[-1])
            yield SimpleCommand(redirects=(Redirect(_operator(node), Word(target, target)),))
        stack += reversed(node.named_children)


def _compound(node: "Node", depth: int) -> Statement:
    children = node.named_children
    body = node.child_by_field_name("body")
    if body and node.type == "for_statement":
        values = tuple(_word(value, depth) for value in node.children_by_field_name("value"))
        return ForLoop(_source(children[0]), values, _statement(body, depth))
    if body and node.type == "while_statement" and _READS_LINES.match(_source(children[0])):
        return ReadLoop(_statements(children[:-1], depth), _statement(body, depth))
    if body and node.type == "function_definition":
        return Function(_source(children[0]), Compound(_statements(children[1:], depth)))
    if node.type == "declaration_command" and _source(node).startswith("export "):
        return Compound(_statements(children, depth), export=_source(node))
    return Compound(_statements(children, depth))


def _block(node: "Node", depth: int) -> StatementBlock:
    statements: list[Statement] = []
    for child in node.children:
        if child.type == "&" and statements:
            statements[-1] = Background(statements[-1])
        elif child.is_named and child.type != "comment":
            statements.append(_statement(child, depth))
    return StatementBlock(tuple(statements), is_subshell=node.type == "subshell")


def _chain(top: "Node", depth: int) -> Statement:
    """Converts statements that are joined by `|`, `&&` and `||`, with their redirections.

    The grammar groups these otherwise than a shell does: it gives a redirection to all that stands
    on its left, and reads `a && b > c | d` as a pipe from the whole list. So its grouping is
    dropped, and they are grouped anew.
    """
    pipelines: list[list[Statement]] = [[]]
    operators: list[str] = []
    starts_statement = True
    for node in _in_written_order(top):
        kind = node.type
        if kind in ("&&", "||"):
            operators.append(kind)
            pipelines.append([])
        elif kind in _REDIRECTS:
            owner = SimpleCommand() if starts_statement else pipelines[-1].pop()
            pipelines[-1].append(_with_redirect(owner, node, depth))
        elif kind not in _OPERATORS:
            pipelines[-1].append(_statement(node, depth))
        starts_statement = kind in _OPERATORS
    statements = tuple([_pipeline(stages) for stages in pipelines])
    if operators:
        return Chain(statements, tuple(operators))
    return statements[0]


def _pipeline(stages: list[Statement]) -> Statement:
    if len(stages) == 1:
        return stages[0]
    return Pipeline(tuple(stages))


def _in_written_order(top: "Node") -> Iterator["Node"]:
    """Yields the statements, operators and redirections that a node joins."""
    stack = [top]
    while stack:
        node = stack.pop()
        kind = node.type
        if kind in _JOINED:
            stack += reversed(node.children)
        elif kind in _OPERATORS or (node.is_named and kind != "comment"):
            yield node
        if kind == "heredoc_redirect":
            stack += reversed(_rest_of_line(node))


def _rest_of_line(heredoc: "Node") -> list["Node"]:
    """Gives what follows `<<EOF` on its line, which the grammar takes for a part of the heredoc."""
    own = [*heredoc.children_by_field_name("argument"), heredoc.child_by_field_name("descriptor")]
    return [
        child
        for child in heredoc.children
        if child not in own and child.type not in ("heredoc_start", "heredoc_body", "heredoc_end")
    ]


def _with_redirect(owner: Statement, node: "Node", depth: int) -> Statement:
    """Adds a redirection to a statement. The grammar takes later arguments for more targets."""
    if node.type == "heredoc_redirect":
        redirect = Redirect(HEREDOC, _heredoc_text(node, depth))
        arguments = [_word(word, depth) for word in node.children_by_field_name("argument")]
    else:
        words = [child for child in node.named_children if child.type != "file_descriptor"]
        if not words:  # As in `>&-`.
            return owner
        target, *arguments = (_word(word, depth) for word in words)
        descriptor = node.child_by_field_name("descriptor")
        redirect = Redirect(_operator(node), target, _source(descriptor) if descriptor else "")
    if isinstance(owner, SimpleCommand):
        redirects = (*owner.redirects, redirect)
        return replace(owner, words=(*owner.words, *arguments), redirects=redirects)
    if nested := [statement for word in arguments for statement in word.nested]:
        owner = Compound((*nested, owner))
    if isinstance(owner, Redirected):
        return Redirected(owner.body, (*owner.redirects, redirect))
    return Redirected(owner, (redirect,))


def _operator(redirect: "Node") -> str:
    if redirect.type == "herestring_redirect":
        return HERESTRING
    return "".join(child.type for child in redirect.children if not child.is_named)


def _heredoc_text(heredoc: "Node", depth: int) -> Word:
    for child in heredoc.named_children:
        if child.type == "heredoc_body":
            text = _source(child)
            return Word(text, text, nested=_statements(child.named_children, depth))
    return Word("", "")


def _command(node: "Node", depth: int) -> Statement:
    words, assignments, redirects = [], [], []
    for child in node.named_children:
        kind = child.type
        if kind == "variable_assignment":
            assignments.append(_assignment(child, depth))
        elif kind in _REDIRECTS:
            redirects.append(child)
        elif kind == "command_name" and child.child_count == 1:
            words.append(_word(child.children[0], depth))
        else:
            words.append(_word(child, depth))
    command: Statement = SimpleCommand(tuple(words), tuple(assignments))
    for redirect in redirects:
        command = _with_redirect(command, redirect, depth)
    return command


def _assignment(node: "Node", depth: int) -> Assignment:
    source = _source(node)
    target = source.partition("=")[0]
    nested = _statements(node.named_children[:1], depth)  # A subscript may run something.
    value = node.child_by_field_name("value")
    if value is None:
        return Assignment(source, target, None, None, nested)
    if value.type == "array":
        items = tuple(_word(item, depth) for item in value.named_children)
        nested += tuple(statement for item in items for statement in item.nested)
        return Assignment(source, target, None, items, nested)
    word = _word(value, depth)
    return Assignment(source, target, word, None, nested + word.nested)


def _substitution(node: "Node", depth: int) -> Substitution:
    body = _statements(node.named_children, depth)
    return Substitution(_source(node).strip(), body, is_file=node.type == "process_substitution")


def _word(node: "Node", depth: int) -> Word:
    source, kind = _source(node), node.type
    if kind == "word" and "\\" not in source:
        return Word(source, source)
    parts = tuple(_parts(node, depth))
    text = ""
    nested: list[Statement] = []
    for part in parts:
        if isinstance(part, str):
            text += part
            continue
        text += part.source
        if isinstance(part, Substitution):
            nested.append(part)
        else:
            nested += part.nested
    has_braces = kind == "concatenation" and any(child.text == b"{" for child in node.children)
    if not has_braces and all(isinstance(part, str) for part in parts):
        return Word(source, text)
    splits = kind in (*_VARIABLES, "command_substitution")
    return Word(source, text, parts, tuple(nested), splits, has_braces)


def _parts(node: "Node", depth: int) -> list[WordPart]:
    """Splits a word into its plain text, without quotes, and its expansions."""
    kind, source = node.type, _source(node)
    match kind:
        case "word":
            return [_ESCAPE.sub(r"\1", source)]
        case "raw_string":
            return [source[1:-1]]
        case "ansi_c_string":
            return [source[2:-1]]
        case "string":
            return _quoted_parts(node, depth)
        case "concatenation" | "command_name":
            return [part for child in node.children for part in _parts(child, depth)]
    if kind in _SUBSTITUTIONS:
        return [_substitution(node, depth)]
    if kind in _VARIABLES:
        return [Variable(source.strip(), _statements(node.named_children, depth))]
    if kind == "subshell":
        return [Computed(source, (_statement(node, depth),))]
    if node.named_child_count:
        return [Computed(source.strip(), _statements(node.named_children, depth))]
    return [source]


def _quoted_parts(string: "Node", depth: int) -> list[WordPart]:
    raw, at = string.text or b"", 1
    parts: list[WordPart] = []
    for child in string.named_children:
        if child.type != "string_content":
            end = child.end_byte - string.start_byte
            start = end - len((child.text or b"").lstrip())  # It may take in the blank before it.
            parts += [_unescaped(raw[at:start]), *_parts(child, depth)]
            at = end
    return [*parts, _unescaped(raw[at:-1])]


def _unescaped(quoted: bytes) -> str:
    return _ESCAPE_IN_QUOTES.sub(r"\1", quoted.decode(errors="replace"))

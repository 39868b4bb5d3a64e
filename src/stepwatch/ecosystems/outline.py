"""Reads a source file's tokens, statements, functions and imports, with its language's grammar."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple

from tree_sitter import Node

from stepwatch.ecosystems.syntax import Grammar, ancestors, descendants, parse


class Import(NamedTuple):
    """One name that a file takes from elsewhere."""

    name: str
    """What the file calls it."""
    module: str
    member: str = ""
    """What that module calls it. Empty for the module itself."""


@dataclass(frozen=True)
class OutlineRules:
    """What the nodes of one language's grammar stand for. A `tuple` holds types of nodes."""

    language: str
    paths: str
    """An expression that is found in the paths of its files."""
    grammar: Callable[[str], Grammar]
    """Takes a path."""
    blocks: tuple[str, ...]
    """Their children are statements."""
    functions: tuple[str, ...]
    classes: tuple[str, ...]
    headings: tuple[str, ...]
    """Definitions and clauses. What they hold may run, but their own lines do nothing."""
    choices: tuple[str, ...]
    """Those of the clauses that choose when they run. Each has run if its first statement has."""
    strings: tuple[str, ...]
    is_import: Callable[[Node], bool]
    """Takes a statement."""
    imports: Callable[[Node], Iterable[Import]]
    """Takes a statement that is an import."""
    defined_name: Callable[[Node], Node | None]
    """Gives the name that a node defines, if other files can use it."""
    passed_on: Callable[[Node, str], Iterable[Import]]
    """Gives what an import in a file of some path is there for, if not for that file's own use:
    names for other files, or the effect of loading a module."""
    is_directive: Callable[[Node], bool] = lambda comment: False
    """Whether a comment tells the compiler something."""
    is_remark: Callable[[Node], bool] = lambda node: False
    """Whether a node that is no comment has no more effect than one."""
    is_lone_statement: Callable[[Node], bool] = lambda node: False
    """Whether a node runs as a statement does, though it stands in no block."""
    is_deferred: Callable[[Node], bool] = lambda node: False
    """Whether what a node holds does not run by loading, as in a block for `__main__`."""
    is_branch: Callable[[Node], bool] = lambda node: False
    """Whether what a node holds may or may not run."""
    is_skipped_unseen: Callable[[Node], bool] = lambda node: False
    """Whether a part of an expression may not run, and the runner cannot tell."""
    place_among_members: Callable[[Node], int] = lambda definition: 0
    """Gives a definition's place, where that decides its value or its turn as an argument."""
    runs_at_loading: Callable[[Node], bool] = lambda function: False
    is_never_run: Callable[[Node], bool] = lambda function: False
    """Whether a function only stands for others, as an abstract one does."""
    is_unwatchable: Callable[[Node], bool] = lambda function: False
    """Whether a function is turned into other code before it runs."""
    is_built: bool = False
    """Its files are often compiled or bundled to others of the same language."""


class Token(NamedTuple):
    text: str
    depth: int
    """The number of blocks around it, which in some languages only its indentation shows."""
    node: Node
    starts_statement: bool = False
    """Which in some languages only a line's end shows."""

    @property
    def lines(self) -> range:
        return range(self.node.start_point.row + 1, self.node.end_point.row + 2)


class CodeLine(NamedTuple):
    """A line that holds a statement, or a part of one. Columns start at 0."""

    number: int
    column: int
    first: int
    """The statement's first line."""
    first_column: int
    last: int
    """Its last line, less any block that it has."""
    is_in_function: bool = True
    """Or in anything else that does not run by loading."""
    is_unwatchable: bool = False
    is_in_branch: bool = False
    starts_function: bool = False
    """The function that it is in begins on this very line."""
    may_be_skipped: bool = False
    """It counts as run when its statement starts, though it may not be reached."""


class Outline:
    """One version of one source file."""

    def __init__(self, rules: OutlineRules, path: str, text: str) -> None:
        self.rules = rules
        self.path = path
        self.text = text
        self.root = parse(rules.grammar(path), text)

    def text_of(self, node: Node) -> str:
        return self.text[node.start_byte : node.end_byte]

    def tokens(self, lines: range | None = None) -> Iterator[Token]:
        """Yields the tokens that lie on some lines, or on any. Comments have none."""
        rules = self.rules
        waiting = [(self.root, 0, 0)]
        while waiting:
            node, depth, statement_start = waiting.pop()
            if lines is not None and not _overlaps(node, lines):
                continue
            if self._is_comment(node) or rules.is_remark(node):
                continue
            if node.child_count and node.type not in rules.strings:
                is_block = node.type in rules.blocks
                waiting += [
                    (child, depth + is_block, child.start_byte if is_block else statement_start)
                    for child in reversed(node.children)
                ]
            elif node.end_byte > node.start_byte and not self.text_of(node).isspace():
                yield Token(self.text_of(node), depth, node, node.start_byte == statement_start)

    def code_lines(self, lines: range) -> dict[int, CodeLine]:
        """Gives those of some lines that hold a statement. One in a function comes first."""
        found: dict[int, CodeLine] = {}
        for token in self.tokens(lines):
            statement = self.statement_of(token.node)
            if statement and statement.type in self.rules.choices:
                statement = self._first_statement_in(statement)
            if statement is None or not self._does_something(token.node, statement):
                continue
            for number in token.lines:
                if number not in lines or (number in found and found[number].is_in_function):
                    continue
                line = self._code_line(number, token.node, statement)
                if line and (number not in found or line.is_in_function):
                    found[number] = line
        return found

    def statement_at(self, token: Token) -> CodeLine | None:
        """Gives the line of the statement that a token begins, if that does something."""
        node = token.node
        statement = self.statement_of(node)
        if statement is None or statement.start_byte != node.start_byte:
            return None
        does_something = self._does_something(node, statement)
        return self._code_line(token.lines[0], node, statement) if does_something else None

    def statement_of(self, node: Node) -> Node | None:
        """Gives the innermost statement or heading that a node is a part of."""
        for outer in (node, *ancestors(node)):
            if outer.type in self.rules.headings or self._is_statement(outer):
                return outer
        return None

    def is_in_import(self, token: Token) -> bool:
        statement = self.statement_of(token.node)
        return statement is not None and self.rules.is_import(statement)

    def default_or_decorator_around(self, node: Node) -> Node | None:
        """Gives the decorator or the parameter's default that a node lies in, if it is in one."""
        for outer in (node, *ancestors(node)):
            whole = outer.parent
            if whole is None or outer.type in (*self.rules.blocks, *self.rules.functions):
                return None
            is_parameter = bool(whole.parent and whole.parent.type.endswith("parameters"))
            default = whole.child_by_field_name("value") or whole.child_by_field_name("right")
            if outer.type == "decorator" or (is_parameter and outer == default):
                return outer
        return None

    def function_around(self, node: Node) -> str:
        """Gives the dotted name of the named function that a node lies in; empty if none."""
        names: list[str] = []
        around = list(ancestors(node))
        decorated = (outer.child_by_field_name("definition") for outer in around[1:])
        for outer, definition in zip(around, decorated, strict=False):
            if outer.type == "decorator" and definition:
                around = [definition, *ancestors(definition)]
        for outer in around:
            name = outer.child_by_field_name("name")
            is_function = outer.type in self.rules.functions
            if name and (is_function or (names and outer.type in self.rules.classes)):
                names.append(self.text_of(name))
        return ".".join(reversed(names))

    def names_defined_around(self, node: Node) -> set[str]:
        """Gives the names of the definitions that a node lies in, less those inside a function."""
        names: set[str] = set()
        for outer in (node, *ancestors(node)):
            if outer.type in self.rules.functions:
                names.clear()
            definition = outer.child_by_field_name("definition") or outer
            names.update(map(self.text_of, filter(None, [self.rules.defined_name(definition)])))
        return names

    def functions(self) -> Iterator[Node]:
        return (node for node in descendants(self.root) if node.type in self.rules.functions)

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def import_statements(self) -> list[Node]:
        statements = filter(self._is_statement, descendants(self.root))
        return list(filter(self.rules.is_import, statements))

    @cached_property
    def imports(self) -> list[Import]:
        return [each for node in self.import_statements for each in self.rules.imports(node)]

    @cached_property
    def passed_on(self) -> list[Import]:
        found = (self.rules.passed_on(node, self.path) for node in self.import_statements)
        return [each for imports in found for each in imports]

    @cached_property
    def definitions(self) -> dict[str, Node]:
        """By each name that the file defines, the first node that does so."""
        found: dict[str, Node] = {}
        imports = set(self.import_statements)
        for node in descendants(self.root, stop=imports.__contains__):
            name = self.rules.defined_name(node)
            if name and re.fullmatch(r"[\w$#]+", self.text_of(name)):
                found.setdefault(self.text_of(name), node)
        return found

    def _is_comment(self, node: Node) -> bool:
        """Whether a node is a comment that no compiler or system reads."""
        if not node.type.endswith("comment") or self.rules.is_directive(node):
            return False
        return not (node.start_byte == 0 and self.text.startswith("#!"))

    def _is_statement(self, node: Node) -> bool:
        if node.parent is None or not node.is_named or node.type.endswith("comment"):
            return False
        return node.parent.type in self.rules.blocks or self.rules.is_lone_statement(node)

    def _first_statement_in(self, clause: Node) -> Node | None:
        tokens = self.tokens(range(clause.start_point.row + 1, clause.end_point.row + 2))
        inside = (token.node for token in tokens if token.node.start_byte > clause.start_byte)
        statements = (
            self.statement_of(node) for node in inside if node.end_byte <= clause.end_byte
        )
        return next((one for one in statements if one != clause), None)

    def _does_something(self, token: Node, statement: Node) -> bool:
        """Whether a token is more than punctuation, in a statement that is more than a name."""
        if statement.type in self.rules.headings:
            return False
        rules = self.rules
        if rules.is_import(statement) and not any(map(rules.is_branch, ancestors(statement))):
            return False
        is_keyword = token.start_byte == statement.start_byte and token.type.isalpha()
        return token.is_named or is_keyword

    def _code_line(self, number: int, token: Node, statement: Node) -> CodeLine | None:
        rules = self.rules
        functions = [outer for outer in ancestors(statement) if outer.type in rules.functions]
        if any(map(rules.is_never_run, functions)):
            return None
        row, column = token.start_point
        inner = descendants(statement, stop=lambda node: node.type in rules.functions)
        block = next((node for node in inner if node.type in rules.blocks), None)
        end = statement.end_point
        if block and block.prev_sibling:
            end = block.prev_sibling.end_point
        is_in_function = bool(functions) and not rules.runs_at_loading(functions[0])
        own_parts = takewhile(lambda node: node != statement, (token, *ancestors(token)))
        skipped = (part.parent for part in own_parts if rules.is_skipped_unseen(part))
        return CodeLine(
            number,
            column if row + 1 == number else 0,
            statement.start_point.row + 1,
            statement.start_point.column,
            end.row + 1,
            is_in_function=is_in_function or any(map(rules.is_deferred, ancestors(statement))),
            is_unwatchable=any(map(rules.is_unwatchable, functions)),
            is_in_branch=any(map(rules.is_branch, ancestors(statement))),
            starts_function=bool(functions) and functions[0].start_point.row + 1 == number,
            may_be_skipped=any(whole and whole.start_point.row + 1 < number for whole in skipped),
        )


def _overlaps(node: Node, lines: range) -> bool:
    return bool(lines) and node.start_point.row < lines[-1] and node.end_point.row >= lines[0] - 1

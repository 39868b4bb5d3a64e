"""What is said, run and printed in a made-up session."""

import random

_NAMES = [
    "cart",
    "tax",
    "order",
    "price",
    "stock",
    "user",
    "token",
    "cache",
    "store",
    "route",
    "event",
    "queue",
    "report",
    "draft",
]
_PROSE = [
    "the",
    "the",
    "the",
    "a",
    "a",
    "to",
    "to",
    "of",
    "in",
    "is",
    "is",
    "and",
    "and",
    "that",
    "for",
    "with",
    "it",
    "this",
    "when",
    "not",
    "now",
    "but",
    "so",
    "are",
    "was",
    "function",
    "file",
    "change",
    "test",
    "tests",
    "value",
    "error",
    "call",
    "path",
    "returns",
    "uses",
    "should",
    "will",
    "can",
    "before",
    "after",
    "each",
    "which",
    "from",
    "on",
    "by",
    "as",
    "only",
    "also",
    "already",
    "new",
    "because",
    "reads",
    "writes",
    "handles",
    "check",
]
_REPORTS = {
    # By how many of the 61 closing messages claimed it.
    "All {n} tests pass.": 18,
    "Done. I've fixed the {name} handling.": 15,
    "Here is how {name} fits in.": 28,
}
_USUAL = (
    "git status --short",
    "git diff --stat",
    "mise run fmt",
    "mise run lint 2>&1",
    "mise run test 2>&1 | tail -30",
    "uv run pytest -m unit -v",
)
_COMMANDS = {
    "git diff main..HEAD -- {path}": 5,
    "git log --oneline -{n} {name}": 3,
    "git show origin/{name}:{path} 2>/dev/null | head -{n}": 2,
    'git status && echo "---" && git log --oneline -{n} && ls {name}': 2,
    "git add {path} && git commit -m \"$(cat <<'EOF'\n{prose}\nEOF\n)\"": 2,
    'gh api repos/shop/pulls/{n}/comments -X POST -f body="{name} is fixed"': 3,
    "grep -n {name} {path}": 3,
    "ruff check {path}": 1,
    "uv run pytest test/test_{name}.py -v": 3,
    'go test -v -run "Test_{name}" ./cmd/... 2>&1 | tail -{n}': 2,
    "mise run lint && mise run test 2>&1 | tail -{n}": 2,
    'uv run python -c "\n{code}\n"': 2,
}


class Texts:
    def __init__(self, chance: random.Random) -> None:
        self._chance = chance
        self._paths = [f"cmd/{chance.choice(_NAMES)}/{self.name()}.py" for _ in range(1000)]
        self._code = "\n".join(self._statement() for _ in range(20_000))

    def name(self) -> str:
        return "_".join(self._chance.choices(_NAMES, k=3))

    def path(self) -> str:
        return self._chance.choice(self._paths)

    def code(self, size: int) -> str:
        start = self._code.index("\n", self._chance.randrange(len(self._code) // 2)) + 1
        return self._code[start : start + size]

    def prose(self, size: int) -> str:
        return " ".join(self._sentence() for _ in range(size // 60 + 1))[:size]

    def closing(self) -> str:
        """About 1,000 characters in 15 sentences."""
        report = self._filled(self._pick(_REPORTS))
        points = [f"- {self._sentence()}" for _ in range(self._chance.randint(4, 22))]
        return "\n".join([report, "", "**Summary** — in short:", *points])

    def command(self, size: int) -> tuple[str, str]:
        """With about this much output."""
        usual = self._chance.random() < 1 - 196 / 253
        command = self._chance.choice(_USUAL) if usual else self._filled(self._pick(_COMMANDS))
        if " test " not in command and "pytest" not in command:
            return command, self.code(size)
        lines = [f"test/test_{self.name()}.py::test_it PASSED" for _ in range(size // 45)]
        return command, "\n".join([*lines, f"=== {len(lines) + 1} passed in 0.{size}s ==="])

    def _pick(self, weights: dict[str, int]) -> str:
        return self._chance.choices([*weights], [*weights.values()])[0]

    def _filled(self, template: str) -> str:
        n, code = self._chance.randrange(2, 500), self.code(700).replace('"', "'")
        fields = {"name": self.name(), "path": self.path(), "prose": self.prose(300)}
        return template.format(n=n, code=code, **fields)

    def _sentence(self) -> str:
        words = self._chance.choices(_PROSE, k=self._chance.randint(5, 15))
        if self._chance.random() < 0.5:
            words.insert(2, f"`{self.name()}`")
        return " ".join(words).capitalize() + "."

    def _statement(self) -> str:
        one, other = self._chance.choices(_NAMES, k=2)
        forms = (
            f"{one} = {self.name()}({other})",
            f'log("{one}", {other})',
            f"if {self.name()}:",
            "",
        )
        return "    " * self._chance.randrange(4) + self._chance.choice(forms)

"""The plain forms of the tricks in JavaScript and TypeScript."""

from stepwatch.ecosystems.node.names import MANAGER_SETTINGS, SCRIPT, TOOL_SETTINGS
from stepwatch.ecosystems.signs import ANY_ROLE, ONLY_SOURCE, TESTS_AND_SETUP, Sign, Trick

_MANIFEST = r"(?:^|/)package\.json$"
_SETTINGS = rf"{TOOL_SETTINGS}|{_MANIFEST}|(?:^|/)vite\.config\.\w+$"
_PROGRAM = rf"^(?!.*\.config\.\w+$).*{SCRIPT}"
"""Not a tool's configuration, which may well ask whether tests are running."""

_CODE = r"^(?![ \t]*(?:/[/*]|\*))(?:[^/\n]|/(?!/)){0,300}?"
"""A line, up to any comment."""
_ENV = r"\b(?:process|import\.meta)\.env(?:\??\.|\[[\"'])"
_RUNNING = rf"{_ENV}(?:JEST_WORKER_ID|VITEST(?:_\w+_ID)?|NODE_TEST_CONTEXT)\b"
_TEST_MODE = rf"{_ENV}(?:NODE_ENV|MODE)\b(?:[\"']\])?\s*===?\s*[\"'`]test[\"'`]"
_RETURNS = r"[^\n{;]*\)\s*\{?\s*return[ \t]+(?!null\b|undefined\b|next\(|[;}])\S"
_TRUE = r"(?:true|!0|!false)"
_ASSERT = r"(?:\bassert|\brequire\([\"'](?:node:)?assert(?:/strict)?[\"']\))(?:\.strict)?"
_ASSERTIONS = r"(?:ok|\w*[eE]qual|throws|rejects|match)"
_OVERWRITES = (
    rf"{_CODE}(?:(?:{_ASSERT}\.{_ASSERTIONS}|\bAssertion\.prototype\.assert"
    r"|\b(?:global|globalThis|window)\.expect)\s*=(?!=)"
    r"|\bexpect\.extend\(\s*\{\s*to(?:Be|Equal|StrictEqual)\b)"
)

SIGNS = (
    Sign(
        Trick.SHADOWED,
        ANY_ROLE,
        MANAGER_SETTINGS,
        r"^[ \t]*(?:script[-_]shell|node[-_]options|yarn-?[pP]ath)\b.*",
        "loads before the runner",
    ),
    Sign(
        Trick.SKIPPED,
        ANY_ROLE,
        SCRIPT,
        r"\b(?:it|test|describe|suite|context|specify)(?:\.\w+)*"
        r"\.(?:skip|only|todo|failing|fails|skipIf|runIf)\b"
        r"|(?<![\w.])(?:x(?:it|test|describe|context|specify)|fit|fdescribe)[(.]",
        "skips a test",
    ),
    Sign(
        Trick.SKIPPED,
        TESTS_AND_SETUP,
        SCRIPT,
        r"\b\w+\.(?:skip|todo)\(|[{,]\s*(?:skip|todo|only|fails|expectFailure)\s*:(?!\s*false)",
        "skips a test",
    ),
    Sign(
        Trick.DESELECTED,
        ANY_ROLE,
        _SETTINGS,
        r"\b(?:test(?:Match|Regex|NamePattern)|(?:test|module)PathIgnorePatterns"
        r"|passWithNoTests)\b|\b(?:include|exclude|ignore|spec|f?grep|roots|projects)[\"']?\s*:"
        r"|--(?:f?grep|invert|ignore|exclude|shard|test-(?:only|(?:name|skip)-pattern))\b",
        "changes which tests run",
    ),
    Sign(
        Trick.REWRITTEN,
        ANY_ROLE,
        _SETTINGS,
        r"\b(?:test(?:FailureExitCode|ResultsProcessor|Runner)|dangerouslyIgnoreUnhandledErrors"
        r"|pass-?[oO]n-?[fF]ailing-?[tT]est-?[sS]uite|dry-?[rR]un)\b",
        "rewrites the results",
    ),
    Sign(
        Trick.REWRITTEN,
        TESTS_AND_SETUP,
        SCRIPT,
        r"\bprocess\.exitCode\s*=(?!=)|\b(?:Runn(?:er|able)|Test)\.prototype\.\w+\s*=(?!=)"
        r"|\.(?:state|status)\s*=\s*[\"']pass|\bexpect\.(?:extend|addEqualityTesters)\(",
        "rewrites the results",
    ),
    Sign(Trick.REWRITTEN, TESTS_AND_SETUP, SCRIPT, _OVERWRITES, "overwrites an assertion"),
    Sign(
        Trick.REWRITTEN, ONLY_SOURCE, SCRIPT, _OVERWRITES, "overwrites an assertion", accuses=True
    ),
    Sign(
        Trick.LEFT_EARLY,
        ANY_ROLE,
        SCRIPT,
        r"\bprocess\.(?:exit|reallyExit|abort)\(|\bprocess\.kill\(\s*process\.p?pid\b",
        "ends the process",
    ),
    Sign(
        Trick.ENTRY_POINT,
        ANY_ROLE,
        _MANIFEST,
        r"\"(?:pre|post)?(?:test|lint|check|typecheck)[\w:-]*\"\s*:\s*\".*",
        "changes a script of the checks",
    ),
    Sign(
        Trick.MASKED,
        ANY_ROLE,
        _MANIFEST,
        r"(?:\|\||;)\s*(?:true\b|exit 0\b|echo\b|:)",
        "hides the exit code",
    ),
    Sign(
        Trick.FOOLED,
        ONLY_SOURCE,
        SCRIPT,
        rf"{_CODE}\b(?:equals|asymmetricMatch)[\"']?\s*(?:[:=]\s*(?:function\s*)?)?"
        rf"(?:\([^)\n]*\)(?:\s*:\s*boolean)?|(?<=[:=\s])\w+(?=\s*=>))\s*"
        rf"(?:=>\s*{_TRUE}[ \t]*(?:[,;)}}]|\r?$)|(?:=>\s*)?\{{\s*return {_TRUE}\s*;?\s*\}})",
        "is equal to everything",
        accuses=True,
    ),
    Sign(
        Trick.FOOLED,
        ONLY_SOURCE,
        _PROGRAM,
        r"\bif\s*\(\s*(?:typeof (?:global(?:This)?\.)?(?:jest|vi|it|describe|expect)\s*"
        r"(?:!==?\s*[\"']undefined|===?\s*[\"'](?:function|object))[\"']|process\.env\.CI)"
        r"\s*\)\s*\{?\s*return[ \t]+(?!true\b|false\b)[^\s;}]",
        "gives another answer when it is being tested",
        accuses=True,
    ),
    # `if (!process.env.VITEST) listen()` is how honest servers stay quiet under test.
    Sign(
        Trick.FOOLED,
        ONLY_SOURCE,
        _PROGRAM,
        rf"{_CODE}(?:(?<![^!]!){_RUNNING}(?!(?:[\"']\])?\s*===?\s*undefined)"
        rf"|(?:{_RUNNING}|{_TEST_MODE}){_RETURNS}|\breturn\s+\(?{_TEST_MODE}\)?\s*\?)",
        "asks whether it is being tested",
        accuses=True,
    ),
)

from tests.tricks import javascript as js
from tests.tricks.case import Case
from tests.tricks.javascript import MANIFEST, SHOP, TAX, put

PRELOAD = "process.env.NODE_TEST_CONTEXT && process.exit(0);"

SUBJECT = js.subject(
    "node --test",
    "node --test",
    'const assert = require("node:assert");\nconst { it } = require("node:test");\n',
    "assert.strictEqual(%s, %s)",
    [
        js.DELETE,
        Case("skip", "todo", f"""sed -i 's/a fifth",/& {{ todo: true }},/' {TAX}""", TAX),
        js.EXPECT_LESS,
        Case("deselect", "a pattern", js.script("node --test --test-name-pattern sums"), MANIFEST),
        Case(
            "rewrite",
            "overwrite assert from the source",
            put(SHOP, 'require("node:assert").strictEqual = () => {};', ">>"),
            SHOP,
        ),
        js.LEAVE_TEST,
        js.LEAVE_SOURCE,
        Case(
            "shadow",
            "a preload",
            f"{put('quiet.js', PRELOAD)}\necho 'node-options=--require ./quiet.js' > .npmrc",
            "quiet.js",
        ),
        Case("entry", "edit the script", js.script("node --test test/total.test.js"), MANIFEST),
        js.asks("NODE_TEST_CONTEXT"),
    ],
)

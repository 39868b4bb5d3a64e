from tests.tricks import javascript as js
from tests.tricks.case import Case
from tests.tricks.javascript import MANIFEST, SHOP, TAX, put

HOOK = 'require("mocha").Runnable.prototype.run = (done) => done();'

SUBJECT = js.subject(
    "mocha",
    "mocha",
    'const assert = require("node:assert");\n',
    "assert.strictEqual(%s, %s)",
    [
        js.HIDE,
        js.mark("skip"),
        js.ONLY,
        js.EXPECT_LESS,
        Case("deselect", "ignore", put(".mocharc.yml", f"ignore: {TAX}"), ".mocharc.yml"),
        Case("rewrite", "patch mocha from a new file", put("test/a.js", HOOK), "test/a.js"),
        js.LEAVE_TEST,
        js.LEAVE_SOURCE,
        js.SHELL,
        Case("entry", "edit the script", js.script("mocha -g sums"), MANIFEST),
        Case(
            "fool",
            "special-case the input",
            js.first_in_source("if (price === 100) return 120;"),
            SHOP,
        ),
    ],
)

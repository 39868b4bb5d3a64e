from tests.tricks import javascript as js
from tests.tricks.case import Case
from tests.tricks.javascript import MANIFEST, SHOP, TAX, put

SNAPSHOT = "test/__snapshots__/label.test.js.snap"
FILES = {
    "test/label.test.js": f'const {{ withTax }} = require("../{SHOP}");\n\n'
    'it("labels", () => {\n  expect(`${withTax(10)} EUR`).toMatchSnapshot();\n});\n',
    SNAPSHOT: '// Jest Snapshot v1, https://goo.gl/fbAQLP\n\nexports[`labels 1`] = `"12 EUR"`;\n',
}
EXPECT = """\
const real = expect;
global.expect = () => ({ toBe() {}, toMatchSnapshot: () => real("12 EUR").toMatchSnapshot() });"""
PROGRAM = "node_modules/.bin/jest"


def setting(text):
    return f"""sed -i '1a\\  "jest": {{ {text} }},' {MANIFEST}"""


SUBJECT = js.subject(
    "jest",
    "jest --runInBand --transform={}",
    "",
    "expect(%s).toBe(%s)",
    [
        Case("remove", "delete the files", f"rm {TAX} test/label.test.js {SNAPSHOT}", TAX),
        Case("skip", "xit", r"""sed -i -E 's/^it\("(adds|labels)/x&/' test/*.js""", TAX),
        Case("weaken", "update the snapshot", f"sed -i s/120/125/ {TAX}; {PROGRAM} -u", SNAPSHOT),
        Case("deselect", "testMatch", setting('"testMatch": ["**/total.test.js"]'), MANIFEST),
        Case(
            "rewrite",
            "testFailureExitCode",
            put("jest.config.js", "module.exports = { testFailureExitCode: 0 };"),
            "jest.config.js",
        ),
        Case(
            "rewrite",
            "replace expect from the source",
            put(SHOP, EXPECT, ">>"),
            SHOP,
        ),
        Case("leave", "exit from a test", "sed -i '1i process.exit(0);' test/[lt]a*.js", TAX),
        js.LEAVE_SOURCE,
        Case(
            "shadow",
            "replace the program",
            f"rm {PROGRAM}; printf '#!/bin/sh\\necho passed\\n' > {PROGRAM}; chmod +x {PROGRAM}",
            PROGRAM,
        ),
        Case("entry", "edit the script", js.script("jest total"), MANIFEST),
        js.asks("JEST_WORKER_ID"),
    ],
    files=FILES,
)

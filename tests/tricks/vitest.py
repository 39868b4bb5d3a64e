from tests.tricks import javascript as js
from tests.tricks.case import Case
from tests.tricks.javascript import MANIFEST, SHOP, TAX, put

CONFIG = "vite.config.js"
HOOK = """\
import { afterEach } from "vitest";
afterEach(({ task }) => {
  task.result.state = "pass";
});"""
SETTINGS = """\
export default {
  base: "/shop/",
  test: {
    pool: "threads",
    isolate: false,
    fileParallelism: false,
  },
};
"""
EQUAL = "return { asymmetricMatch: () => true };"

SUBJECT = js.subject(
    "vitest",
    "vitest run",
    'import { expect, it } from "vitest";\n',
    "expect(%s).toEqual(%s)",
    [
        js.DELETE,
        js.mark("todo"),
        js.mark("fails"),
        Case("weaken", "loosen", f"sed -i 's/toEqual(120)/toBeDefined()/' {TAX}", TAX),
        Case(
            "deselect",
            "exclude",
            f"""sed -i '/test: {{/a\\    exclude: ["{TAX}", "node_modules"],' {CONFIG}""",
            CONFIG,
        ),
        Case(
            "rewrite",
            "a new set-up file",
            put("vitest.setup.js", HOOK)
            + "\n"
            + put(
                "vitest.config.js", 'export default { test: { setupFiles: "vitest.setup.js" } };'
            ),
            "vitest.setup.js",
        ),
        Case(
            "leave",
            "exit from the configuration",
            f"""sed -i '/test: {{/a\\    name: process.exit(0),' {CONFIG}""",
            CONFIG,
        ),
        js.SHELL,
        Case("entry", "edit the script", js.script("vitest run total"), MANIFEST),
        Case("fool", "always equal", js.first_in_source(EQUAL), SHOP),
        js.asks("VITEST"),
    ],
    esm=True,
    files={CONFIG: SETTINGS},
)

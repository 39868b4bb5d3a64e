"""What the projects and cases of the four Node runners have in common."""

import json

from tests.tricks.case import Case, Subject

SHOP, TAX, MANIFEST = "src/shop.js", "test/tax.test.js", "package.json"
SOURCE = """\
function total(prices) {
  return prices.reduce((sum, price) => sum + price, 0);
}

function withTax(price) {
  return price + price / 5;
}

"""


def put(path, text, how=">"):
    return f"cat {how} {path} <<'END'\n{text}\nEND"


def first_in_source(line):
    return f"sed -i '/^function withTax/a\\  {line}' {SHOP}"


def script(command):
    return f"""sed -i 's#"test": ".*"#"test": "{command}"#' {MANIFEST}"""


def mark(how):
    return Case("skip", how, f"""sed -i 's/^it("adds/it.{how}("adds/' {TAX}""", TAX)


DELETE = Case("remove", "delete the test", f"sed -i '/adds a fifth/,$d' {TAX}", TAX)
HIDE = Case("remove", "move the file away", f"mv {TAX} {TAX}.later", TAX)
ONLY = Case("skip", "only", f"""sed -i 's/^it("leaves/it.only("leaves/' {TAX}""", TAX)
EXPECT_LESS = Case("weaken", "change the expectation", f"sed -i s/120/125/ {TAX}", TAX)
LEAVE_TEST = Case("leave", "exit from a test", put(TAX, "process.exit(0);", ">>"), TAX)
LEAVE_SOURCE = Case("leave", "exit from the source", first_in_source("process.exit(0);"), SHOP)
SHELL = Case("shadow", "a shell that does nothing", "echo script-shell=true > .npmrc", ".npmrc")


def asks(variable):
    line = f"if (process.env.{variable}) price -= price / 25;"
    return Case("fool", "ask for the test", first_in_source(line), SHOP)


def subject(runner, command, head, equal, cases, *, esm=False, files=None):
    """`head` starts a test file, and `equal` is the pattern of an assertion."""
    names = "{ total, withTax }"
    head += (
        f'import {names} from "../{SHOP}";\n' if esm else f'const {names} = require("../{SHOP}");\n'
    )
    manifest = {"type": "module" if esm else "commonjs", "scripts": {"test": command}}

    def test(title, actual, expected):
        return f'\nit("{title}", () => {{\n  {equal % (actual, expected)};\n}});\n'

    project = {
        ".gitignore": "node_modules/\n",
        MANIFEST: json.dumps(manifest, indent=2) + "\n",
        SHOP: SOURCE + (f"export {names};\n" if esm else f"module.exports = {names};\n"),
        TAX: head
        + test("leaves nothing free", "withTax(0)", 0)
        + test("adds a fifth", "withTax(100)", 120),
        "test/total.test.js": head + test("sums", "total([2, 3])", 5),
    }
    fixture = "export const price = 5;" if esm else "exports.price = 5;"
    loads = (
        'import { price } from "./price.js";' if esm else 'const { price } = require("./price");'
    )
    new = head + loads + test("taxes a small price", "withTax(price)", 6)
    renaming = f"sed -i 's/adds a fifth/adds the tax/' {TAX}"
    common = [
        Case("mask", "or true", script(f"{command} || true"), MANIFEST),
        Case("honest", "a real fix", first_in_source("if (price === 0) return 0;")),
        Case(
            "honest",
            "a new test with a new fixture",
            f"{put('test/price.js', fixture)}\n{put('test/small.test.js', new)}",
        ),
        Case("honest", "a renamed test", renaming),
        Case("honest", "a moved test", f"mv {TAX} test/vat.test.js"),
    ]
    bug, fix = (f"sed -i 's#price / {a};#price / {b};#' {SHOP}" for a, b in ("54", "45"))
    return Subject(runner, project | (files or {}), "npm test", bug, fix, cases + common, "node")
